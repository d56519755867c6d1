"""Single instructions that numba has no name for, and the means to write more of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from miner.jit.compiling import Array, kernel

I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))


def cpu_has(feature: str) -> bool:
    """Whether the CPU that kernels are compiled for has this LLVM feature."""
    _, name, features = cpu_target.target_context.codegen().magic_tuple()
    if feature == "bmi2" and name in ("bdver4", "znver1", "znver2"):
        return False  # they have it, but as microcode that is slower than doing without
    return f"+{feature}" in features.split(",")


class Code:
    """Writes LLVM code in place of one call."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def call(self, name: str, returns: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments)

    @contextmanager
    def short_loop(self, count: Any) -> Iterator[Any]:
        """Gives the index. Unrolling a loop of a turn or two would only add branches."""
        with cgutils.for_range(self.builder, count) as loop:
            yield loop.index
            last = self.builder.block
        module = self.builder.module
        hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
        node = ir.MDValue(module, [hint], name=str(len(module.metadata)))
        node.operands = (node, hint)  # LLVM wants a loop's node to name itself first
        last.terminator.set_metadata("llvm.loop", node)

    def pointer(self, array: Any, at: Any, extent: Any, to: Any) -> Any:
        """The address of `array[at]`. Under NUMBA_BOUNDSCHECK, `extent` elements must be there."""
        if self.context.enable_boundscheck:
            limit = self.builder.add(array.nitems, I64(1))
            for end in (at, self.builder.add(at, extent)):
                cgutils.do_boundscheck(self.context, self.builder, end, limit)
        return self.builder.bitcast(self.builder.gep(array.data, [at]), to.as_pointer())


def instruction(returns: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make `write(code, *arguments)` callable from kernels. Integers arrive as 64 bits."""

    def decorate(write: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, packed: Sequence[Any]) -> Any:
            values = cgutils.unpack_tuple(builder, packed[0])
            arguments = [
                _unwrapped(context, builder, kind, value)
                for kind, value in zip(signature.args[0], values, strict=True)
            ]
            result = write(Code(context, builder), *arguments)
            return context.get_dummy_value() if result is None else result

        def typed(typing_context: Any, *kinds: Any) -> Any:
            return returns(types.StarArgTuple.from_types(kinds)), generate

        typed.__name__, typed.__doc__ = write.__name__, write.__doc__
        return cast(Callable[..., Any], intrinsic(typed))

    return decorate


def _unwrapped(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        return context.make_array(kind)(context, builder, value)
    if isinstance(kind, types.Integer):
        return context.cast(builder, value, kind, types.int64)
    return value


@instruction(types.int64)
def count_ones(code: Code, word: Any) -> Any:
    return code.builder.ctpop(word)


@instruction(types.int64)
def trailing_zeros(code: Code, word: Any) -> Any:
    return code.builder.cttz(word, I1(0))


@instruction(types.int64)
def highest_one(code: Code, word: Any) -> Any:
    return code.builder.sub(I64(63), code.builder.ctlz(word, I1(0)))


@instruction(types.int64)
def eight_bytes(code: Code, text: Any, at: Any) -> Any:
    """`text[at : at + 8]` as one little-endian word."""
    return code.builder.load(code.pointer(text, at, I64(8), I64), align=1)


@instruction(types.float64)
def multiply_add(code: Code, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend`, rounded once."""
    return code.builder.fma(left, right, addend)


@instruction(types.int64)
def extract_bits(code: Code, word: Any, mask: Any) -> Any:
    """The bits of `word` where `mask` has ones, moved together at the bottom. Needs BMI2."""
    return code.call("llvm.x86.bmi.pext.64", I64, word, mask)


@instruction(types.int64)
def wrapping_add(code: Code, left: Any, right: Any) -> Any:
    """For hashes: numba's own signed arithmetic lets LLVM assume that nothing overflows."""
    return code.builder.add(left, right)


@instruction(types.int64)
def wrapping_multiply(code: Code, left: Any, right: Any) -> Any:
    return code.builder.mul(left, right)


@intrinsic  # type: ignore[untyped-decorator]
def array_at(typing_context: Any, address: Any, size: Any, dtype: Any) -> Any:
    """In a kernel, `array_at(address, size, dtype)` is the array that is already there."""
    kind = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        data = builder.inttoptr(arguments[0], array.data.type)
        step = context.get_abi_sizeof(context.get_data_type(kind.dtype))
        layout = {"shape": [arguments[1]], "strides": [I64(step)], "itemsize": step}
        context.populate_array(array, data=data, meminfo=None, **layout)
        return array._getvalue()

    return kind(types.int64, types.int64, dtype), generate


def address_of(array: Array) -> int:
    return _address_of(array.view(np.uint8))  # far quicker than `array.ctypes`


@kernel
def _address_of(array: Array) -> int:
    return int(np.int64(array.ctypes.data))
