"""Gives the items of packed baskets numbers, the commonest first."""

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.panes.baskets import NEWLINE, TAB
from miner.panes.names import PADDING, SEED, key_and_size, mixed, same_long_name
from miner.sorting import Sequences, renumbered

_SLOT = np.dtype([("key", "i8"), ("item", "u4"), ("last_basket", "u4")], align=True)
_NAME = np.dtype([("start", "i8"), ("size", "i8")])
_FIRST_SLOTS = 1 << 16
_PADDING_BYTES = len(PADDING)


def numbered(lines: bytes | bytearray) -> tuple[Sequences, bytes, int]:
    """The baskets as ascending item numbers; those items' names, packed; and how many they are."""
    text = np.frombuffer(b"".join((lines, PADDING)), np.uint8)
    baskets = _count_lines(text)
    if baskets < 0:
        raise ValueError("each line must be a packed basket that is not empty")
    items, lengths = np.empty(len(text) // 2, np.uint32), np.empty(baskets, np.uint32)
    slots = min(1 << len(items).bit_length(), _FIRST_SLOTS)
    while True:
        names, counts = np.empty(slots // 2, _NAME), np.zeros(slots // 2, np.int64)
        table = np.zeros(slots * 2, np.int64).view(_SLOT)
        distinct = _read(text, SEED, table, names, counts, items, lengths)
        if distinct >= 0:
            break
        slots *= 8
    by_count = np.argsort(-counts[:distinct], kind="stable")
    sequences, _ = renumbered(items, lengths, counts[:distinct], by_count)
    packed = np.empty(len(text), np.uint8)
    size = _copy_names(text, names, by_count, packed)
    return sequences, packed[:size].tobytes(), distinct


@kernel
def _count_lines(text: Array) -> int:
    """Returns -1 unless each line ends in an item's tab, and no item is empty."""
    end = len(text) - _PADDING_BYTES
    if not end:
        return 0
    lines, faults = 0, 0
    for at in range(1, end):
        lines += text[at] == NEWLINE
        faults += (text[at] == NEWLINE) & (text[at - 1] != TAB)
        faults += (text[at] == TAB) & ((text[at - 1] == TAB) | (text[at - 1] == NEWLINE))
    is_whole = text[0] != TAB and text[0] != NEWLINE and text[end - 1] == NEWLINE
    return lines if is_whole and not faults else -1


@kernel
def _read(
    text: Array, seed: int, table: Array, names: Array, counts: Array, items: Array, lengths: Array
) -> int:
    """Number items as they first appear, dropping repeats. Returns how many; -1 if too many."""
    at, distinct, total = 0, 0, 0
    for basket in range(len(lengths)):
        first = total
        while text[at] != NEWLINE:
            key, size = key_and_size(text, at, seed)
            slot = table[_find_slot(text, at, size, key, mixed(key ^ seed), table, names)]
            if not slot.last_basket:
                if distinct == len(names):
                    return -1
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
    return distinct


@inlined
def _find_slot(
    text: Array, at: int, size: int, key: int, place: int, table: Array, names: Array
) -> int:
    """The slot that holds this name, or the empty one where it belongs."""
    place &= len(table) - 1
    while table[place].last_basket:
        if table[place].key == key:
            name = names[table[place].item]
            if key >= 0 or (name.size == size and same_long_name(text, at, text, name.start, size)):
                break
        place = (place + 1) & (len(table) - 1)
    return place


@kernel
def _copy_names(text: Array, names: Array, order: Array, packed: Array) -> int:
    size = 0
    for item in order:
        for byte in text[names[item].start : names[item].start + names[item].size + 1]:
            packed[size] = byte
            size += 1
    return size
