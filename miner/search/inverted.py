"""Distinct baskets spelt out as rows, and an inverted index from each item to its rows."""

from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, kernel
from miner.jit.instructions import array_at
from miner.limits import MAX_BASKET_ITEMS
from miner.panes.paths import PATH, lengths_of
from miner.search.paths import node_at, paths_of

LEFT_OUT = 2**32 - 1

ROW = np.dtype([("start", "i8"), ("length", "u4"), ("baskets", "u4")], align=True)
# An item's rows are `tids[first:end]`. `weight` is their baskets', and `reach` their items.
POSTING = np.dtype([(field, "i8") for field in ("first", "end", "weight", "reach")], align=True)

# What a basket of each size says about its items going together: less, the larger it is. These
# are integers so that sums come out the same however the baskets are divided into panes.
BASKET_WEIGHTS = np.rint(2**30 * (np.arange(MAX_BASKET_ITEMS + 1) + 2.0) ** -1.5).astype(np.int64)

_NO_SOURCES = np.zeros(0, np.int64)


class InvertedIndex(NamedTuple):
    """The baskets of two items or more."""

    rows: Array
    items: Array
    postings: Array
    tids: Array
    weight: int  # of all the baskets


def rows_of(
    stretches: Array, places: Array, shortest: int, with_sources: bool = False
) -> tuple[Array, Array, Array]:
    """A row for each path with baskets and `shortest` items, and the rows' items end to end.

    Item n becomes `places[n]`, unless that is `LEFT_OUT`. The sources, if asked for, say where
    each item is among those of all the paths spelt out.
    """
    lengths = lengths_of(paths_of(stretches))
    rows, items = np.empty(len(lengths), ROW), np.empty(lengths.sum() + 1, np.uint32)
    sources = np.empty(len(items), np.int64) if with_sources else _NO_SOURCES
    path = np.empty(lengths.max(initial=0), np.uint32)
    row_count, size = _write_rows(stretches, places, shortest, path, rows, items, sources)
    return rows[:row_count], items[:size], sources[:size]


def inverted(stretches: Array, places: Array, distinct: int) -> InvertedIndex:
    """Items are numbered as for `rows_of`, below `distinct`."""
    rows, items, _ = rows_of(stretches, places, shortest=2)
    postings, tids = np.zeros(distinct, POSTING), np.empty(len(items), np.uint32)
    weight = _invert(rows, items, BASKET_WEIGHTS, postings, tids)
    return InvertedIndex(rows, items, postings, tids, weight)


def places_of(numbers: Array, size: int) -> Array:
    """For each of `size` items, its place in `numbers`, or `LEFT_OUT`."""
    places = np.full(size, LEFT_OUT, np.uint32)
    places[numbers] = np.arange(len(numbers))
    return places


@kernel
def _write_rows(
    stretches: Array,
    places: Array,
    shortest: int,
    path: Array,
    rows: Array,
    items: Array,
    sources: Array,
) -> tuple[int, int]:
    row_count, size, spelt = 0, 0, 0
    for stretch in stretches:
        numbers, at = array_at(stretch.numbers, stretch.item_count, np.uint32), 0
        for step in array_at(stretch.paths, stretch.path_count, PATH):
            length, end = step.shared + step.fresh + 0, size
            for depth in range(step.shared + 0, length):
                path[depth] = places[numbers[node_at(stretch, at)]]
                at += 1
            for depth in range(length if step.baskets else 0):
                items[end] = path[depth]
                if len(sources):
                    sources[end] = spelt + depth
                end += path[depth] != LEFT_OUT
            if end - size >= shortest:
                row = rows[row_count]
                row.start, row.length, row.baskets = size, end - size, step.baskets
                row_count, size = row_count + 1, end
            spelt += length
    return row_count, size


@kernel
def _invert(rows: Array, items: Array, weights: Array, postings: Array, tids: Array) -> int:
    for item in items:
        postings[item].end += 1
    at, total = 0, 0
    for posting in postings:
        posting.first, posting.end, at = at, at, at + posting.end
    for number in range(len(rows)):
        row = rows[number]
        weight = weights[row.length] * row.baskets
        total += weight
        for item in items[row.start : row.start + row.length]:
            posting = postings[item]
            tids[posting.end] = number
            posting.end += 1
            posting.weight += weight
            posting.reach += row.length
    return total
