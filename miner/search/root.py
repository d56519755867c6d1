"""Makes a projection the bottom frame of a walk, and indexes it."""

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.jit.threads import side_by_side
from miner.jit.vectors import BLOCK_WORDS, LANES, empty_words
from miner.search.bounds import is_promising
from miner.search.indexes import (
    blocks_for,
    fill_tid_lists,
    fill_vectors,
    place_vectors,
    prefers_vectors,
)
from miner.search.projection import Projection
from miner.search.state import Record, Root, Walker, absorb, put
from miner.search.walk import begin_branches, report

_NO_LIST = -1
_RARE = 8  # a rare item is in fewer than one basket in this many
_SKEW = 4  # roughly, how far a branch falls short of the most candidates that its rows allow
_PAIRS_TO_SHORTEN = 12


def opened(root: Root, walker: Walker, projection: Projection, included: int) -> Root:
    """Open the walker's bottom frame, whose pattern has the last `included` items."""
    shares = projection.shares
    words = [-(-share.baskets // 64) for share in shares]
    size = sum(len(share.rows) for share in shares)
    width, blocks, listed = _open(
        root, walker, projection.counts, included, projection.baskets, sum(words), size
    )
    candidates = walker.candidates[:width]
    if not listed:
        return root
    if not blocks:
        tids = np.empty(listed + (len(shares) + 1) * LANES, np.uint32)

        def list_share(number: int) -> None:
            ends = np.empty(len(walker.masks), np.uint32)
            _list(shares[number].rows, candidates, projection.counts[:number], ends, tids)

        side_by_side(list_share, range(len(shares)))
        return Root(root.goal, root.items, root.rows, root.words, tids)
    vectors = empty_words(width * blocks * BLOCK_WORDS)

    def fill_share(number: int) -> None:
        first = sum(words[:number])
        stop = first + words[number] if number + 1 < len(words) else blocks * BLOCK_WORDS
        masks = np.empty(len(walker.masks), np.int64)
        _fill(shares[number].rows, candidates, masks, vectors, first, stop)

    side_by_side(fill_share, range(len(shares)))
    return Root(root.goal, root.items, root.rows, vectors, root.tids)


@kernel
def _open(
    root: Root, walker: Walker, counts: Array, included: int, baskets: int, words: int, size: int
) -> tuple[int, int, int]:
    """Returns the number of candidates, the blocks in a vector or 0, and the tids to write."""
    goal, frame = root.goal[0], walker.frames[0]
    frame.count, frame.tids_end = baskets, 1  # place 0 takes what `fill_tid_lists` throws away
    for item in range(len(root.items)):
        count = 0
        for share in range(len(counts)):
            count += counts[share, item]
        if item >= len(root.items) - included or (goal.is_closed and count == baskets):
            absorb(root, walker, frame, item)
        elif count >= goal.least:
            put(walker.candidates[frame.stop], item, count, _NO_LIST)
            frame.stop += 1
    frame.end = frame.stop
    if frame.length and not (goal.is_maximal and frame.stop):
        report(root, walker, frame)
    if not begin_branches(root, frame):
        walker.progress[0].depth = -1
    tids = _lay_out(root, walker.candidates[: frame.stop], frame, blocks_for(64 * words), size)
    return frame.stop, frame.blocks, tids


@inlined
def _lay_out(root: Root, candidates: Array, frame: Record, blocks: int, size: int) -> int:
    """Choose vectors or tid-lists, and give each candidate its place. Returns the tids needed."""
    goal, pairs, tids, length = root.goal[0], 0, 0, size / frame.count
    for index in range(len(candidates)):
        if is_promising(root, candidates, frame, index):
            candidates[index].at = tids
            pairs += index + (len(candidates) - index) * goal.is_maximal
            if candidates[index].count * _RARE < frame.count:
                # Its vectors would be mostly zeros: to be shortened, or else dragged along.
                survivors = candidates[index].count * length / goal.least / _SKEW
                pairs += _PAIRS_TO_SHORTEN * min(index, int(survivors)) * (1 + goal.is_closed)
            tids += candidates[index].count
    if prefers_vectors(pairs, len(candidates), blocks, tids, length):
        frame.blocks = blocks
        place_vectors(candidates, 0, blocks)
    return tids


@kernel
def _fill(
    rows: Array, candidates: Array, masks: Array, words: Array, first: int, stop: int
) -> None:
    fill_vectors(rows, candidates, masks, words, first, stop)


@kernel
def _list(rows: Array, candidates: Array, earlier: Array, ends: Array, tids: Array) -> None:
    """List one share's rows, after those of the `earlier` shares, given by their counts."""
    # What has no list is written past them all, to a cache line of this thread's own.
    ends[:] = len(tids) - 1 - LANES * len(earlier)
    for candidate in candidates:
        if candidate.at != _NO_LIST:
            ends[candidate.item] = candidate.at
            for share in range(len(earlier)):
                ends[candidate.item] += earlier[share, candidate.item]
    fill_tid_lists(rows, ends, tids)
