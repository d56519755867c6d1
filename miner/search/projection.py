"""Reads the window's trees as the rows of one search."""

from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.jit.instructions import array_at, count_ones
from miner.jit.threads import side_by_side
from miner.jit.vectors import LANES, copy_items, copy_lanes, lanes_below, splice_lanes
from miner.panes.paths import PATH
from miner.search.indexes import HEAD, count_items
from miner.search.paths import divided, in_slices
from miner.search.scope import Scope
from miner.search.state import Record

_LEFT_OUT = HEAD
_NANOSECONDS_A_BASKET = 15


class Share(NamedTuple):
    """The rows that one thread wrote, and how many they are."""

    rows: Array
    baskets: int


class Projection(NamedTuple):
    rows: Array
    shares: list[Share]
    baskets: int
    counts: Array  # of each item, in each share


class _Filter(NamedTuple):
    places: Array  # for each of the window's items, its number in the rows
    first_required: int
    required: int
    shortest: int


def project(
    scope: Scope, items: Array, required: int, shortest: int, needs_all: bool = True
) -> Projection:
    """Rows of the window's `items`, each numbered by its place there.

    A basket gives a row if it holds `shortest` of them, among which are the last `required`: all of
    those, or else any.
    """
    forest = scope.forest
    places = np.empty(len(scope.counts), np.uint32)
    most = _place(items, scope.counts, places) + scope.baskets
    wanted = _Filter(places, len(items) - required, required if needs_all else 1, shortest)
    margin = forest.longest + 3 * LANES
    parts = divided(
        forest.stretches, scope.budget.threads_for(forest.baskets * _NANOSECONDS_A_BASKET)
    )
    starts = [0]
    for part in parts:
        size = most if len(parts) == 1 else min(most, int(part["size"].sum()))
        starts.append(starts[-1] + size + margin)
    if starts[-1] >= HEAD:
        raise scope.budget.refusal(f"the search would read more than {HEAD:,} items")
    rows, counts = (
        np.empty(starts[-1], np.uint32),
        np.zeros((len(parts), len(items) + 1), np.uint32),
    )

    def read(number: int) -> Share:
        path, nodes = (
            np.empty(2 * margin, np.uint32),
            np.empty(forest.widest + 2 * margin, np.uint32),
        )
        end, baskets = starts[number], 0
        for stretches in in_slices(parts[number], scope.budget):
            end, added = _write_rows(stretches, wanted, path, nodes, rows, end, counts[number])
            baskets += added
        return Share(rows[starts[number] : end], baskets)

    shares = side_by_side(read, range(len(parts)))
    return Projection(rows, shares, sum(share.baskets for share in shares), counts)


def counts_with(scope: Scope, numbers: Array, least: int) -> tuple[Array, int]:
    """Each item's count in the baskets that hold all of `numbers`, and how many those are.

    An item that has not `least` baskets in the whole scope gets 0.
    """
    is_other = scope.counts >= least
    is_other[numbers] = False
    items = np.concatenate((is_other.nonzero()[0], numbers))
    projection = project(scope, items, len(numbers), 1)
    counts = np.zeros_like(scope.counts)
    counts[items] = projection.counts.sum(axis=0)[:-1]
    return counts, projection.baskets


@kernel
def _place(items: Array, counts: Array, places: Array) -> int:
    """Returns the items' total count."""
    places[:] = _LEFT_OUT
    total = 0
    for place in range(len(items)):
        places[items[place]] = place
        total += counts[items[place]]
    return total


@kernel
def _write_rows(
    stretches: Array,
    wanted: _Filter,
    path: Array,
    nodes: Array,
    rows: Array,
    end: int,
    counts: Array,
) -> tuple[int, int]:
    """Append the stretches' rows, and count their items. Returns the end, and the rows added."""
    baskets = 0
    for stretch in stretches:
        start, side = end, 0
        at = len(path) // 2  # lanes are read from up to a path's length before its nodes
        if stretch.node_bytes == 2:
            _renumber(stretch, np.uint16, wanted.places, nodes[at:])
        else:
            _renumber(stretch, np.uint32, wanted.places, nodes[at:])
        for step in array_at(stretch.paths, stretch.path_count, PATH):
            length = _write_row(step, nodes, at, path, side, wanted, rows, end + 1)
            at, side = at + step.fresh, len(path) // 2 - side
            is_kept = (length >= wanted.shortest) & (step.baskets > 0)
            rows[end] = HEAD + end
            end, baskets = end + (length + 1) * is_kept, baskets + step.baskets * is_kept
            if step.baskets > 1 and is_kept:
                end = _repeat_row(rows, end, length, step.baskets - 1)
        count_items(rows[start:end], counts)
    rows[end] = HEAD
    return end, baskets


@inlined
def _renumber(stretch: Record, node_type: type, places: Array, out: Array) -> None:
    numbers = array_at(stretch.numbers, stretch.item_count, np.uint32)
    nodes = array_at(stretch.nodes, stretch.node_count, node_type)
    for at in range(len(nodes)):
        out[at] = places[numbers[nodes[at]]]


@inlined
def _write_row(
    step: Record,
    nodes: Array,
    at: int,
    path: Array,
    side: int,
    wanted: _Filter,
    rows: Array,
    start: int,
) -> int:
    """Write the next path's items. Returns how many, or -1 for no row.

    The last path is in the half of `path` that starts at `side`, and this one goes in the other.
    """
    length, required, lane, is_last = 0, 0, 0, False
    while not is_last:
        kept, here = step.shared - lane, len(path) // 2 - side + lane
        splice_lanes(path, side + lane, kept, nodes, at - kept, here)
        chosen = lanes_below(path, here, _LEFT_OUT) & ((1 << min(kept + step.fresh, LANES)) - 1)
        optional = lanes_below(path, here, wanted.first_required)
        copy_lanes(path, here, chosen, rows, start + length)
        length += count_ones(chosen)
        required += count_ones(chosen & ~optional)
        lane, is_last = lane + LANES, kept + step.fresh <= LANES
    return length if required >= wanted.required else -1


@inlined
def _repeat_row(rows: Array, end: int, length: int, times: int) -> int:
    original = end - length
    for _ in range(times):
        rows[end] = HEAD + end
        copy_items(rows, original, length, rows, end + 1)
        end += length + 1
    return end
