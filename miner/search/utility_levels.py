"""Builds a level of the walk for patterns of high utility, from a child of the level above."""

from miner.jit.compiling import Array, inlined
from miner.jit.instructions import wrapping_add
from miner.panes.names import mixed
from miner.search.state import Record
from miner.search.utility_state import Walk, capped


@inlined
def project(walk: Walk, child: Record, above: Record, level: Record) -> None:
    """Copy what follows the child in each of its rows."""
    level.rows, level.entries = above.rows, above.entries
    for occurrence in walk.occurrences[child.first : child.end]:
        row, entry = walk.rows[occurrence.row], occurrence.entry
        _append(walk, level, entry + 1, row.end, row.utility + walk.amounts[entry], row.baskets)


@inlined
def compact(walk: Walk, above: Record, level: Record) -> None:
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
def bound_again(walk: Walk, first_row: int, end_row: int, distinct: int, slots: int) -> None:
    for item in walk.seen[:distinct]:
        walk.tallies[item].bound = walk.tallies[item].entries = 0
    for row in walk.rows[first_row:end_row]:
        gain, largest = 0, 0
        for at in range(row.start, row.end):
            gain, largest = gain + max(0, walk.amounts[at]), max(largest, walk.amounts[at])
        most = row.utility + capped(gain, largest, slots)
        for at in range(row.start, row.end):
            tally = walk.tallies[walk.items[at]]
            tally.bound += max(0, most + min(0, walk.amounts[at]))
            tally.entries += 1


@inlined
def merge_equal_rows(walk: Walk, above: Record, level: Record) -> None:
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
            walk.tallies[walk.items[row.start + offset]].entries -= 1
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
def list_children(walk: Walk, above: Record, level: Record, distinct: int, slots: int) -> None:
    """Sort each row's entries by their items' bounds, and list the children worth a search.

    Listing each item's occurrences, and then dealing them back to their rows, does the sorting.
    The child with the fewest extensions is searched first, which raises the threshold cheaply. But
    a single row is best taken whole, so there the one with the most goes first.
    """
    items, at = walk.seen[:distinct], above.entries
    _sort(items, walk.tallies)
    for item in items:
        at, walk.tallies[item].entries = at + walk.tallies[item].entries, at
    for number in range(above.rows, level.rows):
        row, suffix = walk.rows[number], walk.suffixes[number - above.rows]
        suffix.start, suffix.gain, suffix.largest = row.end, 0, 0
        for entry in range(row.start, row.end):
            tally = walk.tallies[walk.items[entry]]
            occurrence = walk.occurrences[tally.entries]
            occurrence.row, occurrence.rest = number, walk.amounts[entry]
            tally.entries += 1
    level.children, level.distinct = above.children, distinct
    for place in range(distinct - 1, -1, -1):
        child = walk.children[level.children]
        child.item, child.end = items[place], walk.tallies[items[place]].entries
        child.first = walk.tallies[items[place - 1]].entries if place else above.entries
        _deal(walk, child, above.rows, slots)
        level.children += child.bound >= walk.state[0].threshold and child.end > child.first
    if level.rows - above.rows > 1:
        _reverse(walk.children[above.children : level.children])


@inlined
def _deal(walk: Walk, child: Record, first_row: int, slots: int) -> None:
    """Put an item before those already dealt. Occurrences that end a row are dropped."""
    bound, kept = 0, child.first
    for occurrence in walk.occurrences[child.first : child.end]:
        number, amount = occurrence.row, occurrence.rest
        row, suffix = walk.rows[number], walk.suffixes[number - first_row]
        entry, rest = suffix.start - 1, capped(suffix.gain, suffix.largest, slots - 1)
        walk.items[entry], walk.amounts[entry] = child.item, amount
        suffix.start, suffix.gain = entry, suffix.gain + max(0, amount)
        suffix.largest = max(suffix.largest, amount)
        out, is_followed = walk.occurrences[kept], entry + 1 < row.end
        out.row, out.entry, out.rest = number, entry, rest
        bound += max(0, row.utility + amount + rest) * is_followed
        kept += is_followed
    child.bound, child.end = bound, kept


@inlined
def _sort(items: Array, tallies: Array) -> None:
    """By ascending bound, then descending utility. It is Shell's sort."""
    gap = len(items)
    while gap > 1:
        gap = gap // 3 + 1
        for place in range(gap, len(items)):
            at, item = place, items[place]
            while at >= gap and _precedes(tallies[item], tallies[items[at - gap]]):
                items[at] = items[at - gap]
                at -= gap
            items[at] = item


@inlined
def _precedes(a: Record, b: Record) -> bool:
    return bool(a.bound < b.bound or (a.bound == b.bound and a.utility > b.utility))


@inlined
def _reverse(children: Array) -> None:
    for place in range(len(children) // 2):
        a, b = children[place], children[len(children) - 1 - place]
        a.item, a.first, a.end, b.item, b.first, b.end = (
            b.item,
            b.first,
            b.end,
            a.item,
            a.first,
            a.end,
        )
        a.bound, b.bound = b.bound, a.bound
