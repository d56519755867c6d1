"""A depth-first search for patterns of high utility, which can pause and go on.

Each level holds the baskets of one pattern, cut down to the items that can still extend it, with
equal baskets merged. The bounds are EFIM's local and subtree utilities (Zida et al., 2015), applied
again while they keep dropping items. Negative amounts never add to a bound, and neither does a
basket that would lose money.
"""

from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.jit.instructions import wrapping_add
from miner.panes.names import mixed
from miner.search.state import Record


def _record(*fields: str) -> np.dtype[np.void]:
    return np.dtype([(field, "i8") for field in fields], align=True)


# `utility` is that of the level's pattern, in the `baskets` that the row stands for.
ROW = _record("start", "end", "utility", "baskets")
# For each entry: its row; the next entry with its item, or -1; and the most that the rest can add.
LINK = np.dtype([("row", "i4"), ("next", "i4"), ("rest", "i8")], align=True)
# A level's rows, entries and children lie after those of the level above, and end here.
LEVEL = _record("rows", "entries", "children", "distinct", "item")
CHILD = _record("item", "first_entry", "bound")
TALLY = _record("bound", "count", "utility", "first_entry")
FOUND = _record("utility", "count", "length")
STATE = _record(
    *("depth", "threshold", "least", "shortest", "longest"),
    *("found", "found_items", "enough"),  # the walk pauses when it has found enough
)

DONE, PAUSED, NEEDS_ROOM, NEEDS_ROOM_FOR_FOUND = range(4)
MOST_TOTAL = 2**59  # of all the amounts' magnitudes
_FEW_SLOTS = 8  # so that this many times an amount fits
_STEPS_BETWEEN_PAUSES = 5_000_000


class Walk(NamedTuple):
    """An entry is an item of a row. A row's items ascend, and are extended only by later ones."""

    state: Array
    levels: Array
    rows: Array
    items: Array
    amounts: Array
    links: Array
    children: Array
    tallies: Array  # for each item; all zeros between steps
    seen: Array  # the items with a tally
    slots: Array  # a hash table of rows
    found: Array
    found_items: Array


@kernel
def begin(walk: Walk) -> None:
    """Level 1 has the rows, each starting with item 0, which stands for the included items."""
    level = walk.levels[1]
    _link(walk, 0, level.rows, walk.state[0].longest + 1)
    child = walk.children[0]
    child.item, child.first_entry, child.bound = 0, walk.tallies[0].first_entry - 1, MOST_TOTAL
    level.children, level.distinct, walk.state[0].depth = level.rows > 0, len(walk.tallies), 1
    for tally in walk.tallies:
        _clear(tally)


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
            steps += _extend(walk, child.first_entry)
    return DONE


@inlined
def _extend(walk: Walk, first_entry: int) -> int:
    """Report the extensions of a child, and descend to it if any can go on. Returns the steps."""
    state = walk.state[0]
    distinct, steps = _tally(walk, first_entry)
    for item in walk.seen[:distinct]:
        _report(walk, item)
    distinct, _ = _drop_hopeless(walk, distinct)
    slots = state.longest - state.depth + 1  # for more items, in the child's pattern
    if distinct > 1 and slots > 1 and state.depth + distinct > state.shortest:
        above, level = walk.levels[state.depth], walk.levels[state.depth + 1]
        _project(walk, first_entry, above, level)
        dropped = distinct
        while distinct > 1 and 8 * dropped > distinct:
            _bound_again(walk, above.rows, level.rows, distinct, slots)
            distinct, dropped = _drop_hopeless(walk, distinct)
            _compact(walk, above, level)
        if distinct > 1:
            _merge_equal_rows(walk, above, level)
            _list_children(walk, above, level, distinct, slots)
            state.depth += 1
    for item in walk.seen[:distinct]:
        _clear(walk.tallies[item])
    return steps


@inlined
def _tally(walk: Walk, entry: int) -> tuple[int, int]:
    """Tally the items that follow a child's entries. Returns how many, and the steps taken."""
    distinct, steps = 0, 0
    while entry >= 0:
        link = walk.links[entry]
        row = walk.rows[link.row]
        utility, baskets = row.utility + walk.amounts[entry], row.baskets
        most = utility + link.rest
        for at in range(entry + 1, row.end):
            item, amount = walk.items[at], walk.amounts[at]
            tally = walk.tallies[item]
            walk.seen[distinct] = item
            distinct += tally.count == 0
            tally.bound += max(0, most + min(0, amount))
            tally.count += baskets
            tally.utility += utility + amount
        entry, steps = link.next + 0, steps + row.end - entry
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
def _project(walk: Walk, entry: int, above: Record, level: Record) -> None:
    level.rows, level.entries = above.rows, above.entries
    while entry >= 0:
        row = walk.rows[walk.links[entry].row]
        _append(walk, level, entry + 1, row.end, row.utility + walk.amounts[entry], row.baskets)
        entry = walk.links[entry].next + 0


@inlined
def _compact(walk: Walk, above: Record, level: Record) -> None:
    rows = walk.rows[above.rows : level.rows]
    level.rows, level.entries = above.rows, above.entries
    for row in rows:
        _append(walk, level, row.start, row.end, row.utility, row.baskets)


@inlined
def _append(walk: Walk, level: Record, start: int, end: int, utility: int, baskets: int) -> None:
    """Add a row of those of these entries that have a tally, if any do."""
    size = level.entries
    for at in range(start, end):
        item = walk.items[at]
        walk.items[size], walk.amounts[size] = item, walk.amounts[at]
        size += walk.tallies[item].count > 0
    if size > level.entries:
        row = walk.rows[level.rows]
        row.start, row.end, row.utility, row.baskets = level.entries, size, utility, baskets
        level.rows, level.entries = level.rows + 1, size


@inlined
def _bound_again(walk: Walk, first_row: int, end_row: int, distinct: int, slots: int) -> None:
    for item in walk.seen[:distinct]:
        walk.tallies[item].bound = 0
    for row in walk.rows[first_row:end_row]:
        gain, largest = 0, 0
        for at in range(row.start, row.end):
            gain, largest = gain + max(0, walk.amounts[at]), max(largest, walk.amounts[at])
        most = row.utility + _capped(gain, largest, slots)
        for at in range(row.start, row.end):
            walk.tallies[walk.items[at]].bound += max(0, most + min(0, walk.amounts[at]))


@inlined
def _merge_equal_rows(walk: Walk, above: Record, level: Record) -> None:
    mask = 1
    while mask < 2 * (level.rows - above.rows):
        mask = 2 * mask + 1
    walk.slots[: mask + 1] = -1
    kept = above.rows
    for row in walk.rows[above.rows : level.rows]:
        key = 0
        for item in walk.items[row.start : row.end]:
            key = wrapping_add(key, mixed(item + 1))
        slot = key & mask
        while walk.slots[slot] >= 0 and not _are_equal(walk, row, walk.rows[walk.slots[slot]]):
            slot = (slot + 1) & mask
        if walk.slots[slot] < 0:
            walk.rows[kept], walk.slots[slot] = row, kept
            kept += 1
            continue
        first = walk.rows[walk.slots[slot]]
        first.utility += row.utility
        first.baskets += row.baskets
        for offset in range(row.end - row.start):
            walk.amounts[first.start + offset] += walk.amounts[row.start + offset]
    level.rows = kept


@inlined
def _are_equal(walk: Walk, row: Record, other: Record) -> bool:
    offset, length = 0, row.end - row.start
    if length != other.end - other.start:
        return False
    while offset < length and walk.items[row.start + offset] == walk.items[other.start + offset]:
        offset += 1
    return bool(offset == length)


@inlined
def _list_children(walk: Walk, above: Record, level: Record, distinct: int, slots: int) -> None:
    """The last child is taken first: it has the fewest extensions, and raises the threshold."""
    for item in walk.seen[:distinct]:
        walk.tallies[item].bound = 0
    _link(walk, above.rows, level.rows, slots)
    level.children, level.distinct = above.children, distinct
    for item in walk.seen[:distinct]:
        tally = walk.tallies[item]
        if tally.first_entry and tally.bound >= walk.state[0].threshold:
            child = walk.children[level.children]
            child.item, child.first_entry, child.bound = item, tally.first_entry - 1, tally.bound
            level.children += 1
    _sort_by_item(walk.children[above.children : level.children])


@inlined
def _link(walk: Walk, first_row: int, end_row: int, slots: int) -> None:
    """Chain each item's entries, but for those that end a row, and bound what extends them.

    A tally's `first_entry` is kept plus one.
    """
    for number in range(first_row, end_row):
        row = walk.rows[number]
        gain = largest = max(0, walk.amounts[row.end - 1])
        for at in range(row.end - 2, row.start - 1, -1):
            tally, link, amount = walk.tallies[walk.items[at]], walk.links[at], walk.amounts[at]
            link.row, link.next = number, tally.first_entry - 1
            link.rest, tally.first_entry = _capped(gain, largest, slots - 1), at + 1
            tally.bound += max(0, row.utility + amount + link.rest)
            gain, largest = gain + max(0, amount), max(largest, amount)


@inlined
def _sort_by_item(children: Array) -> None:
    """Shell's sort."""
    gap = len(children)
    while gap > 1:
        gap = gap // 3 + 1
        for place in range(gap, len(children)):
            at = place
            while at >= gap and children[at - gap].item > children[at].item:
                a, b = children[at - gap], children[at]
                a.item, b.item, a.bound, b.bound = b.item, a.item, b.bound, a.bound
                a.first_entry, b.first_entry = b.first_entry, a.first_entry
                at -= gap


@inlined
def _capped(gain: int, largest: int, slots: int) -> int:
    """The most that `slots` items can add, of some that add `gain` together."""
    return min(gain, largest * slots) if slots <= _FEW_SLOTS else gain


@inlined
def _clear(tally: Record) -> None:
    tally.bound = tally.count = tally.utility = tally.first_entry = 0
