"""Baskets of many keys, kept as they came and sorted out in bulk.

Adding each to its own key's pane at once would miss the processor's cache several times a basket.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import numpy as np

from consumer.windows.records import Key, Records, as_int64
from consumer.windows.rows import to_lines


class Mixed:
    """For records of one partition."""

    def __init__(self) -> None:
        self._numbers: dict[Key, int] = defaultdict(count().__next__)
        self._lines = bytearray()
        self._owners, self._times, self._offsets = bytearray(), bytearray(), bytearray()
        self._partition = 0

    def __len__(self) -> int:
        return len(self._owners) // 8

    @property
    def key_count(self) -> int:
        return len(self._numbers)

    def add(self, records: Records) -> None:
        self._lines += to_lines(records.baskets)
        self._owners += as_int64([*map(self._numbers.__getitem__, records.keys)])
        self._times += as_int64(records.times)
        self._offsets += as_int64(records.offsets)
        self._partition = records.partitions[0]

    def by_key(self) -> Iterator[Records]:
        """Each key's records, in their order."""
        owners, times, offsets = (
            np.frombuffer(column, np.int64) for column in (self._owners, self._times, self._offsets)
        )
        order = owners.astype(np.min_scalar_type(self.key_count)).argsort(kind="stable")
        ends = np.bincount(owners).cumsum().tolist()
        line_ends = np.flatnonzero(np.frombuffer(self._lines, np.uint8) == ord("\n"))
        line_starts = np.append(0, line_ends[:-1] + 1)
        columns = np.stack([times, offsets, line_starts, line_ends])[:, order]
        lines = bytes(self._lines)
        for key, start, end in zip(self._numbers, [0, *ends], ends, strict=False):
            its_times, its_offsets, *bounds = columns[:, start:end].tolist()
            yield Records.of(
                [lines[first:last] for first, last in zip(*bounds, strict=True)],
                times=its_times,
                offsets=its_offsets,
                keys=[key] * (end - start),
                partitions=[self._partition] * (end - start),
            )
