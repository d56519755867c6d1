"""Indexes a projection as the bottom frame of a walk."""

import numpy as np

from miner.machine.compiling import Array, kernel
from miner.machine.threads import side_by_side
from miner.machine.vectors import BLOCK_WORDS, LANES, empty_words
from miner.search.projection import Projection
from miner.search.rows import blocks_for, fill_vectors, list_holders, place_vectors, prefers_vectors
from miner.search.state import Root

_NO_WORDS, _NO_HOLDERS = np.zeros(0, np.int64), np.zeros(0, np.uint32)


def indexed(
    goal: Array, items: Array, projection: Projection, candidates: Array, branches: Array
) -> tuple[Root, int]:
    """Index the candidates, of which only `branches` (places among them) will be visited.

    Returns the root, and the blocks in each vector: 0 if it has lists of holders instead.
    """
    words = [-(-share.baskets // 64) for share in projection.shares]
    length = sum(len(share.rows) for share in projection.shares) / projection.baskets
    blocks = _lay_out(candidates, branches, bool(goal[0]["is_closed"]), sum(words), length)
    if blocks:
        vectors = _vectors(projection, candidates, words, blocks)
        return Root(goal, items, projection.rows, vectors, _NO_HOLDERS), blocks
    holders = _holders(projection, candidates, branches)
    return Root(goal, items, projection.rows, _NO_WORDS, holders), 0


def _vectors(projection: Projection, candidates: Array, words: list[int], blocks: int) -> Array:
    vectors = empty_words(len(candidates) * blocks * BLOCK_WORDS)

    def fill(number: int) -> None:
        first = sum(words[:number])
        stop = first + words[number] if number + 1 < len(words) else blocks * BLOCK_WORDS
        masks = np.empty(len(projection.counts), np.int64)
        _fill(projection.shares[number].rows, candidates, masks, vectors, first, stop)

    side_by_side(fill, range(len(words)))
    return vectors


def _holders(projection: Projection, candidates: Array, branches: Array) -> Array:
    items = candidates["item"][branches]
    starts = candidates["at"][branches]
    size = int(candidates["count"][branches].sum())
    holders = np.empty(size + (len(projection.shares) + 1) * LANES, np.uint32)
    jobs = []
    for number, share in enumerate(projection.shares, start=1):
        # What has no list is written after them all, to a cache line of the thread's own.
        ends = np.full_like(share.counts, size + number * LANES)
        ends[items] = starts
        jobs.append((share.rows, ends, holders))
        starts = starts + share.counts[items]
    side_by_side(lambda job: _list(*job), jobs)
    return holders


@kernel
def _lay_out(candidates: Array, branches: Array, is_closed: bool, words: int, length: float) -> int:
    """Choose the kind of index, and place the candidates in it. Returns the blocks, or 0."""
    pairs, holders, blocks = 0.0, 0, blocks_for(64 * words)
    for branch in branches:
        candidates[branch].at = holders
        pairs += len(candidates) if is_closed else branch
        holders += candidates[branch].count
    if not prefers_vectors(pairs, len(candidates), blocks, holders, length):
        return 0
    place_vectors(candidates, 0, blocks)
    return blocks


@kernel
def _fill(
    rows: Array, candidates: Array, masks: Array, words: Array, first: int, stop: int
) -> None:
    fill_vectors(rows, candidates, masks, words, first, stop)


@kernel
def _list(rows: Array, ends: Array, holders: Array) -> None:
    list_holders(rows, ends, holders)
