"""Lays out the walk for patterns of high utility, gives it room, and raises its threshold."""

from typing import NamedTuple

import numpy as np

from miner.budget import Budget
from miner.jit.compiling import Array, kernel
from miner.search.utility_state import (
    CHILD,
    FOUND,
    LEVEL,
    MOST_TOTAL,
    OCCURRENCE,
    ROW,
    STATE,
    SUFFIX,
    TALLY,
    Walk,
    capped,
)
from miner.search.utility_walk import DONE, NEEDS_ROOM, NEEDS_ROOM_FOR_FOUND, advance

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


class PricedRows(NamedTuple):
    """Rows as `inverted.rows_of` gives them, with each item's amount. A row may repeat an item."""

    rows: Array
    items: Array
    amounts: Array


def search(
    baskets: PricedRows, is_included: Array, goal: Goal, budget: Budget
) -> tuple[Array, Array]:
    """Patterns that include the answer, as `FOUND`, and their items end to end.

    Every row has the included items, and a pattern's items are its others, of which it has some.
    """
    walk = _laid_out(baskets, is_included, goal, budget)
    state, first_bytes = walk.state[0], sum(array.nbytes for array in walk)
    while (status := advance(walk)) != DONE:
        budget.check_time()
        _keep_best(walk, goal, budget)
        if status == NEEDS_ROOM:
            walk = _grown(walk, "rows", "items", "amounts", "occurrences", "children")
        elif status == NEEDS_ROOM_FOR_FOUND:
            walk = _grown(walk, "found", "found_items")
        if len(walk.items) > _MOST_ENTRIES:
            raise budget.refusal(f"the search would hold more than {_MOST_ENTRIES:,} items")
        budget.check_memory(sum(array.nbytes for array in walk) - 2 * first_bytes)
    _keep_best(walk, goal, budget)
    return walk.found[: state["found"]], walk.found_items[: state["found_items"]]


def _laid_out(baskets: PricedRows, is_included: Array, goal: Goal, budget: Budget) -> Walk:
    size, row_count = len(baskets.items) + len(baskets.rows), len(baskets.rows)
    if 3 * size > _MOST_ENTRIES:
        raise budget.refusal(f"the search would read more than {_MOST_ENTRIES // 3:,} items")
    distinct = len(is_included)
    longest = min(goal.longest, int(baskets.rows["length"].max(initial=0)))
    walk = Walk(
        state=np.zeros(1, STATE),
        levels=np.zeros(longest + 3, LEVEL),
        rows=np.empty(3 * row_count, ROW),
        items=np.empty(3 * size + 1, np.uint32),
        amounts=np.empty(3 * size + 1, np.int64),
        occurrences=np.empty(3 * size + 1, OCCURRENCE),
        children=np.empty(3 * distinct + 1, CHILD),
        tallies=np.zeros(distinct, TALLY),
        seen=np.empty(distinct + 1, np.uint32),
        slots=np.empty(4 * row_count + 2, np.int32),
        suffixes=np.empty(row_count, SUFFIX),
        found=np.empty(distinct + _FIRST_ROOM, FOUND),
        found_items=np.empty(4 * distinct + _FIRST_ROOM, np.uint32),
    )
    walk.state[0] = (1, goal.threshold, goal.least, goal.shortest, longest, 0, 0, 1)
    _begin(baskets, is_included, np.zeros(distinct, np.int64), walk)
    return walk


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
def _begin(baskets: PricedRows, is_included: Array, places: Array, walk: Walk) -> None:
    """Write the first level, adding up each row's repeats.

    A row starts with an entry for all the included items, and that is the level's one child.
    """
    size = 0
    for number in range(len(baskets.rows)):
        source, row = baskets.rows[number], walk.rows[number]
        start, size, gain, largest = size, size + 1, 0, 0
        walk.amounts[start] = 0
        for at in range(source.start, source.start + source.length):
            item = baskets.items[at]
            if is_included[item]:
                walk.amounts[start] += baskets.amounts[at]
            elif places[item] > start:
                walk.amounts[places[item]] += baskets.amounts[at]
            else:
                walk.items[size], walk.amounts[size], places[item] = item, baskets.amounts[at], size
                size += 1
        for amount in walk.amounts[start + 1 : size]:
            gain, largest = gain + max(0, amount), max(largest, amount)
        row.start, row.end, row.utility, row.baskets = start, size, 0, source.baskets
        occurrence = walk.occurrences[number]
        occurrence.row, occurrence.entry = number, start
        occurrence.rest = capped(gain, largest, walk.state[0].longest)
    level, child = walk.levels[1], walk.children[0]
    level.rows, level.entries = len(baskets.rows), size
    level.children, level.distinct = 1, len(is_included)
    child.first, child.end, child.bound = 0, level.rows, MOST_TOTAL
