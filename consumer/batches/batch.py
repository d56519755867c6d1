"""The one form in which records travel, from a decoder or a file to their panes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from consumer.batches.outcomes import Outcome
from consumer.batches.texts import Selection, Texts
from miner.jit.compiling import Array

NO_TIME = -1  # Kafka's own mark for a record without a timestamp


@dataclass(slots=True)
class Batch:
    """Columns with an entry for each record. A column that the settings don't call for is None."""

    baskets: Texts
    """Packed, as `miner.pack` gives them. One counts only where the outcome is `BASKET`."""
    outcomes: Array
    """An `Outcome`, as uint8."""
    times: Array
    """Event time in milliseconds since the epoch, or `NO_TIME`. This and the next two are int64."""
    partitions: Array
    offsets: Array
    """Of the record's message, so the records of one message share it. In a file, its line."""
    keys: Texts | None = None
    """With `per_key`: the name of the record's window, as UTF-8."""
    basket_ids: Texts | None = None
    """For line items: the basket that each belongs to, as UTF-8."""
    ids: Texts | None = None
    """With `input.id`: a later record with the same one replaces this record. UTF-8."""
    details: Array | None = None
    """Objects: a sentence for each refused record that says why."""
    messages: Array | None = None
    """Objects: the Kafka messages, for dead letters."""
    values: Texts | None = None
    """Where a message holds many records: each record's own JSON, for dead letters."""
    watermarks: Array | None = None
    """With event time: the watermark at which the record has its turn. The merger fills it."""

    @classmethod
    def of(cls, baskets: Texts, **columns: Any) -> Self:
        """Unless given, records have no time, and are at offsets 0, 1, ... of partition 0."""
        size = len(baskets)
        defaults: dict[str, Any] = {
            "outcomes": np.where(baskets.lengths, Outcome.BASKET, Outcome.EMPTY).astype(np.uint8),
            "times": np.full(size, NO_TIME),
            "partitions": np.zeros(size, np.int64),
            "offsets": np.arange(size),
        }
        return cls(baskets, **defaults | columns)

    @classmethod
    def concat(cls, batches: Sequence[Self]) -> Self:
        """Their records, in order. An object column that only some have is None in the others."""
        if len(batches) == 1:
            return batches[0]
        columns: list[Any] = []
        for parts in zip(*(batch._columns() for batch in batches), strict=True):
            if all(part is None for part in parts):
                columns.append(None)
            elif any(isinstance(part, Texts) for part in parts):
                columns.append(Texts.concat(parts))
            else:
                sized = zip(parts, map(len, batches), strict=True)
                columns.append(
                    np.concatenate([np.full(n, None) if p is None else p for p, n in sized])
                )
        return cls(*columns)

    def __len__(self) -> int:
        return len(self.outcomes)

    def __getitem__(self, chosen: Selection) -> Self:
        columns: list[Any] = [each if each is None else each[chosen] for each in self._columns()]
        return type(self)(*columns)

    @property
    def sound(self) -> Array:
        """A mask of the records that are neither skipped nor refused."""
        return self.outcomes <= Outcome.DELETION

    def refuse(self, place: int, outcome: Outcome, detail: str) -> None:
        """Make a sound record a dead letter. Any other stays as it is."""
        if self.outcomes[place] <= Outcome.DELETION:
            if self.details is None:
                self.details = np.full(len(self), None)
            self.outcomes[place], self.details[place] = outcome, detail

    def _columns(self) -> Iterator[Any]:
        return (getattr(self, name) for name in self.__slots__)


def run_bounds(*columns: Array) -> list[int]:
    """Where each run of records that agree in all these columns starts, and where the last ends."""
    changes = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return [0, *(changes.nonzero()[0] + 1).tolist(), len(columns[0])]
