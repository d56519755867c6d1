"""Decoded input records, held column by column so that a batch costs few Python steps."""

import struct
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple, Self

Key = str | None
"""Names a window: the message key with `per_key`, else None."""

NO_TIME = -1  # Kafka's own mark for a record without a timestamp
PARKED_BYTES = 1200  # the objects of a `Parked`, besides their content


class Flaw(NamedTuple):
    """Why a record gives no basket."""

    reason: str
    detail: str | None = None
    """What is wrong, for a dead letter. None for a record that is only skipped."""


class Records(NamedTuple):
    """Columns of one length, one entry for each record."""

    baskets: list[bytes]
    """Packed, and empty exactly where there is a flaw."""
    flaws: list[Flaw | None]
    times: list[int]
    """Event time, in milliseconds since the epoch."""
    frontiers: list[int]
    """How far the record's partition had got in event time. `EventClock` fills it."""
    keys: list[Key]
    basket_ids: list[str]
    partitions: list[int]
    offsets: list[int]
    sources: list[Any]
    """The messages themselves, for dead letters."""

    @classmethod
    def of(cls, baskets: list[bytes], **given: list[Any] | None) -> Self:
        """Records with the columns given, and blanks in the others."""
        columns = [
            given.get(name) or [blank] * len(baskets)
            for name, blank in zip(cls._fields[1:], _BLANKS, strict=True)
        ]
        return cls(baskets, *columns)

    @classmethod
    def join(cls, runs: Iterable[Self]) -> Self:
        return cls._make(list(chain.from_iterable(column)) for column in zip(*runs, strict=True))

    @property
    def size(self) -> int:
        return len(self.baskets)

    def between(self, start: int, stop: int) -> Self:
        if start == 0 and stop >= self.size:
            return self
        return type(self)._make(column[start:stop] for column in self)

    def pick(self, places: Sequence[int]) -> Self:
        return type(self)._make(list(map(column.__getitem__, places)) for column in self)

    def last_offsets(self) -> dict[int, int]:
        """For each partition among these, the offset of its last record."""
        if self.partitions.count(self.partitions[0]) == self.size:
            return {self.partitions[0]: self.offsets[-1]}
        return dict(zip(self.partitions, self.offsets, strict=True))

    def refuse(self, place: int, flaw: Flaw) -> None:
        self.baskets[place] = b""
        self.flaws[place] = flaw


_BLANKS = (None, NO_TIME, NO_TIME, None, "", 0, 0, b"")


class DeadLetter(NamedTuple):
    source: Any
    flaw: Flaw


class Parked(NamedTuple):
    """Sound records of one partition and no key, in four buffers and without their messages.

    Kept waiting as objects, they would scatter the heap and halve the speed of decoding.
    """

    lines: bytes
    times: memoryview
    frontiers: memoryview
    offsets: memoryview
    partition: int

    @classmethod
    def of(cls, records: Records) -> Self:
        times, frontiers, offsets = (
            memoryview(as_int64(column)).cast("q")
            for column in (records.times, records.frontiers, records.offsets)
        )
        return cls(b"\n".join(records.baskets), times, frontiers, offsets, records.partitions[0])

    @property
    def nbytes(self) -> int:
        return len(self.lines) + 3 * self.times.nbytes + PARKED_BYTES

    def records(self) -> Records:
        return Records.of(
            self.lines.split(b"\n"),
            times=self.times.tolist(),
            frontiers=self.frontiers.tolist(),
            offsets=self.offsets.tolist(),
            partitions=[self.partition] * len(self.times),
        )


def as_int64(numbers: Sequence[int]) -> bytes:
    return struct.pack(f"{len(numbers)}q", *numbers)
