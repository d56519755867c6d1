"""A hash table that numbers packed names, reading them a word at a time.

A name is any bytes up to a tab. The text must go on for eight bytes after its last tab.
"""

import secrets
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from miner.jit.compiling import Array, inlined, kernel
from miner.jit.instructions import (
    I64,
    Code,
    eight_bytes,
    instruction,
    trailing_zeros,
    wrapping_add,
)

PADDING = bytes(8)
NO_NUMBER = 2**32 - 1

_SEED = secrets.randbits(62)  # so that no stream can be made to collide
_TAB, _NEWLINE = b"\t\n"
_EACH_BYTE = 0x0101010101010101
_GOLDEN_RATIO = 0x1E3779B97F4A7C15


class NameTable(NamedTuple):
    """Name n is packed in `text[starts[n] : starts[n + 1]]`. Its user keeps count of the names.

    A slot holds a name's number plus one, and in the bits above that, some of its hash.
    """

    text: Array
    starts: Array
    slots: Array

    @classmethod
    def with_room(cls, names: int, text_bytes: int) -> "NameTable":
        starts = np.empty(names + 1, np.int64)
        starts[0] = 0
        slots = np.zeros(1 << (names * 3 // 2).bit_length(), np.uint32)
        return cls(np.empty(text_bytes + len(PADDING), np.uint8), starts, slots)

    def grown(self, size: int, names: int, text_bytes: int) -> "NameTable":
        """A copy of a table of `size` names, with room for so many in all."""
        table, used = NameTable.with_room(names, text_bytes), self.starts[size]
        table.text[:used], table.starts[: size + 1] = self.text[:used], self.starts[: size + 1]
        _fill_slots(*table, size, _SEED)
        return table

    def read(
        self, size: int, text: Array, numbers: Array, may_add: bool, in_lines: bool = False
    ) -> tuple[int, int, int]:
        """Fill `numbers` for the names in the text, until the table has no room for another name.

        The table's `text` must have room. A name that may not be added gets `NO_NUMBER`, and so
        does each newline of a text `in_lines`. Returns the table's size, how many numbers were
        written, and how many bytes were read.
        """
        return _read(*self, size, _SEED, text, numbers, may_add, in_lines)

    def packed(self, numbers: Array, most_bytes: int) -> bytes:
        """The names with these numbers, as one packed basket."""
        out = np.empty(most_bytes + len(PADDING), np.uint8)
        return out[: copy_names(self.text, self.starts, numbers, out)].tobytes()


def padded(text: bytes | bytearray) -> Array:
    return np.frombuffer(b"".join((text, PADDING)), np.uint8)


@kernel
def _read(
    names: Array,
    starts: Array,
    slots: Array,
    size: int,
    seed: int,
    text: Array,
    numbers: Array,
    may_add: bool,
    in_lines: bool,
) -> tuple[int, int, int]:
    at, mask = 0, len(slots) - 1
    for place in range(len(numbers)):
        if in_lines and text[at] == _NEWLINE:
            numbers[place], at = NO_NUMBER, at + 1
            continue
        code, length = _hash_and_length(text, at, seed)
        slot, tag = code & mask, code & NO_NUMBER & ~mask
        while slots[slot] and not (
            slots[slot] & ~mask == tag
            and _is_same(text, at, length, names, starts[(slots[slot] & mask) - 1])
        ):
            slot = (slot + 1) & mask
        if may_add and not slots[slot]:
            if size + 1 == len(starts):
                return size, place, at
            _copy(text, at, length, names, starts[size])
            starts[size + 1] = starts[size] + length
            size += 1
            slots[slot] = tag | size
        numbers[place], at = ((slots[slot] & mask) - 1) & NO_NUMBER, at + length
    return size, len(numbers), at


@kernel
def _fill_slots(names: Array, starts: Array, slots: Array, size: int, seed: int) -> None:
    mask = len(slots) - 1
    for number in range(size):
        code, _ = _hash_and_length(names, starts[number], seed)
        slot = code & mask
        while slots[slot]:
            slot = (slot + 1) & mask
        slots[slot] = code & NO_NUMBER & ~mask | number + 1


@kernel
def copy_names(names: Array, starts: Array, numbers: Array, out: Array) -> int:
    size = 0
    for number in numbers:
        length = starts[number + 1] - starts[number]
        _copy(names, starts[number], length, out, size)
        size += length
    return size


@inlined
def _hash_and_length(text: Array, at: int, seed: int) -> tuple[int, int]:
    """The length counts the tab."""
    code, length, word = seed, 0, eight_bytes(text, at)
    while not _tabs_in(word):
        code, length = _folded_product(code ^ word, _GOLDEN_RATIO), length + 8
        word = eight_bytes(text, at + length)
    bits = trailing_zeros(_tabs_in(word))
    return mixed(code ^ word << (56 - bits)), length + (bits >> 3) + 1


@inlined
def _tabs_in(word: int) -> int:
    """The lowest one is at the start of the first byte that is a tab."""
    others = word ^ (_TAB * _EACH_BYTE)
    return int((wrapping_add(others, -_EACH_BYTE) & ~others) >> 7 & _EACH_BYTE)


@inlined
def mixed(word: int) -> int:
    """A hash of a word."""
    return int(_folded_product(_folded_product(word, _GOLDEN_RATIO), _GOLDEN_RATIO))


@inlined
def _is_same(text: Array, at: int, length: int, other_text: Array, other: int) -> bool:
    """Stops at the first word that differs, so it reads no word beyond the other name's tab."""
    while length > 8:
        if eight_bytes(text, at) != eight_bytes(other_text, other):
            return False
        at, other, length = at + 8, other + 8, length - 8
    return bool((eight_bytes(text, at) ^ eight_bytes(other_text, other)) << (64 - 8 * length) == 0)


@inlined
def _copy(text: Array, at: int, length: int, out: Array, to: int) -> None:
    """Writes up to seven bytes too many."""
    while length > 0:
        _write_eight_bytes(out, to, eight_bytes(text, at))
        at, to, length = at + 8, to + 8, length - 8


@instruction(types.void)
def _write_eight_bytes(code: Code, out: Any, at: Any, word: Any) -> None:
    code.builder.store(word, code.pointer(out, at, I64(8), I64), align=1)


@instruction(types.int64)
def _folded_product(code: Code, left: Any, right: Any) -> Any:
    """The two halves of the 128-bit product, XORed."""
    builder, wide = code.builder, ir.IntType(128)
    product = builder.mul(builder.zext(left, wide), builder.zext(right, wide))
    high = builder.lshr(product, wide(64))
    return builder.xor(builder.trunc(product, I64), builder.trunc(high, I64))
