"""Counts given patterns, for those that a search had no reason to meet."""

import numpy as np

from miner.jit.compiling import Array, kernel
from miner.jit.threads import side_by_side
from miner.jit.vectors import BLOCK_BITS, BLOCK_WORDS, empty_words, intersect
from miner.search.indexes import HEAD, fill_vectors, place_vectors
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
    blocks = min(
        max(_VECTORS_BYTES * 8 // BLOCK_BITS // len(numbers), _FEWEST_BLOCKS), _MOST_BLOCKS
    )

    def count(share: Share) -> Array:
        counts = np.zeros(len(patterns.lengths), np.int64)
        vectors, masks = np.zeros(len(numbers), CANDIDATE), np.empty(len(numbers) + 1, np.int64)
        vectors["item"] = np.arange(len(numbers))
        words = empty_words((len(numbers) + 1) * blocks * BLOCK_WORDS)
        heads = (share.rows >= HEAD).nonzero()[0]
        for rows in np.split(share.rows, heads[:: blocks * BLOCK_BITS][1:]):
            _fill(rows, blocks, vectors, masks, words)
            for first in range(0, len(counts), _PATTERNS_AT_A_TIME):
                scope.budget.check_time()
                some = slice(first, first + _PATTERNS_AT_A_TIME)
                starts, lengths = patterns.starts[some], patterns.lengths[some]
                _add_counts(blocks, vectors, words, patterns.items, starts, lengths, counts[some])
        return counts

    counts: Array = np.sum(side_by_side(count, projection.shares), axis=0)
    counts[patterns.lengths == 0] = scope.baskets
    return counts


@kernel
def _fill(rows: Array, blocks: int, vectors: Array, masks: Array, words: Array) -> None:
    place_vectors(vectors, 0, blocks)
    fill_vectors(rows, vectors, masks, words, 0, blocks * BLOCK_WORDS)


@kernel
def _add_counts(
    blocks: int,
    vectors: Array,
    words: Array,
    items: Array,
    starts: Array,
    lengths: Array,
    counts: Array,
) -> None:
    spare = len(vectors) * blocks * BLOCK_WORDS
    for number in range(len(counts)):
        pattern = items[starts[number] :][: lengths[number]]
        count, at = 0, vectors[pattern[0]].at if len(pattern) else 0
        for item in pattern[1 if len(pattern) > 1 else 0 :]:
            count, at = intersect(words, at, words, vectors[item].at, blocks, words, spare), spare
        counts[number] += count
