"""Gives the items of packed baskets numbers."""

from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.panes.baskets import NEWLINE, TAB
from miner.panes.names import PADDING, SEED, copy_name, key_and_size, mixed, same_long_name

_FIRST_NAMES = 1 << 13
_PADDING_BYTES = len(PADDING)
_START, _SIZE, _KEY, _LAST_BASKET = range(4)  # the columns of a row of `names`
_NOTHING = np.zeros(0, np.uint32)


class Numbered(NamedTuple):
    """Baskets end to end, with their items numbered as they first appear."""

    items: Array  # without repeats
    lengths: Array
    counts: Array  # of each item
    mentions: (
        Array  # if asked for: the items again, with repeats, and the largest uint32 for a newline
    )
    text: Array
    names: Array  # where each item's name is in the text

    def packed_names(self, order: Array) -> bytes:
        packed = np.empty(len(self.text), np.uint8)
        return packed[: _copy_names(self.text, self.names, order, packed)].tobytes()


END_OF_BASKET = 2**32 - 1


def numbered(lines: bytes | bytearray, with_mentions: bool = False) -> Numbered:
    """Raises ValueError unless each line is a packed basket that is not empty."""
    text = np.frombuffer(b"".join((lines, PADDING)), np.uint8)
    baskets, total = _count(text)
    if baskets < 0:
        raise ValueError("each line must be a packed basket that is not empty")
    items, lengths = np.empty(total, np.uint32), np.empty(baskets, np.uint32)
    mentions = np.empty(total + baskets, np.uint32) if with_mentions else _NOTHING
    names, counts = np.empty((total, 4), np.int64), np.empty(total, np.int64)
    room, progress = min(total, _FIRST_NAMES), np.zeros(5, np.int64)
    while True:
        slots = np.zeros(2 << room.bit_length(), np.uint32)
        if _read(text, SEED, slots, names, counts, items, lengths, mentions, progress):
            break
        # Expect new names to go on coming at the same rate.
        room = min(
            total, max(2 * len(slots), len(slots) // 2 * len(text) // (2 * int(progress[0])))
        )
    _, _, distinct, size, _ = progress.tolist()
    return Numbered(items[:size], lengths, counts[:distinct], mentions, text, names)


@kernel
def _count(text: Array) -> tuple[int, int]:
    """The lines and the items. Lines are -1 unless each ends in a tab, and no item is empty."""
    end = len(text) - _PADDING_BYTES
    if not end:
        return 0, 0
    lines, tabs, faults = 0, 0, 0
    for first in range(1, end, 128):  # counters of one byte let a vector take many more at once
        new_lines = new_tabs = new_faults = np.uint8(0)
        for at in range(first, min(first + 128, end)):
            is_tab, is_newline = text[at] == TAB, text[at] == NEWLINE
            after_tab, after_newline = text[at - 1] == TAB, text[at - 1] == NEWLINE
            is_fault = (is_newline & (not after_tab)) | (is_tab & (after_tab | after_newline))
            new_lines, new_tabs = np.uint8(new_lines + is_newline), np.uint8(new_tabs + is_tab)
            new_faults = np.uint8(new_faults | is_fault)
        lines, tabs, faults = lines + new_lines, tabs + new_tabs, faults + new_faults
    is_whole = text[0] != TAB and text[0] != NEWLINE and text[end - 1] == NEWLINE
    return lines if is_whole and not faults else -1, tabs


@kernel
def _read(
    text: Array,
    seed: int,
    slots: Array,
    names: Array,
    counts: Array,
    items: Array,
    lengths: Array,
    mentions: Array,
    progress: Array,
) -> bool:
    """Returns False when half the `slots` are used. Called again with more, it goes on from there.

    A slot holds an item's number plus one.
    """
    at, basket, distinct, total, mentioned = progress
    for item in range(distinct):
        place = mixed(names[item, _KEY] ^ seed) & (len(slots) - 1)
        while slots[place]:
            place = (place + 1) & (len(slots) - 1)
        slots[place] = item + 1
    while basket < len(lengths) and 2 * distinct < len(slots):
        key, size = key_and_size(text, at, seed)
        place = _find_slot(text, at, size, key, mixed(key ^ seed), slots, names)
        item = slots[place] - 1
        if item < 0:
            item, distinct = distinct, distinct + 1
            slots[place], counts[item] = distinct, 0
            names[item, _START], names[item, _SIZE] = at, size
            names[item, _KEY], names[item, _LAST_BASKET] = key, -1
        if names[item, _LAST_BASKET] != basket:
            names[item, _LAST_BASKET] = basket
            counts[item] += 1
            items[total] = item
            total += 1
        if len(mentions):
            mentions[mentioned], mentions[mentioned + 1] = item, END_OF_BASKET
            mentioned += 1 + (text[at + size + 1] == NEWLINE)
        at += size + 1
        if text[at] == NEWLINE:
            lengths[basket] = total
            at, basket = at + 1, basket + 1
    progress[0], progress[1], progress[2] = at, basket, distinct
    progress[3], progress[4] = total, mentioned
    if basket < len(lengths):
        return False
    for later in range(basket - 1, 0, -1):
        lengths[later] -= lengths[later - 1]
    return True


@inlined
def _find_slot(
    text: Array, at: int, size: int, key: int, place: int, slots: Array, names: Array
) -> int:
    """The slot that holds this name, or the empty one where it belongs."""
    place &= len(slots) - 1
    while slots[place]:
        item = slots[place] - 1
        if names[item, _KEY] == key and (
            key >= 0
            or (
                names[item, _SIZE] == size
                and same_long_name(text, at, text, names[item, _START], size)
            )
        ):
            break
        place = (place + 1) & (len(slots) - 1)
    return place


@kernel
def _copy_names(text: Array, names: Array, order: Array, packed: Array) -> int:
    size = 0
    for item in order:
        copy_name(text, names[item, _START], names[item, _SIZE], packed, size)
        size += names[item, _SIZE] + 1
    return size
