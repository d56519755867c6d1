"""Gives the items of packed baskets numbers."""

from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, kernel
from miner.panes.baskets import NEWLINE, TAB
from miner.panes.names import NO_NUMBER, PADDING, NameTable, padded

_FIRST_NAMES = 20_000
_PADDING_BYTES = len(PADDING)


class Numbered(NamedTuple):
    """Baskets end to end, with their items numbered as they first appear."""

    items: Array  # without repeats
    lengths: Array
    counts: Array  # of each item
    mentions: Array  # if asked for: the items with their repeats, and NO_NUMBER after each basket
    table: NameTable

    def packed_names(self, order: Array) -> bytes:
        return self.table.packed(order, len(self.table.text))


def numbered(lines: bytes | bytearray, with_mentions: bool = False) -> Numbered:
    """Raises ValueError unless each line is a packed basket that is not empty."""
    text = padded(lines)
    baskets, total = _count(text)
    if baskets < 0:
        raise ValueError("each line must be a packed basket that is not empty")
    mentions = np.empty(total + baskets, np.uint32)
    table = NameTable.with_room(min(total, _FIRST_NAMES), len(lines))
    distinct, done, at = table.read(0, text, mentions, may_add=True, in_lines=True)
    while done < len(mentions):  # expect new names to go on coming at the same rate
        room = min(total, 2 * distinct * len(mentions) // done)
        table = table.grown(distinct, room, len(lines))
        distinct, more, size = table.read(distinct, text[at:], mentions[done:], True, True)
        done, at = done + more, at + size
    items = np.empty_like(mentions) if with_mentions else mentions
    lengths, counts = np.empty(baskets, np.uint32), np.zeros(distinct, np.int64)
    size = _drop_repeats(mentions, np.zeros(distinct, np.uint32), items, lengths, counts)
    return Numbered(items[:size], lengths, counts, mentions[: len(mentions) * with_mentions], table)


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
        lines, tabs, faults = lines + int(new_lines), tabs + int(new_tabs), faults + int(new_faults)
    is_whole = text[0] != TAB and text[0] != NEWLINE and text[end - 1] == NEWLINE
    return lines if is_whole and not faults else -1, tabs


@kernel
def _drop_repeats(
    mentions: Array, last_baskets: Array, items: Array, lengths: Array, counts: Array
) -> int:
    """`items` may be `mentions` itself. Returns how many were kept."""
    basket, start, size = 0, 0, 0
    for item in mentions:
        if item == NO_NUMBER:
            lengths[basket], basket, start = size - start, basket + 1, size
        elif last_baskets[item] != basket + 1:
            last_baskets[item], items[size] = basket + 1, item
            counts[item] += 1
            size += 1
    return size
