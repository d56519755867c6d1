"""Reads the window's trees as the rows of one search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from miner.header import HeldTree
from miner.machine.compiling import Array, inlined, kernel
from miner.machine.threads import even_ranges, side_by_side
from miner.machine.vectors import LANES, copy_items
from miner.panes.tree import STRETCH_PATHS
from miner.search.rows import HEAD, count_items
from miner.search.scope import Scope

_LEFT_OUT = -1
_NANOSECONDS_A_PATH = 15


class Share(NamedTuple):
    """The rows that one thread wrote, how many they are, and each item's count in them."""

    rows: Array
    baskets: int
    counts: Array


class Projection(NamedTuple):
    rows: Array
    shares: list[Share]
    baskets: int
    counts: Array
    longest: int


class _Piece(NamedTuple):
    """Some stretches of one tree, and the most room that their rows could take."""

    held: HeldTree
    first: int
    stop: int
    size: int


def project(scope: Scope, items: Array, required: int, shortest: int) -> Projection:
    """Rows of the window's `items`, each numbered by its place there.

    A basket gives a row if it holds `shortest` of them, among which are all the last `required`.
    """
    trees, budget, marks = scope.trees, scope.budget, len(scope.marks)
    places = np.full(len(scope.counts), _LEFT_OUT, np.int32)
    places[items] = np.arange(len(items))
    places[scope.marks] = len(items)  # where the heads are counted, so they are ignored
    conditions = (len(items) - required, required + marks, shortest + marks)
    longest = min(len(items) + marks, scope.longest)
    most = int(scope.counts[items].sum()) + scope.baskets * (1 + marks)
    paths = sum(len(held.tree.paths) for held in trees)
    jobs, size = [], 0
    for pieces in _divided(trees, budget.threads_for(paths * _NANOSECONDS_A_PATH)):
        jobs.append((pieces, size))
        size += min(most, sum(piece.size for piece in pieces)) + longest + 2 * LANES
    if size >= HEAD:
        raise budget.refusal(f"the search would read more than {HEAD:,} items")
    rows = np.empty(size, np.uint32)

    def read(job: tuple[list[_Piece], int]) -> Share:
        pieces, start = job
        row, kept = np.empty(longest + LANES, np.uint32), np.zeros(longest + 2, np.uint32)
        end, baskets = start, 0
        for (tree, numbers), first, stop, _ in pieces:
            budget.check_time()
            end, added = _write_rows(
                tree.paths[first * STRETCH_PATHS : stop * STRETCH_PATHS],
                tree.nodes[tree.stretches[first, 0] :],
                places.take(numbers),
                conditions,
                (row, kept),
                rows,
                end,
            )
            baskets += added
        rows[end] = HEAD
        counts = np.zeros(len(items) + 1, np.uint32)
        _count(rows[start:end], counts)
        return Share(rows[start:end], baskets, counts)

    shares = side_by_side(read, jobs)
    counts = sum((share.counts for share in shares[1:]), shares[0].counts)
    return Projection(rows, shares, sum(share.baskets for share in shares), counts, longest)


def _divided(trees: Sequence[HeldTree], parts: int) -> list[list[_Piece]]:
    """The trees' stretches, in order, as about equal parts."""
    total = sum(len(held.tree.stretches) - 1 for held in trees)
    divided = []
    for first, stop in even_ranges(total, parts):
        pieces = []
        for held in trees:
            stretches = held.tree.stretches
            start, end = max(first, 0), min(stop, len(stretches) - 1)
            if start < end:
                (_, *before), (_, *after) = stretches[start].tolist(), stretches[end].tolist()
                pieces.append(_Piece(held, start, end, sum(after) - sum(before)))
            first, stop = first - len(stretches) + 1, stop - len(stretches) + 1
        divided.append(pieces)
    return divided


@kernel
def _write_rows(
    paths: Array,
    nodes: Array,
    places: Array,
    conditions: tuple[int, int, int],
    scratch: tuple[Array, Array],
    rows: Array,
    end: int,
) -> tuple[int, int]:
    """Append these paths' rows. Returns the new end, and the number of rows.

    The current row's items are in `row`, and `depths` holds the depth on the path of each.
    """
    first_required, required, shortest = conditions
    row, depths = scratch
    last_wanted = len(places) - 1
    while last_wanted >= 0 and places[last_wanted] == _LEFT_OUT:
        last_wanted -= 1
    at, length, baskets = 0, 0, 0
    for path in paths:
        while length and depths[length - 1] >= path.shared:
            length -= 1
        for step in range(path.fresh):
            item = nodes[at + step]
            if item > last_wanted:  # items ascend along a path
                break
            row[length], depths[length] = places[item], path.shared + step
            length += places[item] != _LEFT_OUT
        at += path.fresh
        if length >= shortest and (not required or _from(row[:length], first_required) == required):
            baskets += path.baskets
            for _ in range(path.baskets):
                rows[end] = HEAD + end
                copy_items(row, 0, length, rows, end + 1)
                end += length + 1
    return end, baskets


@inlined
def _from(items: Array, first: int) -> int:
    total = 0
    for item in items:
        total += item >= first
    return total


@kernel
def _count(rows: Array, counts: Array) -> None:
    count_items(rows, counts)
