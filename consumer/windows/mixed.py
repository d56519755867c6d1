"""Baskets of many keys, kept as they came and sorted out in bulk.

Adding each to its own key's pane at once would miss the processor's cache several times a basket.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import numpy as np

from consumer.windows.records import Key, Records
from consumer.windows.rows import to_lines


class Mixed:
    """For records of one partition."""

    def __init__(self) -> None:
        self._numbers: dict[Key, int] = defaultdict(count().__next__)
        self._lines = bytearray()
        self._owners, self._times, self._offsets = array("q"), array("q"), array("q")
        self._partition = 0

    def __len__(self) -> int:
        return len(self._owners)

    @property
    def key_count(self) -> int:
        return len(self._numbers)

    def add(self, records: Records) -> None:
        self._lines += to_lines(records.baskets)
        self._owners.fromlist(list(map(self._numbers.__getitem__, records.keys)))
        self._times.fromlist(records.times)
        self._offsets.fromlist(records.offsets)
        self._partition = records.partitions[0]

    def by_key(self) -> Iterator[Records]:
        """Each key's records, in their order."""
        owners = np.asarray(self._owners).astype(np.min_scalar_type(self.key_count))
        order = owners.argsort(kind="stable")
        ends = np.bincount(owners).cumsum().tolist()
        baskets = np.array(bytes(self._lines).split(b"\n"), object)[order]
        times, offsets = np.asarray(self._times)[order], np.asarray(self._offsets)[order]
        for key, start, end in zip(self._numbers, [0, *ends], ends, strict=False):
            yield Records.of(
                baskets[start:end].tolist(),
                times=times[start:end].tolist(),
                offsets=offsets[start:end].tolist(),
                keys=[key] * (end - start),
                partitions=[self._partition] * (end - start),
            )
