"""The closed and maximal patterns at a count of 1: the rows that lie within no longer row.

A walk would find them too. But down there every item of every long row is a candidate, and it
takes hundreds of times as long as the walk to a count of 2. Short, dense rows are still its job.
"""

from typing import NamedTuple

import numpy as np

from miner.budget import Budget
from miner.jit.compiling import Array, inlined, kernel
from miner.jit.vectors import LANES
from miner.search.found import PatternBlock, as_block, merged
from miner.search.indexes import HEAD
from miner.search.projection import Projection
from miner.sorting import Sequences, renumbered

_EFFORT_BETWEEN_CHECKS = 10_000_000
_MOST_COMPARISONS_AN_ITEM = 50


class _Index(NamedTuple):
    """The rows that hold item n are `tids[ends[n] - counts[n] : ends[n]]`, ascending."""

    tids: Array
    ends: Array
    counts: Array
    signatures: Array  # of each row: a bit for each of its items, 64 apart sharing one


def are_quick_to_compare(projection: Projection) -> bool:
    """Whether `maximal_rows` beats a walk. It compares each row with all that share its rarest
    item, which is slow on dense data.
    """
    counts = projection.counts.sum(axis=0, dtype=np.int64)
    allowed, counts[-1] = counts.sum() * _MOST_COMPARISONS_AN_ITEM, projection.baskets
    return bool(sum(_comparisons(share.rows, counts) for share in projection.shares) <= allowed)


def maximal_rows(
    projection: Projection, names: Array, longest: int, most_copies: int, budget: Budget
) -> PatternBlock:
    """The rows that lie within no longer row, each with its number of copies as its count.

    Rows of over `longest` items or over `most_copies` copies are left out. Item n is reported as
    `names[n]`.
    """
    by_name = names.argsort()
    counts = projection.counts.sum(axis=0, dtype=np.int64)[:-1]
    items = np.empty(counts.sum() + LANES, np.uint32)
    lengths = np.zeros(projection.baskets, np.uint32)
    flat = np.concatenate([share.rows for share in projection.shares])
    _without_heads(flat, len(names), items, lengths)
    rows, tids = renumbered(items, lengths, counts, by_name)
    counts = counts.take(by_name)
    signatures = np.bitwise_or.reduceat(np.int64(1) << (items[:-LANES] & 63), rows.starts)
    index = _Index(tids, counts.cumsum(), counts, signatures)
    copies, row = np.zeros(len(lengths), np.int64), 0
    while row < len(lengths):
        budget.check_time()
        row = _count_copies(rows, index, row, copies)
    copies[(lengths > longest) | (copies > most_copies)] = 0
    return as_block(*merged([as_block(rows, copies, copies)], floor=1.0))


@kernel
def _comparisons(rows: Array, counts: Array) -> int:
    total, rarest = 0, 0
    for item in rows:
        count = counts[min(item, np.uint32(len(counts) - 1))]
        total, rarest = (total + rarest, count) if item >= HEAD else (total, min(rarest, count))
    return total + rarest


@kernel
def _without_heads(rows: Array, distinct: int, items: Array, lengths: Array) -> None:
    row, size = -1, 0
    for item in rows:
        row += item >= HEAD
        if item < distinct:
            items[size] = item
            size += 1
            lengths[row] += 1


@kernel
def _count_copies(rows: Sequences, index: _Index, row: int, copies: Array) -> int:
    """Leaves 0 for a row within a longer or an earlier one. Returns the row to go on from."""
    effort = 0
    while row < len(copies) and effort < _EFFORT_BETWEEN_CHECKS:
        # The copies of a basket are neighbours.
        if not (row and _is_within(rows, index, row, row - 1)):
            rarest = _rarest_item(rows, index, row)
            tids = index.tids[index.ends[rarest] - index.counts[rarest] : index.ends[rarest]]
            effort += len(tids) * (1 + rows.lengths[row] // LANES)
            for other in tids:
                if _is_within(rows, index, row, other + 0):
                    if other < row or rows.lengths[other] > rows.lengths[row]:
                        copies[row] = 0
                        break
                    copies[row] += 1
        row += 1
    return row


@inlined
def _rarest_item(rows: Sequences, index: _Index, row: int) -> int:
    rarest = rows.items[rows.starts[row]]
    for item in rows.items[rows.starts[row] :][: rows.lengths[row]]:
        rarest = item if index.counts[item] < index.counts[rarest] else rarest
    return int(rarest)


@inlined
def _is_within(rows: Sequences, index: _Index, row: int, other: int) -> bool:
    if index.signatures[row] & ~index.signatures[other]:
        return False
    theirs, at = rows.items[rows.starts[other] :][: rows.lengths[other]], 0
    for item in rows.items[rows.starts[row] :][: rows.lengths[row]]:
        while at < len(theirs) and theirs[at] < item:
            at += 1
        if at == len(theirs) or theirs[at] != item:
            return False
    return True
