"""One partition's records, waiting until the other partitions have got as far."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from consumer.batches.batch import Batch, run_bounds
from consumer.batches.outcomes import Outcome
from consumer.batches.texts import Texts
from consumer.changelog.rows import PartitionTime
from consumer.panes.partition_clock import PartitionClock, Tolerance

RECORD_BYTES = 80
MESSAGE_BYTES = 300  # besides its value
RUN_BYTES = 2000


class Run(NamedTuple):
    batch: Batch
    nbytes: int
    before: PartitionTime
    """The clock as it was before these records."""


class PartitionQueue:
    def __init__(self, row: PartitionTime, tolerance: Tolerance) -> None:
        self._tolerance = tolerance
        self.clock = PartitionClock(row, tolerance)
        self.is_idle = False
        self.nbytes = 0
        self._runs: deque[Run] = deque()
        self._silent_seconds = 0.0
        # Each at the tick before last, and at the last.
        self._ends, self._seen = (0, 0), (row.seen, row.seen)

    def __bool__(self) -> bool:
        return bool(self._runs)

    @property
    def first(self) -> tuple[int, int]:
        """The offset and the watermark of the first waiting record."""
        batch = self._runs[0].batch
        assert batch.watermarks is not None
        return int(batch.offsets[0]), int(batch.watermarks[0])

    @property
    def time_at_last_look(self) -> int:
        """The time among the records that were there before the last tick looked at the others."""
        unseen = (run for run in self._runs if run.batch.offsets[-1] >= self._ends[0])
        return next((run.before.time for run in unseen), self.clock.time)

    def wake(self) -> None:
        self._silent_seconds, self.is_idle = 0.0, False

    def hold(self, batch: Batch, before: PartitionTime, keep_messages: bool) -> None:
        """Take records that the clock has followed from `before`."""
        if not keep_messages and batch.outcomes.max() < Outcome.UNREADABLE:
            # Kept waiting, they would scatter the heap and slow the reading.
            batch = replace(batch, messages=None, values=None)
        nbytes = RUN_BYTES + RECORD_BYTES * len(batch)
        if self._runs:  # it may wait long, so it shouldn't hold on to the decoder's buffers
            batch = _compacted(batch)
            nbytes += sum(each.data.nbytes for each in _texts_of(batch).values())
            if batch.messages is not None:
                firsts = batch.messages[run_bounds(batch.offsets)[:-1]].tolist()
                messages = [message for message in firsts if message is not None]
                nbytes += sum(map(len, messages)) + MESSAGE_BYTES * len(messages)
        self._runs.append(Run(batch, nbytes, before))
        self.nbytes += nbytes

    def release(self, watermark: int, now: int) -> Iterator[Batch]:
        """The records whose turn comes at or before this watermark."""
        while self._runs and self.first[1] <= watermark:
            batch, nbytes, before = self._runs.popleft()
            assert batch.watermarks is not None
            if (ready := int(batch.watermarks.searchsorted(watermark, "right"))) < len(batch):
                rest, batch = batch[ready:], batch[:ready]
                clock = PartitionClock(before, self._tolerance)
                # A record is found to be late after the clock has followed it.
                clock.follow(
                    batch.times,
                    (batch.outcomes == Outcome.BASKET) | (batch.outcomes == Outcome.LATE),
                    now,
                )
                self._runs.appendleft(Run(rest, nbytes, clock.row()))
            else:
                self.nbytes -= nbytes
            yield batch

    @property
    def ends_ahead(self) -> bool:
        """Whether its last record is far ahead, and has stood since the tick before last."""
        return self.clock.seen == self._seen[0] and len(self.clock.standing(0)) > 0

    def tick(self, seconds: float, end: int, is_caught_up: bool, idle_seconds: float) -> None:
        self._ends, self._seen = (self._ends[1], end), (self._seen[1], self.clock.seen)
        self._silent_seconds += seconds
        self.is_idle = is_caught_up and self._silent_seconds >= idle_seconds and not self._runs

    def settle(self, now: int) -> None:
        """Before a tick: a jump in time that has stood since the tick before last is believed."""
        self.clock.settle(self.clock.seen - self._seen[0], now)

    def row(self) -> PartitionTime:
        """The clock as it was at the first waiting record, where a restart would resume."""
        return self._runs[0].before if self._runs else self.clock.row()


def _texts_of(batch: Batch) -> dict[str, Texts]:
    columns = {name: getattr(batch, name) for name in batch.__slots__}
    return {name: column for name, column in columns.items() if isinstance(column, Texts)}


def _compacted(batch: Batch) -> Batch:
    columns = {name: Texts.concat([column]) for name, column in _texts_of(batch).items()}
    return replace(batch, **columns)  # type: ignore[arg-type]
