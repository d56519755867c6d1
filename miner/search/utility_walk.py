"""A depth-first search for patterns of high utility, which can pause and go on.

Each level holds the baskets of one pattern, cut down to the items that can still extend it, with
equal baskets merged. The bounds are EFIM's local and subtree utilities (Zida et al., 2015), applied
again while they keep dropping items. Negative amounts never add to a bound, and neither does a
basket that would lose money.
"""

from miner.jit.compiling import inlined, kernel
from miner.search.state import Record
from miner.search.utility_levels import (
    bound_again,
    compact,
    list_children,
    merge_equal_rows,
    project,
)
from miner.search.utility_state import Walk

DONE, PAUSED, NEEDS_ROOM, NEEDS_ROOM_FOR_FOUND = range(4)
_STEPS_BETWEEN_PAUSES = 5_000_000


@kernel
def advance(walk: Walk) -> int:
    """Level n + 2 is that of a pattern with n items besides the included ones."""
    state, steps = walk.state[0], 0
    while state.depth:
        above, level = walk.levels[state.depth - 1], walk.levels[state.depth]
        if level.children == above.children:
            state.depth -= 1
            continue
        if steps > _STEPS_BETWEEN_PAUSES or state.found >= state.enough:
            return PAUSED
        if (
            2 * level.entries - above.entries >= len(walk.items)
            or 2 * level.rows - above.rows > len(walk.rows)
            or level.children + level.distinct > len(walk.children)
        ):
            return NEEDS_ROOM
        if state.found + level.distinct > len(walk.found) or (
            state.found_items + level.distinct * state.depth > len(walk.found_items)
        ):
            return NEEDS_ROOM_FOR_FOUND
        level.children -= 1
        child = walk.children[level.children]
        if child.bound >= state.threshold:
            level.item = child.item
            steps += _extend(walk, child)
    return DONE


@inlined
def _extend(walk: Walk, child: Record) -> int:
    """Report the extensions of a child, and descend to it if any can go on. Returns the steps."""
    state = walk.state[0]
    distinct, steps = _tally(walk, child)
    for item in walk.seen[:distinct]:
        _report(walk, item)
    distinct, _ = _drop_hopeless(walk, distinct)
    slots = state.longest - state.depth + 1  # for more items, in the child's pattern
    if distinct > 1 and slots > 1 and state.depth + distinct > state.shortest:
        above, level = walk.levels[state.depth], walk.levels[state.depth + 1]
        project(walk, child, above, level)
        dropped = distinct
        while distinct > 1 and 8 * dropped > distinct:
            bound_again(walk, above.rows, level.rows, distinct, slots)
            distinct, dropped = _drop_hopeless(walk, distinct)
            if dropped:
                compact(walk, above, level)
        if distinct > 1:
            merge_equal_rows(walk, above, level)
            list_children(walk, above, level, distinct, slots)
            state.depth += 1
    for item in walk.seen[:distinct]:
        _clear(walk.tallies[item])
    return steps


@inlined
def _tally(walk: Walk, child: Record) -> tuple[int, int]:
    """Tally the items that follow a child's entries. Returns how many, and the steps taken."""
    distinct, steps = 0, 0
    for occurrence in walk.occurrences[child.first : child.end]:
        row, entry = walk.rows[occurrence.row], occurrence.entry
        utility, baskets = row.utility + walk.amounts[entry], row.baskets
        most = utility + occurrence.rest
        for at in range(entry + 1, row.end):
            item, amount = walk.items[at], walk.amounts[at]
            tally = walk.tallies[item]
            walk.seen[distinct] = item
            distinct += tally.count == 0
            tally.bound += max(0, most + min(0, amount))
            tally.count += baskets
            tally.utility += utility + amount
        steps += row.end - entry
    return distinct, steps


@inlined
def _report(walk: Walk, item: int) -> None:
    state, tally = walk.state[0], walk.tallies[item]
    length = state.depth
    if tally.utility >= state.threshold and tally.count >= state.least and length >= state.shortest:
        found = walk.found[state.found]
        found.utility, found.count, found.length = tally.utility, tally.count, length
        for place in range(length - 1):
            walk.found_items[state.found_items + place] = walk.levels[place + 2].item
        walk.found_items[state.found_items + length - 1] = item
        state.found, state.found_items = state.found + 1, state.found_items + length


@inlined
def _drop_hopeless(walk: Walk, distinct: int) -> tuple[int, int]:
    """Clear the tallies of the items that no answer below here has. Returns kept and dropped."""
    state, kept = walk.state[0], 0
    for item in walk.seen[:distinct]:
        tally = walk.tallies[item]
        if tally.bound >= state.threshold and tally.count >= state.least:
            walk.seen[kept] = item
            kept += 1
        else:
            _clear(tally)
    return kept, distinct - kept


@inlined
def _clear(tally: Record) -> None:
    tally.bound = tally.count = tally.utility = tally.entries = 0
