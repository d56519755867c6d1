"""The test for closed patterns in a branch that was opened from rows.

Such a branch indexes only the items numbered before its own. The others are its outsiders: too
many to give vectors to, but a few of a pattern's rows are nearly always enough to rule them out.
"""

from miner.machine.compiling import Array, inlined
from miner.machine.instructions import trailing_zeros
from miner.machine.vectors import BLOCK_WORDS, LANES, lanes_below, lanes_equal
from miner.search.rows import HEAD, copy_row
from miner.search.state import Record, Root, Walker


@inlined
def rows_share_outsider(root: Root, walker: Walker, frame: Record, holders: Array) -> bool:
    """Whether an outsider is in all these rows. It also counts the frame's own such items."""
    suspects = walker.suspects
    left = copy_row(root.rows, holders[0] + 1, frame.outsiders, HEAD, suspects, 0)
    frame.own_outsiders = 0
    if frame.length > 1:
        pattern = walker.patterns[frame.pattern :][: frame.length]
        for item in suspects[:left]:
            frame.own_outsiders += holds(pattern, root.items[item].name)
    for index in range(len(holders) - 1, 0, -1):
        if left == frame.own_outsiders:
            break
        left = _keep_those_in(root.rows, holders[index] + 1, suspects, left)
    return bool(left > frame.own_outsiders)


@inlined
def vector_shares_outsider(root: Root, walker: Walker, frame: Record, vector: int) -> bool:
    """Whether an outsider is in all the rows that this vector of the frame has a bit for."""
    suspects, left = walker.suspects, -1
    for word in range(frame.blocks * BLOCK_WORDS):
        bits = walker.words[vector + word]
        while bits:
            row = walker.holders[frame.bit_rows + 64 * word + trailing_zeros(bits)]
            if left < 0:
                left = copy_row(root.rows, row + 1, frame.outsiders, HEAD, suspects, 0)
            else:
                left = _keep_those_in(root.rows, row + 1, suspects, left)
            if left == frame.own_outsiders:
                return False
            bits ^= 1 << trailing_zeros(bits)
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
