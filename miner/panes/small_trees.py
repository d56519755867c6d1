"""Builds the trees of many small panes together.

One by one, a pane of a hundred baskets spends half its time on calls and on fresh arrays.
"""

from collections.abc import Iterator, Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.panes.baskets import FACTOR, NEWLINE
from miner.panes.names import PADDING, NameTable, copy_names
from miner.panes.numbering import numbered
from miner.panes.ordering import merge_sort
from miner.panes.paths import PATH, STRETCH_PATHS, share_prefixes, survey
from miner.panes.tree import PaneTree
from miner.sorting import deal_in_order

SMALL_BYTES = 3 * STRETCH_PATHS  # a basket takes three bytes or more, so a tree has one stretch
GROUP_PANES = 128  # more would fall out of the processor's cache

Lines = bytes | bytearray


class _Forest(NamedTuple):
    """The parts of several trees, end to end."""

    paths: Array
    nodes: Array
    names: Array
    counts: Array
    ends: Array  # a row of zeros, then where each tree ends in those four
    stretches: Array
    longest: Array


class _Scratch(NamedTuple):
    """Each is uint32, and longer than any pane has items."""

    old_numbers: Array
    counts: Array
    commonest: Array
    starts: Array
    order: Array
    spare: Array


def trees_from_lines(panes: Sequence[Lines]) -> list[PaneTree]:
    """What `PaneTree.from_lines` gives for each."""
    is_small = list(map(_is_small, panes))
    small = list(compress(panes, is_small))
    groups = (small[at : at + GROUP_PANES] for at in range(0, len(small), GROUP_PANES))
    trees = (tree for group in groups for tree in _trees_in(_forest_of(group)))
    return [
        next(trees) if is_small[at] else PaneTree.from_lines(panes[at]) for at in range(len(panes))
    ]


def _is_small(lines: Lines) -> bool:
    return len(lines) <= SMALL_BYTES and lines.endswith(b"\n") and FACTOR not in lines


def _forest_of(panes: Sequence[Lines]) -> _Forest:
    read = numbered(text := b"".join(panes))
    sizes = np.fromiter(map(len, panes), np.int64)
    forest = _Forest(
        np.empty(len(read.lengths), np.int64).view(PATH),
        np.empty(len(read.items), np.uint16),
        np.empty(len(text) + len(PADDING), np.uint8),
        np.zeros(len(read.items), np.uint32),
        np.zeros((len(panes) + 1, 4), np.int64),
        np.zeros((len(panes), 2, 3), np.int64),
        np.empty(len(panes), np.int64),
    )
    scratch = _Scratch(*np.empty((len(_Scratch._fields), SMALL_BYTES), np.uint32))
    numbers = np.zeros(len(read.counts), np.uint32)
    text_array = np.frombuffer(text, np.uint8)
    _build(text_array, sizes, read.items, read.lengths, read.table, numbers, scratch, forest)
    return forest


def _trees_in(forest: _Forest) -> Iterator[PaneTree]:
    """Each gets arrays of its own, since they leave their windows at different times."""
    paths = forest.paths.view(np.int64)  # which copies faster
    places = zip(
        pairwise(forest.ends.tolist()), forest.stretches, forest.longest.tolist(), strict=True
    )
    for (before, after), stretches, longest in places:
        own_paths = paths[before[0] : after[0]].copy().view(PATH)
        nodes, counts = forest.nodes[before[1] : after[1]], forest.counts[before[3] : after[3]]
        names = forest.names[before[2] : after[2]].tobytes()
        surveyed = counts.copy(), stretches.copy(), longest
        yield PaneTree(own_paths, nodes.copy(), names, len(counts), None, surveyed)


@kernel
def _build(
    text: Array,
    sizes: Array,
    items: Array,
    lengths: Array,
    table: NameTable,
    numbers: Array,
    scratch: _Scratch,
    forest: _Forest,
) -> None:
    """Each pane is the next `sizes[pane]` bytes of the text, whose baskets have been numbered."""
    for pane in range(len(sizes)):
        baskets, total = 0, 0
        for at in range(sizes[pane]):
            baskets += text[at] == NEWLINE
        for length in lengths[:baskets]:
            total += length
        _add_tree(items[:total], lengths[:baskets], table, numbers, scratch, forest, pane)
        text, items, lengths = text[sizes[pane] :], items[total:], lengths[baskets:]


@inlined
def _add_tree(
    items: Array,
    lengths: Array,
    table: NameTable,
    numbers: Array,
    scratch: _Scratch,
    forest: _Forest,
    pane: int,
) -> None:
    old_numbers, counts, commonest, starts, order, spare = scratch
    distinct = _renumber(items, numbers, old_numbers, counts)
    commonest, order, none = commonest[:distinct], order[: len(lengths)], spare[:0]
    _order_by_count(counts[:distinct], spare[: len(lengths) + 1], commonest)
    deal_in_order(items, starts, lengths, counts, commonest, spare)
    merge_sort(items, starts, lengths, order, spare)
    before, after = forest.ends[pane], forest.ends[pane + 1]
    paths, nodes = forest.paths[before[0] :], forest.nodes[before[1] :]
    after[0], after[1], _ = share_prefixes(items, starts, lengths, none, order, paths, nodes, none)
    for rank in range(distinct):
        commonest[rank] = old_numbers[commonest[rank]]
    after[2] = copy_names(table.text, table.starts, commonest, forest.names[before[2] :])
    after[3], counts = distinct, forest.counts[before[3] :][:distinct]
    forest.longest[pane] = survey(
        paths[: after[0]], nodes[: after[1]], spare, counts, forest.stretches[pane]
    )
    for part in range(len(after)):
        after[part] += before[part]


@inlined
def _renumber(items: Array, numbers: Array, old_numbers: Array, counts: Array) -> int:
    """Number a pane's items as they first appear, and count them. Returns how many there are.

    `numbers` is all zeros, before and after.
    """
    distinct = 0
    for at in range(len(items)):
        old = items[at]
        is_new = numbers[old] == 0
        old_numbers[distinct], counts[distinct] = old, 0
        distinct += is_new
        numbers[old] += is_new * distinct
        items[at] = numbers[old] - 1
        counts[items[at]] += 1
    for old in old_numbers[:distinct]:
        numbers[old] = 0
    return distinct


@inlined
def _order_by_count(counts: Array, places: Array, commonest: Array) -> None:
    """A stable counting sort. Each count then becomes where its item's tid-list starts."""
    for count in range(len(places)):
        places[count] = 0
    for count in counts:
        places[count] += 1
    at = 0
    for count in range(len(places) - 1, 0, -1):
        at, places[count] = at + places[count], at
    for item in range(len(counts)):
        commonest[places[counts[item]]] = item
        places[counts[item]] += 1
    at = 0
    for item in commonest:
        at, counts[item] = at + counts[item], at
