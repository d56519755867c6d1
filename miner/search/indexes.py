"""Builds the two indexes of a search's rows: tid-lists and bit vectors.

A row is a basket cut down to one search's items: a head, then its items in any order, all uint32.
Its tid is its offset among the rows, and its head is `HEAD` plus that. Passes over rows run
straight through, with no branch at a row's end; a table that they index by item has one more
place, last, that takes the heads.
"""

import numpy as np

from miner.jit.compiling import Array, inlined
from miner.jit.instructions import count_ones
from miner.jit.vectors import BLOCK_BITS, BLOCK_WORDS, LANES, copy_lanes, lanes_below, prefetch

HEAD = 1 << 31

_ALL_LANES = (1 << LANES) - 1
_ROWS_AHEAD = 12
_CACHE_BYTES = 1 << 20
_VECTOR_BYTES_ALWAYS_ALLOWED = 32 << 20


@inlined
def blocks_for(rows: int) -> int:
    return (rows + BLOCK_BITS - 1) // BLOCK_BITS


@inlined
def prefers_vectors(pairs: float, items: int, blocks: int, tids: int, length: float) -> bool:
    """Whether intersecting these pairs of vectors beats reading this many rows of this length."""
    size = items * blocks * BLOCK_BITS // 8
    if size > max(_VECTOR_BYTES_ALWAYS_ALLOWED, 8 * tids):
        return False
    a_pair = 2.0 + blocks * (0.3 if size < _CACHE_BYTES else 0.9)  # measured, in nanoseconds
    return pairs * a_pair < tids * (6.0 + 0.5 * length)


@inlined
def gather(
    rows: Array, tids: Array, limit: int, fewest: int, out: Array, kept_rows: Array
) -> tuple[int, int]:
    """Copy the items below `limit`, of those of these rows that have `fewest` such items.

    Returns the size of the copy, and how many rows it has. They are listed in `kept_rows`.
    """
    size, kept = 0, 0
    for index in range(len(tids)):
        row, ahead = tids[index], tids[min(index + _ROWS_AHEAD, len(tids) - 1)]
        prefetch(rows, ahead)
        prefetch(rows, ahead + LANES)
        out[size], kept_rows[kept] = HEAD + row, row
        end = copy_row(rows, row + 1, 0, limit, out, size + 1)
        is_kept = end - size > fewest
        size, kept = size + (end - size) * is_kept, kept + is_kept
    return size, kept


@inlined
def copy_row(rows: Array, at: int, lowest: int, limit: int, out: Array, size: int) -> int:
    """Append the items from `at` to the row's end that are from `lowest` and below `limit`."""
    goes_on = _ALL_LANES
    while goes_on:
        for _ in range(2):  # most rows then take one turn, whose end the CPU foresees
            items = lanes_below(rows, at, HEAD) & goes_on
            in_row = items & ~(items + 1)
            chosen = lanes_below(rows, at, limit) & ~lanes_below(rows, at, lowest) & in_row
            copy_lanes(rows, at, chosen, out, size)
            at, size = at + LANES, size + count_ones(chosen)
            goes_on = _ALL_LANES * (in_row >> (LANES - 1))
    return size


@inlined
def count_items(rows: Array, counts: Array) -> None:
    heads = np.uint32(len(counts) - 1)
    for at in range(len(rows)):
        counts[min(rows[at], heads)] += 1
    counts[heads] = 0


@inlined
def fill_tid_lists(rows: Array, ends: Array, tids: Array) -> None:
    """Append each row's tid to the lists of its items, at their `ends`.

    An item whose end equals the last entry of `ends` gets no list.
    """
    heads, head = np.uint32(len(ends) - 1), np.uint32(HEAD)
    nowhere = ends[heads]
    for at in range(len(rows)):
        item = rows[at]
        head = item if item >= HEAD else head
        end = ends[min(item, heads)]
        tids[end] = head - HEAD
        prefetch(tids, end + LANES)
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
