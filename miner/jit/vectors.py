"""Operations on 512 bits at a time. LLVM splits them up for CPUs with narrower registers.

A bit vector is a run of blocks of eight int64 words. A run of uint32 items is handled in lanes of
sixteen, so its array needs that many spare elements at the end.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from miner.jit.compiling import Array
from miner.jit.instructions import I1, I8, I32, I64, Code, address_of, cpu_has, instruction

BLOCK_WORDS = 8
BLOCK_BITS = 512
LANES = 16
TEXT_LANES = 32

_BLOCK = ir.VectorType(I64, BLOCK_WORDS)
_ITEMS = ir.VectorType(I32, LANES)
_TEXT = ir.VectorType(I8, TEXT_LANES)


def empty_words(size: int) -> Array:
    """Words whose blocks each fill one cache line."""
    words = np.empty(size + BLOCK_WORDS, np.int64)
    return words[-address_of(words) // 8 % BLOCK_WORDS :][:size]


def _address(code: Code, array: Any, at: Any, index: Any, kind: Any) -> Any:
    """Where the vector number `index` after `array[at]` is."""
    start = code.builder.add(at, code.builder.mul(index, I64(kind.count)))
    return code.pointer(array, start, I64(kind.count), kind)


def _load(code: Code, array: Any, at: Any, index: Any, kind: Any) -> Any:
    return code.builder.load(_address(code, array, at, index, kind), align=1)


def _store(code: Code, value: Any, array: Any, at: Any, index: Any) -> None:
    code.builder.store(value, _address(code, array, at, index, value.type), align=1)


def _in_every_lane(code: Code, number: Any) -> Any:
    first = code.builder.insert_element(_ITEMS(None), code.builder.trunc(number, I32), I32(0))
    return code.builder.shuffle_vector(first, first, _ITEMS(None))


def _first_lanes(code: Code, count: Any) -> Any:
    return code.builder.icmp_signed("<", _ITEMS(list(range(LANES))), _in_every_lane(code, count))


def _compared(code: Code, relation: str, items: Any, at: Any, value: Any) -> Any:
    loaded = _load(code, items, at, I64(0), _ITEMS)
    holds = code.builder.icmp_unsigned(relation, loaded, _in_every_lane(code, value))
    return code.builder.zext(code.builder.bitcast(holds, ir.IntType(LANES)), I64)


def _lanes_to_hold(code: Code, length: Any, kind: Any = _ITEMS) -> Any:
    return code.builder.udiv(code.builder.add(length, I64(kind.count - 1)), I64(kind.count))


def _copy(code: Code, kind: Any, source: Any, start: Any, length: Any, out: Any, at: Any) -> None:
    with code.short_loop(_lanes_to_hold(code, length, kind)) as index:
        _store(code, _load(code, source, start, index, kind), out, at, index)


@instruction(types.int64)
def intersect(
    code: Code, words: Any, left: Any, others: Any, right: Any, blocks: Any, out: Any, at: Any
) -> Any:
    """Write the AND of `words[left:]` and `others[right:]` to `out[at:]`, and count its ones."""
    builder = code.builder
    total = cgutils.alloca_once_value(builder, _BLOCK(None))
    with code.short_loop(blocks) as index:
        first = _load(code, words, left, index, _BLOCK)
        both = builder.and_(first, _load(code, others, right, index, _BLOCK))
        _store(code, both, out, at, index)
        ones = code.call("llvm.ctpop.v8i64", _BLOCK, both)
        builder.store(builder.add(builder.load(total), ones), total)
    return code.call("llvm.vector.reduce.add.v8i64", I64, builder.load(total))


@instruction(types.boolean)
def block_is_within(code: Code, words: Any, inner: Any, others: Any, outer: Any) -> Any:
    """Whether every one in the block at `words[inner]` is in the block at `others[outer]`."""
    small = _load(code, words, inner, I64(0), _BLOCK)
    large = _load(code, others, outer, I64(0), _BLOCK)
    same = code.builder.icmp_unsigned("==", code.builder.and_(small, large), small)
    return code.call("llvm.vector.reduce.and.v8i1", I1, same)


@instruction(types.void)
def copy_items(code: Code, source: Any, start: Any, length: Any, out: Any, at: Any) -> None:
    """Copy `length` items, and whatever else is in their last lanes."""
    _copy(code, _ITEMS, source, start, length, out, at)


@instruction(types.void)
def copy_text(code: Code, source: Any, start: Any, length: Any, out: Any, at: Any) -> None:
    """Copy `length` bytes, and up to TEXT_LANES more."""
    _copy(code, _TEXT, source, start, length, out, at)


@instruction(types.void)
def insert_item(code: Code, items: Any, start: Any, length: Any, item: Any, at: Any) -> None:
    """Write `length` ascending items and one more, in order, to `items[at:]`, which may be `start`.

    Each place gets the median of the new item, the old one there, and the old one before that.
    """
    builder = code.builder
    earlier = cgutils.alloca_once_value(builder, _ITEMS(None))
    with code.short_loop(_lanes_to_hold(code, builder.add(length, I64(1)))) as index:
        is_there = _first_lanes(code, builder.sub(length, builder.mul(index, I64(LANES))))
        loaded = _load(code, items, start, index, _ITEMS)
        old = builder.select(is_there, loaded, _ITEMS([-1] * LANES))
        one_back = _ITEMS(list(range(LANES - 1, 2 * LANES - 1)))
        before = builder.shuffle_vector(builder.load(earlier), old, one_back)
        raised = code.call("llvm.umax.v16i32", _ITEMS, before, _in_every_lane(code, item))
        _store(code, code.call("llvm.umin.v16i32", _ITEMS, raised, old), items, at, index)
        builder.store(old, earlier)


@instruction(types.void)
def splice_lanes(
    code: Code, items: Any, old: Any, kept: Any, source: Any, new: Any, at: Any
) -> None:
    """Write sixteen to `items[at:]`: `kept` from `items[old:]`, the rest from `source[new:]`."""
    first, rest = _load(code, items, old, I64(0), _ITEMS), _load(code, source, new, I64(0), _ITEMS)
    _store(code, code.builder.select(_first_lanes(code, kept), first, rest), items, at, I64(0))


@instruction(types.int64)
def lanes_below(code: Code, items: Any, at: Any, limit: Any) -> Any:
    """A bit for each of the sixteen items from `at`: whether it is below the limit."""
    return _compared(code, "<", items, at, limit)


@instruction(types.int64)
def lanes_equal(code: Code, items: Any, at: Any, item: Any) -> Any:
    return _compared(code, "==", items, at, item)


@instruction(types.void)
def copy_lanes(code: Code, items: Any, start: Any, chosen: Any, out: Any, at: Any) -> None:
    """Copy those of sixteen items whose bit is set, closing the gaps."""
    builder, loaded = code.builder, _load(code, items, start, I64(0), _ITEMS)
    if cpu_has("avx512f"):
        mask = builder.bitcast(builder.trunc(chosen, ir.IntType(LANES)), ir.VectorType(I1, LANES))
        kept = code.call("llvm.x86.avx512.mask.compress.v16i32", _ITEMS, loaded, _ITEMS(None), mask)
        _store(code, kept, out, at, I64(0))
        return
    for lane in range(LANES):
        builder.store(
            builder.extract_element(loaded, I32(lane)), code.pointer(out, at, I64(1), I32)
        )
        at = builder.add(at, builder.and_(builder.lshr(chosen, I64(lane)), I64(1)))


@instruction(types.void)
def prefetch(code: Code, array: Any, at: Any) -> None:
    """Start to bring `array[at]` into the cache. It need not exist."""
    address = code.builder.bitcast(code.builder.gep(array.data, [at]), I8.as_pointer())
    code.call("llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))
