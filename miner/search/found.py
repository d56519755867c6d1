"""Patterns as the search leaves them: in flat arrays, in no order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from miner.budget import Budget
from miner.jit.compiling import Array, kernel
from miner.jit.threads import side_by_side
from miner.jit.vectors import LANES, copy_items
from miner.search.state import FOUND
from miner.sorting import Sequences

_NANOSECONDS_A_PATTERN = 8


class PatternBlock(NamedTuple):
    """FOUND records, and their items end to end, followed by a spare set of lanes."""

    records: Array
    items: Array

    @property
    def nbytes(self) -> int:
        return self.records.nbytes + self.items.nbytes


class Found(NamedTuple):
    """Pattern n has the items `patterns` gives it, ascending. Items are places in `numbers`."""

    patterns: Sequences
    counts: Array
    scores: Array
    numbers: Array  # the window's, in the order of the items' names

    def take(self, chosen: Array) -> "Found":
        counts, scores = self.counts.take(chosen), self.scores.take(chosen)
        return Found(self.patterns.take(chosen), counts, scores, self.numbers)


def merged(blocks: Sequence[PatternBlock], floor: float) -> tuple[Sequences, Array, Array]:
    """The patterns that score `floor` or more, with their counts and scores."""
    out = _room_for(blocks)
    kept, size = 0, 0
    for block in blocks:
        kept, size = _append(*block, floor, *out, kept, size)
    items, starts, lengths, counts, scores = out
    return Sequences(items, starts[:kept], lengths[:kept]), counts[:kept], scores[:kept]


def joined(blocks: Sequence[PatternBlock], budget: Budget) -> tuple[Sequences, Array, Array]:
    """All the patterns. With none to drop, each block's place is known, so threads can share."""
    items, starts, lengths, counts, scores = out = _room_for(blocks)
    jobs, kept, size = [], 0, 0
    for block in blocks:
        jobs.append((*block, 0.0, *out, kept, size))
        kept, size = kept + len(block.records), size + len(block.items)
    threads = budget.threads_for(kept * _NANOSECONDS_A_PATTERN)
    side_by_side(lambda thread: [_append(*job) for job in jobs[thread::threads]], range(threads))
    return Sequences(items, starts, lengths), counts, scores


def _room_for(blocks: Sequence[PatternBlock]) -> tuple[Array, Array, Array, Array, Array]:
    patterns, size = 0, LANES
    for records, items in blocks:
        patterns, size = patterns + len(records), size + len(items)
    starts, lengths = np.empty(patterns, np.uint32), np.empty(patterns, np.uint32)
    return (
        np.empty(size, np.uint32),
        starts,
        lengths,
        np.empty(patterns, np.int64),
        np.empty(patterns),
    )


def as_block(patterns: Sequences, counts: Array, scores: Array) -> PatternBlock:
    """The inverse of `merged`."""
    records = np.empty(len(counts), FOUND)
    records["length"], records["count"], records["score"] = patterns.lengths, counts, scores
    items = np.empty(int(patterns.lengths.sum()) + LANES, np.uint32)
    items[:-LANES] = patterns.items[: len(items) - LANES]
    return PatternBlock(records, items)


@kernel
def _append(
    records: Array,
    source: Array,
    floor: float,
    items: Array,
    starts: Array,
    lengths: Array,
    counts: Array,
    scores: Array,
    kept: int,
    size: int,
) -> tuple[int, int]:
    at = 0
    for record in records:
        if record.score >= floor:
            copy_items(source, at, record.length, items, size)
            starts[kept], lengths[kept] = size, record.length
            counts[kept], scores[kept] = record.count, record.score
            kept, size = kept + 1, size + record.length
        at += record.length
    return kept, size
