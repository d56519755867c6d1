"""The data of a walk, and the small steps that change it.

A frame is a pattern on the stack. Its candidates are the items that may extend it. The branch of
one candidate may add only the candidates before it, so that each pattern is met once. Those
after it are excluded there: they matter only to tell whether a pattern is closed or maximal.
"""

from typing import Any, NamedTuple

import numpy as np

from miner.jit.compiling import Array, inlined
from miner.jit.vectors import insert_item

Record = Any  # one element of an array of the types below

# The order of candidates. By count, each frame sorts its own, commonest first; by weight or by
# name, they keep the order of their numbers, and the last is visited first.
BY_COUNT, BY_WEIGHT, BY_NAME = range(3)

# What came of opening a branch.
OPENED, NOT_CLOSED, NO_ROOM = range(3)


def _record(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


GOAL = _record(
    floor="f8",  # the least score worth reporting; it may rise during the walk
    pause_after="i8",  # the effort after which a walker reports back
    least="i8",  # the least count
    shortest="i8",
    longest="i8",
    scan_limit="i8",  # how many candidates a bound may read
    order="i8",
    is_weighted="?",
    is_by_heaviest="?",  # a pattern weighs what its heaviest item does, not its items' mean
    is_closed="?",  # maximal patterns are closed too
    is_maximal="?",
)
ITEM = _record(weight="f8", name="i8")  # `name` is its place in code point order
CANDIDATE = _record(
    item="u4",
    count="i4",  # of the frame's pattern with this item
    at="i8",  # where its vector or its tid-list starts
)
FRAME = _record(
    count="i8",
    weight="f8",  # the sum over its items, or their greatest if the goal is by the heaviest
    length="i8",
    pattern="i8",  # where its names start in `patterns`, ascending
    first="i8",  # its candidates are first..stop, and its own excluded items are stop..end
    stop="i8",
    end="i8",
    current="i8",  # the candidate whose branch is open
    next="i8",
    step="i8",  # from one candidate to the next that this walker visits
    blocks="i8",  # in each candidate's vector; 0 if they have tid-lists instead
    words_end="i8",
    tids_end="i8",
    first_unindexed="i8",  # the first item that its branch has no index of, or 0: see `closure`
    own_unindexed="i8",  # how many unindexed items are in its pattern
    bit_rows="i8",  # where `tids` lists the row of each bit of its vectors
    inherited="i8",  # how many more excluded items it has, in the frames below
)
FOUND = _record(length="u4", count="u4", score="f8")
PROGRESS = _record(
    depth="i8",
    effort="i8",  # roughly, nanoseconds
    found="i8",
    found_items="i8",
    candidates="i8",  # this and the rest: the size that the array of that name must grow to
    patterns="i8",
    words="i8",
    tids="i8",
)


class Root(NamedTuple):
    """What the walkers share. `words` (bit vectors) or `tids` index the frame at depth 0."""

    goal: Array
    items: Array
    rows: Array
    words: Array
    tids: Array


class Walker(NamedTuple):
    """One thread's stacks, scratch and output. A walk can be paused, grown, copied and resumed."""

    progress: Array
    frames: Array
    candidates: Array
    patterns: Array
    words: Array
    tids: Array
    gathered: Array
    counts: Array  # all zero between branches
    masks: Array
    suspects: Array
    found: Array
    found_items: Array


@inlined
def absorb(root: Root, walker: Walker, frame: Record, item: int) -> None:
    """Add an item that is in all the frame's baskets to its pattern."""
    insert_item(walker.patterns, frame.pattern, frame.length, root.items[item].name, frame.pattern)
    frame.length += 1
    frame.weight = weight_with(root, frame, item)


@inlined
def weight_with(root: Root, frame: Record, item: int) -> float:
    """The frame's `weight` with one more item."""
    weight = root.items[item].weight
    return float(
        max(frame.weight, weight) if root.goal[0].is_by_heaviest else frame.weight + weight
    )


@inlined
def put(candidate: Record, item: int, count: int, at: int) -> None:
    candidate.item, candidate.count, candidate.at = item, count, at


@inlined
def sort_candidates(candidates: Array, by_count: bool) -> None:
    """Shell sort, by descending count or by ascending item."""
    gap = 1
    while gap * 9 < len(candidates):
        gap = gap * 3 + 1
    while gap:
        for unsorted in range(gap, len(candidates)):
            moved, place = candidates[unsorted], unsorted
            item, count, at = moved.item, moved.count, moved.at
            while place >= gap:
                other = candidates[place - gap]
                if other.count >= count if by_count else other.item < item:
                    break
                put(candidates[place], other.item, other.count, other.at)
                place -= gap
            put(candidates[place], item, count, at)
        gap //= 3
