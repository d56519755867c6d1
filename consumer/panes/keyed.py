"""Splits records by key, in bulk.

Adding each to its own key's pane at once would take a Python step, and miss the processor's cache.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from consumer.batches.batch import NO_TIME, Batch
from consumer.batches.names import Names
from consumer.changelog.rows import Key
from consumer.panes.stage import Stage
from miner.jit.compiling import Array

MOST_BUFFERED = 250_000


class Keyed(NamedTuple):
    """Records that lie key by key, each key's in their order."""

    batch: Batch
    keys: Sequence[Key]
    sizes: Array

    @classmethod
    def one(cls, key: Key, batch: Batch) -> "Keyed":
        return cls(batch, [key], np.array([len(batch)]))

    @property
    def owners(self) -> Array:
        """For each record, the place of its key."""
        return np.arange(len(self.keys)).repeat(self.sizes)


class OneKey(Stage):
    """Without `per_key`, all records have the key None."""

    def __init__(self, fill: Callable[[Keyed], None]) -> None:
        self._fill = fill

    def push(self, batch: Batch) -> None:
        self._fill(Keyed.one(None, batch))


class KeyedBuffer(Stage):
    def __init__(self, fill: Callable[[Keyed], None], most: int) -> None:
        self._fill, self._most = fill, min(most, MOST_BUFFERED)
        self._batches: list[Batch] = []
        self._size = 0

    @property
    def next_due(self) -> int:
        return -1 if self._batches else super().next_due

    def push(self, batch: Batch) -> None:
        unneeded = dict.fromkeys(("details", "messages", "values", "watermarks"))
        self._batches.append(replace(batch, **unneeded))  # type: ignore[arg-type]
        self._size += len(batch)
        if self._size >= self._most:
            self.flush(NO_TIME)

    def flush(self, watermark: int) -> None:
        """All its records are due, whatever the watermark."""
        if not self._batches:
            return
        names = Names()
        owners = np.concatenate([names.numbers(each.keys) for each in self._batches if each.keys])
        batch = Batch.concat([replace(each, keys=None) for each in self._batches])
        self._batches, self._size = [], 0
        order = owners.astype(np.min_scalar_type(len(names))).argsort(kind="stable")
        keys = names.texts(np.arange(len(names))).decoded()
        self._fill(Keyed(batch[order], keys, np.bincount(owners)))
