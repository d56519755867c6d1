"""The open rules of one length: joining them into longer ones, and looking them up."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.jit.instructions import wrapping_add
from miner.panes.names import mixed

_JOINED_AT_A_TIME = 1 << 20

# The columns of a rule's figures. The best confidence is a fraction. A miss is a basket that holds
# the antecedent but not the consequent.
_BEST_COUNT, _BEST_OUT_OF, _MISSES = range(3)


class Level(NamedTuple):
    """The open rules of one length. A row is the consequent, then the antecedent, ascending."""

    rows: Array
    figures: Array  # the best confidence of the rule and all simpler ones, and its own misses
    slots: Array  # a hash table of row numbers plus one


def joined(rows: Array) -> Iterator[Array]:
    """Each sorted row, with the last item of each later row that differs only there. In slices."""
    ends = np.append(np.flatnonzero((rows[1:, :-1] != rows[:-1, :-1]).any(axis=1)) + 1, len(rows))
    later = ends.repeat(np.diff(ends, prepend=0)) - np.arange(len(rows)) - 1
    cuts = np.flatnonzero(np.diff(later.cumsum() // _JOINED_AT_A_TIME)) + 1
    for some in np.split(np.arange(len(rows)), cuts):
        firsts, before = some.repeat(later[some]), later[some].cumsum() - later[some]
        seconds = firsts + 1 + np.arange(len(firsts)) - before.repeat(later[some])
        yield np.column_stack((rows[firsts], rows[seconds, -1]))


def indexed(rows: Array, figures: Array) -> Level:
    level = Level(rows, figures, np.zeros(2 << len(rows).bit_length(), np.uint32))
    _enter(level)
    return level


def with_open_parts(rows: Array, level: Level) -> tuple[Array, Array]:
    """The numbers of the rows for which every rule with one item fewer is in the level.

    Also returns, for each, those simpler rules' best confidence and fewest misses.
    """
    chosen, simpler = np.empty(len(rows), np.int64), np.empty((len(rows), 3), np.int64)
    size = _look_up_parts(np.ascontiguousarray(rows), level, chosen, simpler)
    return chosen[:size], simpler[:size]


@inlined
def _key(row: Array) -> int:
    key = mixed(-1 - row[0])
    for item in row[1:]:
        key = wrapping_add(key, mixed(item + 1))
    return key


@kernel
def _enter(level: Level) -> None:
    for number in range(len(level.rows)):
        slot = _key(level.rows[number]) & (len(level.slots) - 1)
        while level.slots[slot]:
            slot = (slot + 1) & (len(level.slots) - 1)
        level.slots[slot] = number + 1


@inlined
def _find(level: Level, row: Array, key: int, left_out: int) -> int:
    """The number in the level of the row less its item at `left_out`, or -1."""
    slot = wrapping_add(key, -mixed(row[left_out] + 1)) & (len(level.slots) - 1)
    while level.slots[slot]:
        other, difference = level.rows[level.slots[slot] - 1], 0
        for place in range(len(other)):
            difference |= other[place] ^ row[place + (place >= left_out)]
        if not difference:
            break
        slot = (slot + 1) & (len(level.slots) - 1)
    return int(level.slots[slot] - 1)


@kernel
def _look_up_parts(rows: Array, level: Level, chosen: Array, simpler: Array) -> int:
    size = 0
    for number in range(len(rows)):
        row, best, part = rows[number], simpler[size], 0
        key, best[_BEST_COUNT], best[_BEST_OUT_OF], best[_MISSES] = _key(row), 0, 1, 2**62
        for left_out in range(1, len(row)):
            part = _find(level, row, key, left_out)
            if part < 0:
                break
            count, out_of, misses = level.figures[part]
            if count * best[_BEST_OUT_OF] > best[_BEST_COUNT] * out_of:
                best[_BEST_COUNT], best[_BEST_OUT_OF] = count, out_of
            best[_MISSES] = min(best[_MISSES], misses)
        chosen[size] = number
        size += part >= 0
    return size
