"""One partition's event time, which a few wrongly stamped records can't move.

A record that is near the partition's time moves it at once. One that is far ahead doesn't: it is
only noted. Time jumps when those ahead have come to outnumber the others by a long run, or when the
partition has ended in a few of them and nothing has come to contradict them.
"""

from typing import NamedTuple

import numpy as np

from consumer.batches.batch import NO_TIME
from consumer.changelog.rows import PartitionTime
from miner.jit.compiling import Array, kernel

# The run that makes time jump is an eighth of the records seen, within these bounds.
SHORTEST_RUN, LONGEST_RUN, SEEN_FOR_EACH = 8, 1000, 8
SHORTEST_LAST_RUN = 3
RECENT_MS = 60_000  # a record this close to our own clock needs no others to vouch for it

_TIME, _NEWEST, _SEEN, _TRAILING, _AHEAD = range(5)


class Tolerance(NamedTuple):
    near: int
    """A step forward of up to this many milliseconds is believed at once."""
    stale: int
    """A record this far behind is late, and says nothing of the time."""


class PartitionClock:
    """`time` never passes the `now` of the call that moves it. `newest` is not held back so."""

    def __init__(self, row: PartitionTime, tolerance: Tolerance) -> None:
        self._partition, self._tolerance = row.partition, tolerance
        self._state = np.array([row.time, row.newest, row.seen, row.trailing, len(row.ahead)])
        self._ahead = np.empty(LONGEST_RUN, np.int64)
        self._ahead[: len(row.ahead)] = row.ahead

    @property
    def time(self) -> int:
        return int(self._state[_TIME])

    @property
    def newest(self) -> int:
        return int(self._state[_NEWEST])

    @property
    def seen(self) -> int:
        return int(self._state[_SEEN])

    @property
    def ahead(self) -> Array:
        """The times that are too far ahead to believe yet."""
        return self._ahead[: self._state[_AHEAD]]

    def row(self) -> PartitionTime:
        time, newest, seen, trailing, _ = self._state.tolist()
        return PartitionTime(self._partition, time, newest, seen, trailing, self.ahead.tolist())

    def raise_to(self, time: int) -> None:
        self._state[_TIME] = max(self.time, time)

    def follow(self, times: Array, counts: Array, now: int) -> Array:
        """The partition's time after each record. Only those in the mask `counts` are heeded."""
        after, done = np.empty(len(times), np.int64), 0
        times, state = np.ascontiguousarray(times), self._state
        while True:
            done = _follow(times, counts, done, state, self._ahead, *self._tolerance, now, after)
            if done == len(times):
                return after
            self.jump(int(np.sort(self.ahead)[len(self.ahead) // 4]), now)
            after[done] = self.time
            done += 1

    def standing(self, fresh: int) -> Array:
        """The times ahead that the partition ends in, the last first, but for its `fresh` records.

        Each is the earliest of those from it on, so that they all vouch for it.
        """
        trailing = self.ahead[len(self.ahead) - self._state[_TRAILING] :]
        return np.minimum.accumulate(trailing[::-1])[fresh:]

    def settle(self, fresh: int, now: int) -> None:
        """The partition is read to its end, and all but its last `fresh` records have stood."""
        if self._state[_TRAILING] <= fresh:
            return
        agreed = self.standing(fresh)
        is_recent = (now - RECENT_MS <= agreed) & (agreed <= now + self._tolerance.near)
        is_believed = is_recent | (np.arange(len(agreed)) + fresh >= SHORTEST_LAST_RUN - 1)
        if is_believed.any():
            self.jump(int(agreed[is_believed][0]), now)

    def jump(self, time: int, now: int) -> None:
        """Go to this time, and on through the noted ones that are then near."""
        for later in np.sort(self.ahead).tolist():
            if time < later <= time + self._tolerance.near:
                time = later
        self.raise_to(min(time, now))
        # Drop those still ahead that came before a believed record: they were wrongly stamped.
        ahead = self.ahead[np.flatnonzero(self.ahead <= time).max(initial=-1) + 1 :].copy()
        self._ahead[: len(ahead)] = ahead
        trailing = min(self._state[_TRAILING], len(ahead))
        self._state[[_NEWEST, _TRAILING, _AHEAD]] = max(self.newest, time), trailing, len(ahead)


@kernel
def _follow(
    times: Array,
    counts: Array,
    first: int,
    state: Array,
    ahead: Array,
    near: int,
    stale: int,
    now: int,
    after: Array,
) -> int:
    """Returns the place of a record that completes a run, or else the number of records."""
    time, newest, seen = state[_TIME], state[_NEWEST], state[_SEEN]
    trailing, noted, stop = state[_TRAILING], state[_AHEAD], len(times)
    for place in range(first, len(times)):
        if counts[place] and times[place] >= time - stale:
            seen += 1
            if time != NO_TIME and times[place] <= time + near:
                time, newest = max(time, min(times[place], now)), max(newest, times[place])
                trailing, noted = 0, max(noted - 1, 0)
            else:
                ahead[noted] = times[place]
                trailing, noted = trailing + 1, noted + 1
                if noted >= min(max(seen // SEEN_FOR_EACH, SHORTEST_RUN), LONGEST_RUN):
                    stop = place
                    break
        after[place] = time
    state[_TIME], state[_NEWEST], state[_SEEN] = time, newest, seen
    state[_TRAILING], state[_AHEAD] = trailing, noted
    return stop
