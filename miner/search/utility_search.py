"""Lays out the walk for patterns of high utility, gives it room, and raises its threshold."""

from typing import NamedTuple

import numpy as np

from miner.budget import Budget
from miner.jit.compiling import Array, kernel
from miner.search.utility_walk import (
    CHILD,
    DONE,
    FOUND,
    LEVEL,
    LINK,
    MOST_TOTAL,
    NEEDS_ROOM,
    NEEDS_ROOM_FOR_FOUND,
    ROW,
    STATE,
    TALLY,
    Walk,
    advance,
    begin,
)

_MOST_ENTRIES = 2**31 - 2
_FIRST_ROOM = 1024


class Goal(NamedTuple):
    """Lengths don't count the included items."""

    threshold: int
    least: int
    shortest: int
    longest: int
    top_k: int | None
    error: int  # how far above the truth a utility may be, as amounts are rounded up


class Baskets(NamedTuple):
    """Rows as `inverted.rows_of` gives them, with each item's amount. A row may repeat an item."""

    rows: Array
    items: Array
    amounts: Array


def search(baskets: Baskets, is_included: Array, goal: Goal, budget: Budget) -> tuple[Array, Array]:
    """Patterns that include the answer, as `FOUND`, and their items end to end.

    Every row has the included items, and a pattern's items are its others, of which it has some.
    """
    walk, numbers = _laid_out(baskets, is_included, goal, budget)
    state, first_bytes = walk.state[0], sum(array.nbytes for array in walk)
    begin(walk)
    while (status := advance(walk)) != DONE:
        budget.check_time()
        _keep_best(walk, goal, budget)
        if status == NEEDS_ROOM:
            walk = _grown(walk, "rows", "items", "amounts", "links", "children")
        elif status == NEEDS_ROOM_FOR_FOUND:
            walk = _grown(walk, "found", "found_items")
        if len(walk.items) > _MOST_ENTRIES:
            raise budget.refusal(f"the search would hold more than {_MOST_ENTRIES:,} items")
        budget.check_memory(sum(array.nbytes for array in walk) - 2 * first_bytes)
    _keep_best(walk, goal, budget)
    return walk.found[: state["found"]], numbers[walk.found_items[: state["found_items"]]]


def _laid_out(
    baskets: Baskets, is_included: Array, goal: Goal, budget: Budget
) -> tuple[Walk, Array]:
    """The walk numbers items from 1, by the utility of their baskets. Also gives their numbers."""
    size, row_count = len(baskets.items) + len(baskets.rows), len(baskets.rows)
    if 3 * size > _MOST_ENTRIES:
        raise budget.refusal(f"the search would read more than {_MOST_ENTRIES // 3:,} items")
    bounds, entries = np.zeros((2, len(is_included)), np.int64)
    _survey(*baskets, bounds, entries)
    others = np.flatnonzero(~is_included & (bounds >= goal.threshold))
    numbers = np.append(0, others[np.argsort(bounds[others], kind="stable")])
    ranks = np.where(is_included, 0, -1)
    ranks[numbers[1:]] = np.arange(1, len(numbers))
    ends = np.append(entries[is_included].sum(), entries[numbers[1:]])
    ends = ends.cumsum() - ends
    longest = min(goal.longest, int(baskets.rows["length"].max(initial=0)))
    walk = Walk(
        state=np.zeros(1, STATE),
        levels=np.zeros(longest + 3, LEVEL),
        rows=np.empty(3 * row_count, ROW),
        items=np.empty(3 * size + 1, np.uint32),
        amounts=np.empty(3 * size + 1, np.int64),
        links=np.empty(3 * size + 1, LINK),
        children=np.empty(3 * len(numbers), CHILD),
        tallies=np.zeros(len(numbers), TALLY),
        seen=np.empty(len(numbers) + 1, np.uint32),
        slots=np.empty(4 * row_count + 2, np.int32),
        found=np.empty(len(numbers) + _FIRST_ROOM, FOUND),
        found_items=np.empty(4 * len(numbers) + _FIRST_ROOM, np.uint32),
    )
    _sort_rows(*baskets, ranks, ends, walk.links, walk.rows, walk.items, walk.amounts)
    walk.levels[1]["rows"], walk.levels[1]["entries"] = row_count, size
    walk.state[0] = (0, goal.threshold, goal.least, goal.shortest, longest, 0, 0, 1)
    return walk, numbers


def _keep_best(walk: Walk, goal: Goal, budget: Budget) -> None:
    """Raise the threshold to the kth utility so far, and forget the patterns below it."""
    state = walk.state[0]
    found = walk.found[: state["found"]]
    utilities = found["utility"]
    if goal.top_k is None:
        budget.check_answer(int(np.count_nonzero(utilities - goal.error >= goal.threshold)), 0)
    elif len(found) >= goal.top_k:
        kth = int(np.partition(utilities, -goal.top_k)[-goal.top_k])
        state["threshold"] = max(goal.threshold, kth - goal.error)
        is_kept = utilities >= state["threshold"]
        items = walk.found_items[: state["found_items"]][is_kept.repeat(found["length"])]
        found = found[is_kept]
        walk.found[: len(found)], walk.found_items[: len(items)] = found, items
        state["found"], state["found_items"] = len(found), len(items)
    state["enough"] = max(goal.top_k or _FIRST_ROOM, len(found) * 5 // 4 + 1)


def _grown(walk: Walk, *names: str) -> Walk:
    arrays = {}
    for name in names:
        old = getattr(walk, name)
        arrays[name] = np.empty(len(old) * 3 // 2 + _FIRST_ROOM, old.dtype)
        arrays[name][: len(old)] = old
    return walk._replace(**arrays)


@kernel
def _survey(rows: Array, items: Array, amounts: Array, bounds: Array, entries: Array) -> None:
    """For each item, add up the gains of its rows, and count its entries."""
    for row in rows:
        gain = 0
        for amount in amounts[row.start : row.start + row.length]:
            gain += max(0, amount)
        for item in items[row.start : row.start + row.length]:
            bounds[item] = min(bounds[item] + gain, MOST_TOTAL)  # repeats add it again
            entries[item] += 1


@kernel
def _sort_rows(
    rows: Array,
    items: Array,
    amounts: Array,
    ranks: Array,
    ends: Array,
    lists: Array,
    sorted_rows: Array,
    sorted_items: Array,
    sorted_amounts: Array,
) -> None:
    """List each rank's entries, and deal them back to their rows in order, adding up repeats."""
    for number in range(len(rows)):
        row, out = rows[number], sorted_rows[number]
        out.start, out.end = row.start + number, row.start + number + 1
        out.utility, out.baskets = 0, row.baskets
        sorted_items[out.start], sorted_amounts[out.start] = 0, 0
        for at in range(row.start, row.start + row.length):
            own = ranks[items[at]]
            if own >= 0:
                lists[ends[own]].row, lists[ends[own]].rest = number, amounts[at]
                ends[own] += 1
    start = 0
    for rank in range(len(ends)):
        for entry in lists[start : ends[rank]]:
            out = sorted_rows[entry.row]
            if sorted_items[out.end - 1] == rank:
                sorted_amounts[out.end - 1] += entry.rest
            else:
                sorted_items[out.end], sorted_amounts[out.end] = rank, entry.rest
                out.end += 1
        start = ends[rank]
