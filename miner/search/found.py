"""Patterns as the search leaves them: in flat arrays, in no order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from miner.machine.compiling import Array, kernel
from miner.machine.vectors import LANES, copy_items
from miner.search.state import FOUND
from miner.sorting import Sequences


class Batch(NamedTuple):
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


def merged(batches: Sequence[Batch], floor: float) -> tuple[Sequences, Array, Array]:
    """The patterns that score `floor` or more, with their counts and scores."""
    patterns = sum(len(batch.records) for batch in batches)
    items = np.empty(sum(len(batch.items) for batch in batches) + LANES, np.uint32)
    starts, lengths = np.empty(patterns, np.uint32), np.empty(patterns, np.uint32)
    counts, scores = np.empty(patterns, np.int64), np.empty(patterns)
    kept, size = 0, 0
    for batch in batches:
        kept, size = _append(*batch, floor, (items, starts, lengths), counts, scores, kept, size)
    return Sequences(items, starts[:kept], lengths[:kept]), counts[:kept], scores[:kept]


def as_batch(patterns: Sequences, counts: Array, scores: Array) -> Batch:
    """The inverse of `merged`."""
    records = np.empty(len(counts), FOUND)
    records["length"], records["count"], records["score"] = patterns.lengths, counts, scores
    items = np.empty(int(patterns.lengths.sum()) + LANES, np.uint32)
    items[:-LANES] = patterns.items[: len(items) - LANES]
    return Batch(records, items)


@kernel
def _append(
    records: Array,
    source: Array,
    floor: float,
    patterns: tuple[Array, Array, Array],
    counts: Array,
    scores: Array,
    kept: int,
    size: int,
) -> tuple[int, int]:
    items, starts, lengths = patterns
    at = 0
    for record in records:
        if record.score >= floor:
            copy_items(source, at, record.length, items, size)
            starts[kept], lengths[kept] = size, record.length
            counts[kept], scores[kept] = record.count, record.score
            kept, size = kept + 1, size + record.length
        at += record.length
    return kept, size
