"""The arrays of the walk for patterns of high utility."""

from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, inlined

MOST_TOTAL = 2**59  # of the magnitudes of all amounts
_FEW_SLOTS = 8  # the sum of this many amounts can't overflow


def _record(*fields: str) -> np.dtype[np.void]:
    return np.dtype([(field, "i8") for field in fields], align=True)


# `utility` is that of the level's pattern, in the `baskets` that the row stands for.
ROW = _record("start", "end", "utility", "baskets")
# Where an item is, and the most that the entries after it can add.
OCCURRENCE = np.dtype([("row", "i4"), ("entry", "i4"), ("rest", "i8")], align=True)
# A level's rows, entries and children lie after those of the level above, and end here. Its
# occurrences lie as its entries do. `item` is that of the child that is being searched.
LEVEL = _record("rows", "entries", "children", "distinct", "item")
# An item that extends a level's pattern, its occurrences, and a bound on its own extensions.
CHILD = _record("item", "first", "end", "bound")
TALLY = _record("bound", "count", "utility", "entries")
SUFFIX = _record("start", "gain", "largest")
FOUND = _record("utility", "count", "length")
STATE = _record(
    *("depth", "threshold", "least", "shortest", "longest"),
    *("found", "found_items", "enough"),  # the walk pauses when it has found enough
)


class Walk(NamedTuple):
    """An entry is an item of a row, with its amount. Only the entries after it extend it."""

    state: Array
    levels: Array
    rows: Array
    items: Array
    amounts: Array
    occurrences: Array
    children: Array
    tallies: Array  # for each item; all zeros between steps
    seen: Array  # the items with a tally
    slots: Array  # a hash table of a level's rows
    suffixes: Array  # for each row of a level, while it is sorted
    found: Array
    found_items: Array


@inlined
def capped(gain: int, largest: int, slots: int) -> int:
    """The most that `slots` items can add, of some that add `gain` together."""
    return min(gain, largest * slots) if slots <= _FEW_SLOTS else gain
