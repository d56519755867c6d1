"""Event time: merges the partitions into one stream in time order, and keeps the watermark.

A record waits until every partition that isn't idle has got as far as its own partition had. What
follows then sees the same stream however fast each partition was read.
"""

import sys
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise

import numpy as np

from consumer.batches.batch import NO_TIME, Batch, run_bounds
from consumer.batches.outcomes import Outcome
from consumer.changelog.rows import PartitionTime, Rows, Watermark, put, row_or, rows_of
from consumer.clock import iso_time
from consumer.panes.events import Progress
from consumer.panes.partition_clock import Tolerance
from consumer.panes.partition_queue import PartitionQueue
from consumer.panes.rules import PaneRules
from miner.jit.compiling import Array

FUTURE_MS = 3_600_000
NEAR_MS = 30_000
NEVER = sys.maxsize // 2


class WatermarkMerger:
    def __init__(self, rules: PaneRules, rows: Rows, progress: Progress) -> None:
        self._rules, self._progress = rules, progress
        self._grace = round(rules.window.grace_seconds * 1000)
        pane_ms = rules.window.pane_ms or 0
        window_ms = rules.window.panes * pane_ms
        stale = window_ms + pane_ms + self._grace + rules.gap_ms if pane_ms else NEVER
        self._tolerance = Tolerance(min(NEAR_MS, window_ms or rules.gap_ms), stale)
        # Silence may seal a record this far ahead, and still leave the newest in the window.
        self._reach = max(window_ms - pane_ms - self._grace - rules.gap_ms, 0)
        self._stored = {row.partition: row for row in rows_of(rows, PartitionTime)}
        self._queues: dict[int, PartitionQueue] = {}
        self.watermark, self._newest, self.aged = row_or(rows, Watermark())
        self._pushed_to = self.watermark
        self._first_pane = rules.sealed_range(rows).first

    @property
    def queues(self) -> Mapping[int, PartitionQueue]:
        return self._queues

    @property
    def is_silent(self) -> bool:
        return all(queue.is_idle for queue in self._queues.values())

    @property
    def unconfirmed_watermark(self) -> int:
        """If every partition ends in a record far ahead: the watermark that they would give."""
        heard = [queue.clock for queue in self._queues.values() if queue.clock.seen]
        lasts = (int(clock.standing(0).max(initial=NO_TIME)) for clock in heard)
        return min(lasts, default=NO_TIME) - self._grace

    @property
    def next_release(self) -> int:
        """No waiting record has its turn before the watermark gets this far."""
        return min((queue.first[1] for queue in self._queues.values() if queue), default=NEVER)

    def add_partition(self, partition: int) -> None:
        time = NO_TIME if self.watermark == NO_TIME else self.watermark + self._grace
        row = self._stored.get(partition, PartitionTime(partition, time))
        self._queues[partition] = PartitionQueue(row, self._tolerance)

    def hold(self, batch: Batch, now: int) -> None:
        """Take records as read. Refused ones wait their turn too, to keep offsets true."""
        _refuse_impossible_times(batch, now)
        for first, stop in pairwise(run_bounds(batch.partitions)):
            run, queue = batch[first:stop], self._queues[int(batch.partitions[first])]
            before = queue.clock.row()
            times = queue.clock.follow(run.times, run.outcomes == Outcome.BASKET, now)
            if run.values is not None:  # a message's records must be committed together
                times = times[run.offsets.searchsorted(run.offsets)]
            run.watermarks = np.maximum(times - self._grace, self.watermark)
            self._refuse_late(run, run.watermarks)
            if (run.outcomes == Outcome.BASKET).any():  # only these can move its time
                queue.wake()
            queue.hold(run, before, keep_messages=bool(self._rules.gap_ms))

    def target(self, now: int) -> int:
        """How far the watermark may go now."""
        active = [queue for queue in self._queues.values() if not queue.is_idle]
        # A partition was idle at the last tick, but may have had records since. So the others count
        # only as far as they had got by then.
        any_idle = len(active) < len(self._queues)
        times = [queue.time_at_last_look if any_idle else queue.clock.time for queue in active]
        reached = min(now, *times) - self._grace if times else NO_TIME
        return max(self.watermark, self._pushed_to, reached)

    def advance(self, watermark: int) -> None:
        """All is released up to it. Time goes on for the idle partitions too."""
        if watermark > self.watermark:
            self.watermark = watermark
            for queue in self._queues.values():
                if queue.is_idle:
                    queue.clock.raise_to(watermark + self._grace)

    def release(self, watermark: int, now: int) -> Iterator[Batch]:
        """The records whose turn comes at or before this watermark, a partition at a time."""
        for queue in self._queues.values():
            yield from queue.release(watermark, now)

    def tick(
        self, seconds: float, ends: Mapping[int, int], caught_up: Collection[int], now: int
    ) -> None:
        """Count `seconds` spent connected, after which the partitions ended at `ends`."""
        idle_seconds = self._rules.window.idle_seconds
        heard = {at: queue for at, queue in self._queues.items() if queue.clock.seen}
        if len(heard) > 1 and all(q.ends_ahead and at in caught_up for at, q in heard.items()):
            agreed = self.unconfirmed_watermark + self._grace
            for queue in heard.values():
                queue.clock.jump(agreed, now)
        for partition, queue in self._queues.items():
            if partition in caught_up:
                queue.settle(now)
            queue.tick(seconds, ends.get(partition, 0), partition in caught_up, idle_seconds)

    def note_newest(self) -> bool:
        """Data that moves time ends the aging of a quiet window. Returns whether it just has."""
        aged = self.aged
        for queue in self._queues.values():
            if not queue and queue.clock.newest > self._newest:
                self._newest, self.aged = queue.clock.newest, NO_TIME
        return aged != self.aged

    def pass_silence(self, seconds: float, now: int) -> int | None:
        """Let `aged` follow the clock. Returns the time of the newest record worth sealing."""
        ahead = np.concatenate([queue.clock.ahead for queue in self._queues.values()])
        if self._newest == NO_TIME and not len(ahead):
            return None
        newest = int(ahead.min()) if self._newest == NO_TIME else self._newest
        aged = max(self.aged, self.watermark, newest - self._grace) + round(seconds * 1000)
        self.aged = min(aged, now - self._grace)
        return int(ahead[ahead <= newest + self._reach].max(initial=newest))

    def push_to(self, watermark: int) -> None:
        """Let the watermark go this far with no records to move it."""
        self._pushed_to = max(self._pushed_to, watermark)

    def checkpoint(self) -> None:
        self._progress.store(put(Watermark(self.watermark, self._newest, self.aged)))
        for partition, queue in self._queues.items():
            if (row := queue.row()) != self._stored.get(partition):
                self._stored[partition] = row
                self._progress.store(put(row))

    def _refuse_late(self, run: Batch, watermarks: Array) -> None:
        """No watermark passes a record that waits, so its window at its turn is known already."""
        if (grid := self._rules.grid) is None:
            return
        panes, gap = self._rules.window.panes, self._rules.gap_ms
        latest = max(grid.pane_of(int(watermarks[-1])) - panes, self._first_pane)
        if run.times.min() + gap >= grid.start_of(latest):
            return
        starts = grid.starts_of(np.maximum(grid.panes_of(watermarks) - panes, self._first_pane))
        for place in np.flatnonzero(
            (run.times + gap < starts) & (run.outcomes == Outcome.BASKET)
        ).tolist():
            time, start = iso_time(int(run.times[place])), iso_time(int(starts[place]))
            run.refuse(place, Outcome.LATE, f"its time is {time}; the window starts at {start}")


def _refuse_impossible_times(batch: Batch, now: int) -> None:
    if batch.times.min() >= 0 and batch.times.max() <= now + FUTURE_MS:
        return
    is_impossible = (batch.times < 0) | (batch.times > now + FUTURE_MS)
    for place in np.flatnonzero(is_impossible & (batch.outcomes == Outcome.BASKET)).tolist():
        if (time := int(batch.times[place])) < 0:
            batch.refuse(place, Outcome.UNREADABLE, "the record has no timestamp")
        else:
            detail = f"its time is {(time - now) // 1000:,} s ahead of the clock, over an hour"
            batch.refuse(place, Outcome.FUTURE, detail)
