"""Passes over the paths of a forest's stretches. A path is a distinct basket of one tree.

An array with an entry for each path has the paths of all the stretches end to end.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from miner.budget import Budget
from miner.jit.compiling import Array, inlined, kernel
from miner.jit.instructions import array_at
from miner.jit.threads import side_by_side
from miner.panes.paths import PATH

Value = TypeVar("Value")

_NANOSECONDS_AN_ITEM = 1
_STRETCHES_BETWEEN_CHECKS = 512


def divided(stretches: Array, parts: int) -> list[Array]:
    """Consecutive parts with about as many items in each."""
    if parts == 1:
        return [stretches]
    sizes = stretches["size"].cumsum()
    return np.split(stretches, sizes.searchsorted(sizes[-1] * np.arange(1, parts) / parts, "right"))


def in_slices(stretches: Array, budget: Budget) -> Iterator[Array]:
    """The stretches, a few at a time, with the deadline checked in between."""
    for first in range(0, len(stretches), _STRETCHES_BETWEEN_CHECKS):
        budget.check_time()
        yield stretches[first : first + _STRETCHES_BETWEEN_CHECKS]


def _on_threads(work: Callable[[Array], Value], stretches: Array, budget: Budget) -> list[Value]:
    threads = budget.threads_for(stretches["size"].sum() * _NANOSECONDS_AN_ITEM)
    return side_by_side(work, divided(stretches, threads))


def paths_of(stretches: Array) -> Array:
    """A copy of every PATH record."""
    paths = np.empty(stretches["path_count"].sum(), np.int64)
    _copy_paths(stretches, paths)
    return paths.view(PATH)


def count_baskets(stretches: Array, longest: int, items: int, budget: Budget) -> tuple[Array, int]:
    """The count of each of the window's items, and the number of baskets."""

    def count(part: Array) -> tuple[Array, int]:
        counts, pending = np.zeros(items, np.int64), np.zeros(longest + 1, np.int64)
        return counts, sum(_count(some, pending, counts) for some in in_slices(part, budget))

    counts, baskets = zip(*_on_threads(count, stretches, budget), strict=True)
    return sum(counts[1:], counts[0]), sum(baskets)


def unite(stretches: Array, longest: int, bits: Array, budget: Budget, adds: bool = False) -> Array:
    """For each path, the OR of its items' `bits`, which are int64; with `adds`, their sum."""

    def unite_part(part: Array) -> Array:
        united, at = np.empty(part["path_count"].sum(), np.int64), 0
        prefixes = np.zeros(longest + 1, np.int64)
        for some in in_slices(part, budget):
            at = _unite(some, bits, adds, prefixes, united, at)
        return united

    return np.concatenate(_on_threads(unite_part, stretches, budget))


def by_size(paths: Array, sizes: Array, longest: int) -> Array:
    """The paths' baskets, added up for each size."""
    baskets = np.zeros(longest + 1, np.int64)
    _add_by_size(paths, sizes, baskets)
    return baskets


@inlined
def node_at(stretch: Any, at: int) -> int:
    """The tree's own number for the item of one of a stretch's nodes."""
    if stretch.node_bytes == 2:
        return int(np.int64(array_at(stretch.nodes, stretch.node_count, np.uint16)[at]))
    return int(np.int64(array_at(stretch.nodes, stretch.node_count, np.uint32)[at]))


@inlined
def follow(stretch: Any, step: Any, at: int, path: Array) -> int:
    """Make `path`, in the window's numbers, the next one, whose nodes start at `at`.

    Returns where the nodes of the one after it start.
    """
    numbers = array_at(stretch.numbers, stretch.item_count, np.uint32)
    for fresh in range(step.fresh):
        path[step.shared + fresh] = numbers[node_at(stretch, at + fresh)]
    return int(at + step.fresh)


@kernel
def _copy_paths(stretches: Array, out: Array) -> None:
    at = 0
    for stretch in stretches:
        for word in array_at(stretch.paths, stretch.path_count, np.int64):
            out[at] = word
            at += 1


@kernel
def _add_by_size(paths: Array, sizes: Array, baskets: Array) -> None:
    for number in range(len(paths)):
        baskets[sizes[number]] += paths[number].baskets


@kernel
def _count(stretches: Array, pending: Array, counts: Array) -> int:
    """Go backwards, so that each node is counted once, and one that no basket uses is not read.

    `pending[n]` is the later baskets whose first n items are still to be counted.
    """
    baskets = 0
    for stretch in stretches:
        steps = array_at(stretch.paths, stretch.path_count, PATH)
        numbers = array_at(stretch.numbers, stretch.item_count, np.uint32)
        at, deepest = stretch.node_count, 0
        for number in range(len(steps) - 1, -1, -1):
            step = steps[number]
            at, shared, through = at - step.fresh, step.shared + 0, 0
            pending[shared + step.fresh] += step.baskets
            deepest = shared + step.fresh if step.baskets else deepest
            for depth in range(deepest, shared, -1):
                through, pending[depth] = through + pending[depth], 0
                counts[numbers[node_at(stretch, at + depth - shared - 1)]] += through
            pending[shared] += through
            baskets, deepest = baskets + step.baskets, min(deepest, shared)
    return baskets


@kernel
def _unite(
    stretches: Array, bits: Array, adds: bool, prefixes: Array, united: Array, number: int
) -> int:
    """`prefixes[n]` is the value of the path's first n items. Returns the next path's number."""
    for stretch in stretches:
        numbers, at = array_at(stretch.numbers, stretch.item_count, np.uint32), 0
        for step in array_at(stretch.paths, stretch.path_count, PATH):
            word = prefixes[step.shared]
            for fresh in range(step.fresh):
                own = bits[numbers[node_at(stretch, at + fresh)]]
                word = word + own if adds else word | own
                prefixes[step.shared + fresh + 1] = word
            united[number] = word
            at, number = at + step.fresh, number + 1
    return number
