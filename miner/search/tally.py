"""Counts given patterns, for those that a search had no reason to meet."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from miner.jit.compiling import Array, kernel
from miner.jit.threads import side_by_side
from miner.jit.vectors import BLOCK_BITS, BLOCK_WORDS, empty_words, intersect
from miner.search.indexes import HEAD, fill_vectors
from miner.search.projection import Share, project
from miner.search.scope import Scope
from miner.search.state import CANDIDATE
from miner.sorting import Sequences

_VECTORS_BYTES = 1 << 20  # to stay in the CPU's cache
_FEWEST_BLOCKS, _MOST_BLOCKS = 2, 32
_PATTERNS_AT_A_TIME = 1 << 18


def tally(scope: Scope, numbers: Array, patterns: Sequences) -> Array:
    """Each pattern's count in the scope. Its items are places in `numbers`."""
    if not patterns.lengths.any():
        return np.full(len(patterns.lengths), scope.baskets)
    projection = project(scope, numbers, 0, 1)

    def count(share: Share) -> Array:
        counts = np.zeros(len(patterns.lengths), np.int64)
        for blocks, at, words in vector_slices(
            share.rows, len(numbers), np.arange(len(numbers)), 1
        ):
            for first in range(0, len(counts), _PATTERNS_AT_A_TIME):
                scope.budget.check_time()
                some = slice(first, first + _PATTERNS_AT_A_TIME)
                starts, lengths = patterns.starts[some], patterns.lengths[some]
                _add_counts(blocks, at, words, patterns.items, starts, lengths, counts[some])
        return counts

    counts: Array = np.sum(side_by_side(count, projection.shares), axis=0)
    counts[patterns.lengths == 0] = scope.baskets
    return counts


def vector_slices(
    rows: Array, items: int, wanted: Array, spares: int
) -> Iterator[tuple[int, Array, Array]]:
    """Bit vectors of the `wanted` of the rows' `items`, for a slice of the rows at a time.

    Gives the blocks in a vector, where each item's starts, and the words, which end in `spares`
    more vectors. They are overwritten by the next slice.
    """
    heads = (rows >= HEAD).nonzero()[0]
    most = min(max(_VECTORS_BYTES * 8 // BLOCK_BITS // len(wanted), _FEWEST_BLOCKS), _MOST_BLOCKS)
    slices = -(-len(heads) // (most * BLOCK_BITS))
    if not slices:
        return
    blocks = -(-len(heads) // (slices * BLOCK_BITS))
    at, vectors = np.zeros(items, np.int64), np.zeros(len(wanted), CANDIDATE)
    vectors["item"] = wanted
    vectors["at"] = at[wanted] = np.arange(len(wanted)) * blocks * BLOCK_WORDS
    words = empty_words((len(wanted) + spares) * blocks * BLOCK_WORDS)
    masks = np.empty(items + 1, np.int64)
    for start, stop in pairwise([*heads[:: blocks * BLOCK_BITS].tolist(), len(rows)]):
        _fill(rows[start:stop], blocks, vectors, masks, words)
        yield blocks, at, words


@kernel
def _fill(rows: Array, blocks: int, vectors: Array, masks: Array, words: Array) -> None:
    fill_vectors(rows, vectors, masks, words, 0, blocks * BLOCK_WORDS)


@kernel
def _add_counts(
    blocks: int,
    vector_at: Array,
    words: Array,
    items: Array,
    starts: Array,
    lengths: Array,
    counts: Array,
) -> None:
    spare = len(words) - blocks * BLOCK_WORDS
    for number in range(len(counts)):
        pattern = items[starts[number] :][: lengths[number]]
        count, at = 0, vector_at[pattern[0]] if len(pattern) else 0
        for item in pattern[1 if len(pattern) > 1 else 0 :]:
            count, at = intersect(words, at, words, vector_at[item], blocks, words, spare), spare
        counts[number] += count
