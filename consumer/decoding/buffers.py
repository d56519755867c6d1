"""The buffers that kernels read and write, and moves of 16 bytes at a time within them."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import DTypeLike

from consumer.batches.texts import Texts
from miner.jit.compiling import Array, inlined
from miner.jit.instructions import I1, I8, I64, Code, instruction

STRIDE = 16
PADDING = 64  # after the last byte of every buffer, so that a wide read or write stays inside
NO_ROOM = -2
KEPT_BYTES = 64 * 2**20

_BYTES = ir.VectorType(I8, STRIDE)


def measured(values: Sequence[bytes | None]) -> tuple[Sequence[bytes], Array, Array]:
    """The values with `b""` for None, their lengths, and a mask of those that were None."""
    present = cast(Sequence[bytes], values)
    try:
        return present, _lengths(present), np.zeros(len(values), bool)
    except TypeError:
        present = [value or b"" for value in values]
        return present, _lengths(present), np.array([value is None for value in values])


def _lengths(texts: Sequence[bytes]) -> Array:
    return np.fromiter(map(len, texts), np.int64, len(texts))


def joined(texts: Sequence[bytes], lengths: Array | None = None) -> Texts:
    """In one writable, padded buffer, with a zero byte after each, at which any scan stops."""
    lengths = _lengths(texts) if lengths is None else lengths
    ends = (lengths + 1).cumsum() - 1
    data = bytearray(1).join([*texts, bytes(PADDING)])
    return Texts(np.frombuffer(data, np.uint8), ends - lengths, ends)


class Scratch:
    """An array that is used again for each batch, because fresh pages cost more than the work."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._array = np.empty(4096, dtype)

    def at_least(self, size: int) -> Array:
        """The array, with any content. One that a huge message called for is not kept."""
        if size <= len(self._array):
            return self._array
        array = np.empty(size + size // 4, self._array.dtype)
        if array.nbytes <= KEPT_BYTES:
            self._array = array
        return array

    def filled(self, write: Callable[[Array], int]) -> Array:
        """What `write` puts in. It returns how much, or `NO_ROOM` to be given a longer array."""
        array = self._array
        while (size := write(array)) == NO_ROOM:
            array = self.at_least(2 * len(array))
        return array[:size]


@instruction(types.int64)
def _plain_bytes(code: Code, text: Any, at: Any) -> Any:
    """How many of the next 16 bytes come before a quote, backslash, control or non-ASCII byte."""
    build = code.builder
    block = build.load(code.pointer(text, at, I64(STRIDE), _BYTES), align=1)
    found = build.icmp_signed("<", block, _BYTES([ord(" ")] * STRIDE))
    for byte in b'"\\':
        found = build.or_(found, build.icmp_signed("==", block, _BYTES([byte] * STRIDE)))
    return build.zext(build.cttz(build.bitcast(found, ir.IntType(STRIDE)), I1(0)), I64)


@instruction(types.void)
def _move(code: Code, source: Any, at: Any, target: Any, to: Any) -> None:
    block = code.builder.load(code.pointer(source, at, I64(STRIDE), _BYTES), align=1)
    code.builder.store(block, code.pointer(target, to, I64(STRIDE), _BYTES), align=1)


@inlined
def end_of_plain(text: Array, at: int, enough: int) -> int:
    """The place of the next quote, backslash, control or non-ASCII byte, or any past `enough`."""
    while True:
        plain: int = _plain_bytes(text, at)
        if plain < STRIDE or at >= enough:
            return at + plain
        at += STRIDE


@inlined
def copy(source: Array, start: int, end: int, out: Array, size: int) -> int:
    """Append `source[start:end]` to `out[:size]`, and give the new size. Spoils 16 bytes more."""
    _move(source, start, out, size)
    done = STRIDE
    while done < end - start:
        _move(source, start + done, out, size + done)
        done += STRIDE
    return size + end - start
