"""Hashes, compares and copies the names in packed text, a word at a time.

The text must go on for eight bytes after its last tab.
"""

import secrets
from typing import Any

from numba import types

from miner.jit.compiling import Array, inlined
from miner.jit.instructions import (
    I64,
    Code,
    eight_bytes,
    instruction,
    trailing_zeros,
    wrapping_add,
    wrapping_multiply,
)
from miner.panes.baskets import TAB

SEED = secrets.randbits(62)  # so that no stream can be made to collide
PADDING = bytes(8)

_EACH_BYTE = 0x0101010101010101
_GOLDEN_RATIO = 0x1E3779B97F4A7C15
_HASHED = -(1 << 63)


@inlined
def key_and_size(text: Array, at: int, seed: int) -> tuple[int, int]:
    """A name's key is its text if that fits a word, or else a hash, which is negative."""
    key, size, word = seed, 0, eight_bytes(text, at)
    while not _tabs_in(word):
        key, size = mixed(key ^ word), size + 8
        word = eight_bytes(text, at + size)
    bits = trailing_zeros(_tabs_in(word))
    rest = word & ((1 << bits) - 1)
    return (mixed(key ^ rest) | _HASHED if size else rest), size + (bits >> 3)


@inlined
def _tabs_in(word: int) -> int:
    """The lowest one is at the start of the first byte that is a tab."""
    others = word ^ (TAB * _EACH_BYTE)
    return int((wrapping_add(others, -_EACH_BYTE) & ~others) >> 7 & _EACH_BYTE)


@inlined
def mixed(word: int) -> int:
    spread = wrapping_multiply(word, _GOLDEN_RATIO)
    spread = wrapping_multiply(spread ^ spread >> 32, _GOLDEN_RATIO)
    return int(spread ^ spread >> 32)


@inlined
def same_long_name(text: Array, at: int, other_text: Array, other: int, size: int) -> bool:
    """Compares two names of one size, eight bytes or more."""
    difference = eight_bytes(text, at + size - 8) ^ eight_bytes(other_text, other + size - 8)
    for offset in range(0, size - 8, 8):
        difference |= eight_bytes(text, at + offset) ^ eight_bytes(other_text, other + offset)
    return bool(difference == 0)


@inlined
def copy_name(text: Array, at: int, size: int, out: Array, to: int) -> None:
    """Copies a name and its tab, and up to seven bytes more."""
    for offset in range(0, size + 1, 8):
        _write_eight_bytes(out, to + offset, eight_bytes(text, at + offset))


@instruction(types.void)
def _write_eight_bytes(code: Code, out: Any, at: Any, word: Any) -> None:
    code.builder.store(word, code.pointer(out, at, I64(8), I64), align=1)
