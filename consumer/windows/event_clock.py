"""Event time: merges the partitions into one stream in time order, and keeps the watermark.

A record waits here until every active partition has got as far as its own partition had. What
follows then sees the same stream however fast each partition was read.
"""

import sys
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from time import time_ns
from typing import NamedTuple

from consumer.settings import WindowSettings
from consumer.windows.records import NO_TIME, Flaw, Parked, Records
from consumer.windows.rows import Edit, Rows, fields_of, put

FUTURE_MS = 3_600_000
WAITING_BYTES = 192 * 1024 * 1024  # for all partitions together
LEAST_LANE_BYTES = 8 * 1024 * 1024  # more than one fetch brings, or pausing would never rest
RECORD_BYTES = 400  # a waiting record, besides its value


def now() -> int:
    return time_ns() // 1_000_000


class Waiting(NamedTuple):
    records: Records | Parked
    nbytes: int
    newest_before: int
    """The lane's newest time before these came."""


@dataclass(slots=True)
class Lane:
    """One partition."""

    newest: int = NO_TIME
    frontier: int = NO_TIME
    """As `newest`, but never ahead of the clock at reading: one fast clock holds nothing up."""
    silent_seconds: float = 0.0
    idle: bool = False
    waiting: deque[Waiting] = field(default_factory=deque)
    waiting_bytes: int = 0
    ahead: bool = False
    ends: tuple[int, int] = (0, 0)
    """Where the partition ended at the tick before last, and at the last."""

    def vouched(self) -> int:
        """The newest time among the records that were there before the last tick looked."""
        unseen = (run for run in self.waiting if run.records.offsets[-1] >= self.ends[0])
        return next((run.newest_before for run in unseen), self.newest)


class EventClock:
    def __init__(self, window: WindowSettings, rows: Rows, gathers: bool) -> None:
        # The gatherer can refuse any record, so it needs every message.
        self._may_park = not (gathers or window.per_key)
        self._window_ms = window.panes * (window.pane_ms or 0)
        self.grace = round(window.grace_seconds * 1000)
        self._idle_seconds = window.idle_seconds
        self._lanes: dict[int, Lane] = {}
        self.watermark: int
        self._newest: int
        self.watermark, self._newest = fields_of(rows, ("clock",), (NO_TIME, NO_TIME))

    def add_partition(self, partition: int) -> None:
        self._lanes[partition] = Lane()

    def hold(self, records: Records, now: int, late_before: int) -> None:
        """Take records in the order read. Flawed ones wait their turn too, to keep offsets true."""
        if max(records.times) > now + FUTURE_MS or min(records.times) < 0:
            _refuse_impossible_times(records, now)
        for partition, run in _by_partition(records).items():
            lane = self._lanes[partition]
            times, newest_before = run.times, lane.newest
            if not all(run.baskets) or min(times) < late_before:
                pairs = zip(times, run.baskets, strict=True)
                times = [time if ok and time >= late_before else NO_TIME for time, ok in pairs]
            if (newest := max(times)) != NO_TIME:
                lane.newest = max(lane.newest, newest)
                lane.silent_seconds, lane.idle = 0.0, False
            if newest > now:
                times = [min(time, now) for time in times]
            frontiers = _running_maxima(times, lane.frontier)
            lane.frontier = frontiers[-1]
            run = run._replace(frontiers=frontiers)
            if lane.waiting and self._may_park and self._will_all_count(run, late_before):
                parked = Parked.of(run)
                waiting = Waiting(parked, parked.nbytes, newest_before)
            else:
                size = sum(map(len, run.sources)) + RECORD_BYTES * run.size
                waiting = Waiting(run, size, newest_before)
            lane.waiting.append(waiting)
            lane.waiting_bytes += waiting.nbytes

    def bound(self, until: int) -> int:
        """The records up to this frontier have their turn now. `until` is at most the time."""
        active = [lane for lane in self._lanes.values() if not lane.idle]
        # That the others are idle is old news: a burst may have reached them too, and not yet us.
        some_idle = len(active) < len(self._lanes)
        return min([until, *(lane.vouched() if some_idle else lane.newest for lane in active)])

    def release(self, frontier: int) -> Iterator[Records]:
        """The waiting records up to this frontier, in runs: only one is unparked at a time."""
        for lane in self._lanes.values():
            yield from _take_through(lane, frontier)

    def reach(self, bound: int) -> None:
        """All is released up to `bound`: move the watermark up behind it."""
        for lane in self._lanes.values():
            if not lane.idle:
                self.watermark = max(self.watermark, bound - self.grace)
            if not lane.waiting:
                self._newest = max(self._newest, lane.newest)

    def tick(
        self, seconds: float, ends: Mapping[int, int], caught_up: Collection[int], now: int
    ) -> None:
        """Count `seconds` spent connected, after which the partitions ended at `ends`."""
        if self._newest != NO_TIME and all(
            lane.idle and partition in caught_up for partition, lane in self._lanes.items()
        ):
            moved = max(self.watermark, self._newest - self.grace) + round(seconds * 1000)
            self.watermark = max(self.watermark, min(moved, now - self.grace))
        for partition, lane in self._lanes.items():
            lane.ends = lane.ends[1], ends.get(partition, 0)
            lane.silent_seconds += seconds
            quiet = partition in caught_up and lane.silent_seconds >= self._idle_seconds
            lane.idle = quiet and not lane.waiting

    def first_waiting(self) -> dict[int, int]:
        """For each partition with waiting records, the offset of the first."""
        lanes = self._lanes.items()
        return {at: lane.waiting[0].records.offsets[0] for at, lane in lanes if lane.waiting}

    def next_release(self) -> int:
        """No waiting record is released before the watermark gets this far."""
        firsts = (
            lane.waiting[0].records.frontiers[0] for lane in self._lanes.values() if lane.waiting
        )
        return min(firsts, default=sys.maxsize) - self.grace

    def ahead(self) -> set[int]:
        """The partitions to pause until the others catch up."""
        active = sum(not lane.idle for lane in self._lanes.values())
        share = max(WAITING_BYTES // max(active, 1), LEAST_LANE_BYTES)
        for lane in self._lanes.values():
            lane.ahead = lane.waiting_bytes > (share // 2 if lane.ahead else share)
        return {partition for partition, lane in self._lanes.items() if lane.ahead}

    def cut(self) -> list[Edit]:
        return [put(("clock",), (self.watermark, self._newest))]

    def _will_all_count(self, run: Records, late_before: int) -> bool:
        """Whether none can become a dead letter. No watermark passes a record that waits."""
        latest_start = max(self.watermark, run.frontiers[-1]) - self._window_ms
        return all(run.baskets) and min(run.times) >= max(late_before, latest_start)


def in_frontier_order(runs: list[Records]) -> Records:
    if len(runs) == 1:
        return runs[0]
    merged = Records.join(runs)
    return merged.pick(sorted(range(merged.size), key=merged.frontiers.__getitem__))


def _running_maxima(times: list[int], most: int) -> list[int]:
    """Three times as fast as `accumulate` with `max`."""
    return [most := time if time > most else most for time in times]


def _refuse_impossible_times(records: Records, now: int) -> None:
    for place, time in enumerate(records.times):
        if not records.baskets[place]:
            continue
        if time < 0:
            records.refuse(place, Flaw("unreadable", "the record has no timestamp"))
        elif time > now + FUTURE_MS:
            detail = f"its time is {(time - now) // 1000:,} s ahead of the clock, over an hour"
            records.refuse(place, Flaw("future", detail))


def _by_partition(records: Records) -> dict[int, Records]:
    first = records.partitions[0]
    if records.partitions.count(first) == records.size:
        return {first: records}
    places = defaultdict(list)
    for place, partition in enumerate(records.partitions):
        places[partition].append(place)
    return {partition: records.pick(found) for partition, found in places.items()}


def _take_through(lane: Lane, bound: int) -> Iterator[Records]:
    while lane.waiting and lane.waiting[0].records.frontiers[0] <= bound:
        held, size, newest_before = lane.waiting.popleft()
        run = held.records() if isinstance(held, Parked) else held
        ready = bisect_right(run.frontiers, bound)
        if ready < run.size:
            lane.waiting.appendleft(Waiting(run.between(ready, run.size), size, newest_before))
        else:
            lane.waiting_bytes -= size
        yield run.between(0, ready)
