"""Gives the items of packed baskets numbers, the commonest first."""

import secrets
from collections.abc import Sequence

import numpy as np

from miner.machine.compiling import Array, inlined, kernel
from miner.machine.instructions import eight_bytes, trailing_zeros
from miner.panes.baskets import NEWLINE, TAB
from miner.sorting import Sequences

_EACH_BYTE = 0x0101010101010101
_GOLDEN_RATIO = 0x1E3779B97F4A7C15
_SEED = secrets.randbits(62)  # so that no stream can be made to collide

# An item's `key` is its text, if that fits a word, or else a hash of it with the top bit set.
_SLOT = np.dtype([("key", "i8"), ("item", "u4"), ("last_basket", "u4")], align=True)
_NAME = np.dtype([("start", "i8"), ("size", "i8")])
_HASHED = -(1 << 63)
_FIRST_SLOTS = 1 << 16


def numbered(baskets: Sequence[bytes]) -> tuple[Sequences, bytes, int]:
    """The baskets as ascending item numbers; those items' names, packed; and how many they are."""
    text = np.frombuffer(b"\n".join([*baskets, bytes(8)]), np.uint8)
    items, lengths = np.empty(len(text) // 2, np.uint32), np.empty(len(baskets), np.uint32)
    slots = min(1 << len(items).bit_length(), _FIRST_SLOTS)
    while True:
        names, counts = np.empty(slots // 2, _NAME), np.zeros(slots // 2, np.int64)
        table = np.zeros(slots * 2, np.int64).view(_SLOT)
        distinct, total = _read(text, _SEED, table, names, counts, items, lengths)
        if distinct >= 0:
            break
        slots *= 8
    by_count = np.argsort(-counts[:distinct], kind="stable")
    starts, holders = np.empty(len(baskets), np.uint32), np.empty(total, np.uint32)
    _renumber(items, starts, lengths, counts, by_count, holders)
    packed = np.empty(len(text), np.uint8)
    size = _copy_names(text, names, by_count, packed)
    return Sequences(items, starts, lengths), packed[:size].tobytes(), distinct


@kernel
def _read(
    text: Array, seed: int, table: Array, names: Array, counts: Array, items: Array, lengths: Array
) -> tuple[int, int]:
    """Number items as they first appear, dropping repeats. Returns -1 items if `names` fills."""
    at, distinct, total = 0, 0, 0
    for basket in range(len(lengths)):
        first = total
        while text[at] != NEWLINE:
            key, size = _key_and_size(text, at, seed)
            slot = table[_find_slot(text, at, size, key, seed, table, names)]
            if not slot.last_basket:
                if distinct == len(names):
                    return -1, 0
                slot.key, slot.item = key, distinct
                names[distinct].start, names[distinct].size = at, size
                distinct += 1
            if slot.last_basket != basket + 1:
                slot.last_basket = basket + 1
                counts[slot.item] += 1
                items[total] = slot.item
                total += 1
            at += size + 1
        lengths[basket] = total - first
        at += 1
    return distinct, total


@inlined
def _key_and_size(text: Array, at: int, seed: int) -> tuple[int, int]:
    key, size = seed, 0
    while True:
        word = eight_bytes(text, at + size)
        others = word ^ (TAB * _EACH_BYTE)
        tabs = ((others - _EACH_BYTE) & ~others) >> 7 & _EACH_BYTE  # exact for the first tab
        if tabs:
            bits = trailing_zeros(tabs)
            word &= (1 << bits) - 1
            return (_mixed(key ^ word) | _HASHED if size else word), size + (bits >> 3)
        key, size = _mixed(key ^ word), size + 8


@inlined
def _mixed(word: int) -> int:
    word *= _GOLDEN_RATIO
    word = (word ^ word >> 32) * _GOLDEN_RATIO
    return word ^ word >> 32


@inlined
def _find_slot(
    text: Array, at: int, size: int, key: int, seed: int, table: Array, names: Array
) -> int:
    """The slot that holds this name, or the empty one where it belongs."""
    place = _mixed(key ^ seed)
    while True:
        index = place & (len(table) - 1)
        slot = table[index]
        if slot.key == key and (key >= 0 or _same_name(text, at, size, names[slot.item])):
            return index
        if not slot.last_basket:
            return index
        place += 1


@inlined
def _same_name(text: Array, at: int, size: int, name: Array) -> bool:
    """Compares names of eight bytes or more."""
    if name["size"] != size:
        return False
    difference = eight_bytes(text, at + size - 8) ^ eight_bytes(text, name["start"] + size - 8)
    for offset in range(0, size - 8, 8):
        difference |= eight_bytes(text, at + offset) ^ eight_bytes(text, name["start"] + offset)
    return bool(difference == 0)


@kernel
def _renumber(
    items: Array, starts: Array, lengths: Array, counts: Array, by_count: Array, holders: Array
) -> None:
    """Listing each item's baskets, then dealing the items back in order, sorts every basket."""
    ends, total = counts, 0
    for item in by_count:
        ends[item], total = total, total + counts[item]
    at = 0
    for basket in range(len(lengths)):
        starts[basket] = at
        for item in items[at : at + lengths[basket]]:
            holders[ends[item]] = basket
            ends[item] += 1
        at += lengths[basket]
    at = 0
    for number in range(len(by_count)):
        end = ends[by_count[number]]
        for basket in holders[at:end]:
            items[starts[basket]] = number
            starts[basket] += 1
        at = end
    for basket in range(len(lengths)):
        starts[basket] -= lengths[basket]


@kernel
def _copy_names(text: Array, names: Array, order: Array, packed: Array) -> int:
    size = 0
    for item in order:
        for byte in text[names[item].start : names[item].start + names[item].size + 1]:
            packed[size] = byte
            size += 1
    return size
