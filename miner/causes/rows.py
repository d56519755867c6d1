"""The baskets as rows of slots, one row for each path of the trees, and the passes over them."""

from dataclasses import dataclass

import numpy as np

from miner.budget import Budget
from miner.causes.terms import NO_SLOT, Terms
from miner.jit.compiling import Array, kernel
from miner.jit.instructions import array_at
from miner.jit.threads import even_ranges, side_by_side
from miner.jit.vectors import prefetch
from miner.panes.paths import PATH
from miner.search.paths import node_at
from miner.search.scope import Scope

# A row's side. Without both a target and recent panes, all rows are on the first two.
TARGET, OTHER, EARLIER_TARGET, EARLIER_OTHER = range(4)
SIDES = 4

_ROW = np.dtype([("start", "i8"), ("baskets", "u4"), ("length", "u2"), ("side", "u2")])
_NANOSECONDS_A_ROW = 30
_STRETCHES_BETWEEN_CHECKS = 64
_ROWS_AHEAD = 8


@dataclass(frozen=True)
class Rows:
    """Row n is `heads[n].baskets` equal baskets. A set of rows is a uint32 array of such n."""

    heads: Array
    slots: Array
    slot_count: int

    def holding(self, among: Array, low: int, high: int) -> Array:
        """Those of these rows that have a slot from `low` and below `high`."""
        found = np.empty(len(among), np.uint32)
        bounds = np.array([low, high - low], self.slots.dtype)
        return found[: _select(self.heads, self.slots, among, bounds, found)]

    def count(self, among: Array) -> Array:
        """These rows' baskets on each side, for each slot and, last, in all."""
        counts = np.zeros((SIDES, self.slot_count + 1), np.uint32)
        _count(self.heads, self.slots, among, counts)
        return counts.astype(np.int64)

    def count_each(self, parts: list[Array], budget: Budget) -> Array:
        """The `count` of each set of rows."""
        threads = budget.threads_for(sum(map(len, parts)) * _NANOSECONDS_A_ROW)

        def count_share(thread: int) -> Array:
            return np.array([self.count(np.array_split(part, threads)[thread]) for part in parts])

        counts: Array = np.sum(side_by_side(count_share, range(threads)), axis=0)
        return counts


def read_rows(scope: Scope, terms: Terms, sides: Array) -> Rows:
    """`sides` has the side of each path of the scope's forest."""
    stretches, longest = scope.forest.stretches, scope.forest.longest
    firsts = np.append(0, stretches["path_count"].cumsum())
    room = np.minimum(stretches["size"], stretches["path_count"] * longest) + 1
    starts = np.append(0, room.cumsum())
    heads = np.empty(firsts[-1], _ROW)
    slots = np.empty(starts[-1], np.uint16 if terms.slot_count < 1 << 16 else np.uint32)

    def read(part: tuple[int, int]) -> None:
        path = np.empty((2, longest + 1), np.int64)
        for first in range(*part, _STRETCHES_BETWEEN_CHECKS):
            scope.budget.check_time()
            some = stretches[first : min(first + _STRETCHES_BETWEEN_CHECKS, part[1])]
            _read(some, terms.slots, path, heads[firsts[first] :], slots, starts[first])

    threads = scope.budget.threads_for(len(heads) * _NANOSECONDS_A_ROW)
    side_by_side(read, even_ranges(len(stretches), threads))
    heads["side"] = sides
    return Rows(heads, slots, terms.slot_count)


def repeated_runs(rows: Rows, runs: list[tuple[int, int]]) -> Array:
    """For each run of slots, whether some row has two slots in it."""
    run_of = np.full(rows.slot_count, len(runs), np.uint32)
    for place, (low, high) in enumerate(runs):
        run_of[low:high] = place
    is_repeated = np.zeros(len(runs) + 1, bool)
    limit = max(high for _, high in runs)
    _find_repeats(rows.heads, rows.slots, run_of, limit, np.full(len(runs) + 1, -1), is_repeated)
    return is_repeated[:-1]


@kernel
def _read(
    stretches: Array, slot_of: Array, path: Array, heads: Array, slots: Array, end: int
) -> None:
    """`path` keeps the last path's slots, and how many of them lie before each of its places."""
    kept, kept_before, row = path[0], path[1], 0
    kept_before[0] = 0
    for stretch in stretches:
        numbers, at = array_at(stretch.numbers, stretch.item_count, np.uint32), 0
        for step in array_at(stretch.paths, stretch.path_count, PATH):
            length = kept_before[step.shared]
            for fresh in range(step.fresh):
                kept[length] = slot = slot_of[numbers[node_at(stretch, at + fresh)]]
                length += slot != NO_SLOT
                kept_before[step.shared + fresh + 1] = length
            length *= step.baskets > 0
            for place in range(length):
                slots[end + place] = kept[place]
            head = heads[row]
            head.start, head.baskets, head.length = end, step.baskets, length
            at, end, row = at + step.fresh, end + length, row + 1


@kernel
def _select(heads: Array, slots: Array, among: Array, bounds: Array, found: Array) -> int:
    """`bounds` has the first slot and the width. A lower slot wraps round to a high offset."""
    size, low, width = 0, bounds[0], bounds[1]
    for place in range(len(among)):
        prefetch(slots, heads[among[min(place + _ROWS_AHEAD, len(among) - 1)]].start)
        head, holds = heads[among[place]], False
        for at in range(head.start, head.start + head.length):
            holds |= slots.dtype.type(slots[at] - low) < width
        found[size] = among[place]
        size += holds
    return size


@kernel
def _count(heads: Array, slots: Array, among: Array, counts: Array) -> None:
    for place in range(len(among)):
        prefetch(slots, heads[among[min(place + _ROWS_AHEAD, len(among) - 1)]].start)
        head = heads[among[place]]
        of_side, baskets = counts[head.side], head.baskets
        for at in range(head.start, head.start + head.length):
            of_side[slots[at]] += baskets
        of_side[len(of_side) - 1] += baskets


@kernel
def _find_repeats(
    heads: Array, slots: Array, run_of: Array, limit: int, last_rows: Array, is_repeated: Array
) -> None:
    for row in range(len(heads)):
        for at in range(heads[row].start, heads[row].start + heads[row].length):
            if slots[at] < limit:
                run = run_of[slots[at]]
                is_repeated[run] |= last_rows[run] == row
                last_rows[run] = row
