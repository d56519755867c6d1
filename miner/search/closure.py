"""The closure check in a branch that was opened from tid-lists.

A pattern is not closed if some other item is in all its rows. Such a branch indexes only the items
numbered before its own. The unindexed items are too many to give vectors to, but a few of a
pattern's rows are nearly always enough to rule them all out.
"""

from miner.jit.compiling import Array, inlined
from miner.jit.instructions import highest_one
from miner.jit.vectors import BLOCK_WORDS, LANES, lanes_below, lanes_equal
from miner.search.indexes import HEAD, copy_row
from miner.search.state import Record, Root, Walker

_FEW_ROWS = 8
_LONG_ROW = 40


@inlined
def are_long(root: Root, walker: Walker, tids: Array) -> bool:
    """Whether these rows are so long that indexing every item after all is quicker."""
    if len(walker.frames) < _LONG_ROW:
        return False
    total = 0
    for sample in range(_FEW_ROWS):
        row = tids[len(tids) * (2 * sample + 1) // (2 * _FEW_ROWS)]
        total += copy_row(root.rows, row + 1, 0, HEAD, walker.suspects, 0)
    return total > _FEW_ROWS * _LONG_ROW


@inlined
def count_own_unindexed(root: Root, walker: Walker, frame: Record, row: int) -> None:
    """Count the unindexed items that are in the frame's own pattern, given one of its rows."""
    frame.own_unindexed = 0
    if frame.length > 1:
        pattern = walker.patterns[frame.pattern :][: frame.length]
        listed = copy_row(root.rows, row + 1, frame.first_unindexed, HEAD, walker.suspects, 0)
        for item in walker.suspects[:listed]:
            frame.own_unindexed += holds(pattern, root.items[item].name)


@inlined
def rows_share_unindexed_item(root: Root, walker: Walker, frame: Record, tids: Array) -> bool:
    """Whether an unindexed item that the frame's pattern lacks is in all these rows."""
    left = copy_row(root.rows, tids[0] + 1, frame.first_unindexed, HEAD, walker.suspects, 0)
    for index in range(1, len(tids)):
        if left == frame.own_unindexed:
            break
        walker.progress[0].effort += 8 + 2 * left
        left = _keep_those_in(root.rows, tids[index] + 1, walker.suspects, left)
    return bool(left > frame.own_unindexed)


@inlined
def vector_shares_unindexed_item(root: Root, walker: Walker, frame: Record, chosen: Record) -> bool:
    """As `rows_share_unindexed_item`, for the rows in one candidate's vector.

    It tries a few rows, then all. The last come first: in a tree's order, they lack the commonest
    items, so they are short.
    """
    tids = walker.gathered  # free between branches, and as long as all the rows together
    for wanted in (min(_FEW_ROWS, chosen.count), chosen.count + 0):
        listed, word, bits = 0, frame.blocks * BLOCK_WORDS, 0
        while listed < wanted:
            while not bits:
                word -= 1
                bits = walker.words[chosen.at + word]
            tids[listed] = walker.tids[frame.bit_rows + 64 * word + highest_one(bits)]
            listed, bits = listed + 1, bits ^ 1 << highest_one(bits)
        if not rows_share_unindexed_item(root, walker, frame, tids[:listed]):
            return False
    return True


@inlined
def _keep_those_in(rows: Array, at: int, suspects: Array, left: int) -> int:
    """Keep the suspects that the row at `at` holds. Returns how many."""
    last = at
    while lanes_below(rows, last, HEAD) == (1 << LANES) - 1:
        last += LANES
    items = lanes_below(rows, last, HEAD)
    in_row, kept = items & ~(items + 1), 0
    for suspect in suspects[:left]:
        found = lanes_equal(rows, last, suspect) & in_row
        for lane in range(at, last, LANES):
            found |= lanes_equal(rows, lane, suspect)
        suspects[kept] = suspect
        kept += found != 0
    return kept


@inlined
def holds(names: Array, name: int) -> bool:
    """Binary search."""
    low, high = 0, len(names) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if names[middle] < name else (low, middle)
    return bool(names[low] == name)
