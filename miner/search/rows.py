"""Rows: baskets cut down to one search's items, and the two indexes that are built from them.

A row is a head, then its items in any order, all uint32. The head is `HEAD` plus the row's place
among the search's rows. Passes over rows run straight through, with no branch at a row's end;
a table that they index by item has one more place, last, that takes the heads.
"""

import numpy as np

from miner.machine.compiling import Array, inlined
from miner.machine.instructions import count_ones, cpu_has
from miner.machine.vectors import BLOCK_BITS, BLOCK_WORDS, LANES, copy_lanes, lanes_below

HEAD = 1 << 31

_HAS_COMPRESS = cpu_has("avx512f")
_VECTOR_BYTES_ALWAYS_ALLOWED = 32 << 20


@inlined
def blocks_for(rows: int) -> int:
    return (rows + BLOCK_BITS - 1) // BLOCK_BITS


@inlined
def prefers_vectors(pairs: float, items: int, blocks: int, holders: int, length: float) -> bool:
    """Whether intersecting these pairs of vectors beats reading the rows of these holders."""
    if items * blocks * BLOCK_BITS // 8 > max(_VECTOR_BYTES_ALWAYS_ALLOWED, 8 * holders):
        return False
    return pairs * (2.0 + 0.4 * blocks) < holders * (5.0 + 0.6 * length)


@inlined
def gather(rows: Array, holders: Array, limit: int, out: Array) -> tuple[int, int]:
    """Copy these rows' items that are below `limit`. Returns the size, and the rows not empty."""
    size, kept = 0, 0
    for row in holders:
        out[size] = HEAD + row
        end = _copy_row(rows, row + 1, limit, out, size + 1)
        has_items = end > size + 1
        size, kept = end - 1 + has_items, kept + has_items
    return size, kept


@inlined
def _copy_row(rows: Array, at: int, limit: int, out: Array, size: int) -> int:
    if _HAS_COMPRESS:
        while True:
            items = lanes_below(rows, at, HEAD)
            in_row = items & ~(items + 1)
            chosen = lanes_below(rows, at, limit) & in_row
            copy_lanes(rows, at, chosen, out, size)
            at, size = at + LANES, size + int(count_ones(chosen))
            if in_row != (1 << LANES) - 1:
                return size
    while rows[at] < HEAD:
        out[size] = rows[at]
        at, size = at + 1, size + int(rows[at] < limit)
    return size


@inlined
def count_items(rows: Array, counts: Array) -> None:
    heads = np.uint32(len(counts) - 1)
    for at in range(len(rows)):
        counts[min(rows[at], heads)] += 1
    counts[heads] = 0


@inlined
def list_holders(rows: Array, ends: Array, holders: Array) -> None:
    """Append each row to the lists of its items. An item with the heads' end has no list."""
    heads, head = np.uint32(len(ends) - 1), np.uint32(HEAD)
    nowhere = ends[heads]
    for at in range(len(rows)):
        item = rows[at]
        head = item if item >= HEAD else head
        end = ends[min(item, heads)]
        holders[end] = head - HEAD
        ends[min(item, heads)] = end + (end != nowhere)


@inlined
def fill_vectors(
    rows: Array, candidates: Array, masks: Array, words: Array, first: int, stop: int
) -> None:
    """Write words `first` to `stop` of each candidate's vector, a bit for each row."""
    heads, word, bit = np.uint32(len(masks) - 1), first, 1
    for candidate in candidates:
        masks[candidate.item] = 0
    for at in range(1, len(rows)):
        item = rows[at]
        bit <<= item >> 31
        if not bit:
            _flush(candidates, masks, words, word)
            word, bit = word + 1, 1
        masks[min(item, heads)] |= bit
    for rest in range(word, stop):
        _flush(candidates, masks, words, rest)


@inlined
def _flush(candidates: Array, masks: Array, words: Array, word: int) -> None:
    for candidate in candidates:
        words[candidate.at + word] = masks[candidate.item]
        masks[candidate.item] = 0


@inlined
def place_vectors(candidates: Array, at: int, blocks: int) -> int:
    """Give the candidates room for their vectors, from word `at`. Returns where that ends."""
    for candidate in candidates:
        candidate.at = at
        at += blocks * BLOCK_WORDS
    return at
