"""The windows that are due, from the commit that makes each due to the one that publishes it.

A pending result names its panes, and doesn't list their trees. A pane that changes or leaves
meanwhile is kept as it was, once, for all the results that wait.
"""

import time
from collections import Counter, deque
from operator import attrgetter
from typing import NamedTuple

from consumer.changelog.rows import (
    Key,
    PendingResult,
    RetiredPane,
    SealedPane,
    delete,
    put,
    rows_of,
)
from consumer.changelog.store import Store
from consumer.windows.view import Description


class Due(NamedTuple):
    row: PendingResult
    since: float
    """On the monotonic clock."""
    offsets: int
    """The sum of the shard's positions before the input that made it due."""


class PendingResults:
    """Taken and published in order."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._untaken: deque[Due] = deque()
        self._taken: deque[Due] = deque()
        self._next_serial = 0
        self._schedules = Counter[str]()
        # For each key with a pending result: its newest one's serial, and their last pane.
        self._newest: dict[Key, tuple[int, int]] = {}
        self._retired: dict[tuple[Key, int], list[RetiredPane]] = {}
        self._retirements: deque[RetiredPane] = deque()
        for row in sorted(rows_of(store.rows, PendingResult), key=attrgetter("serial")):
            self._queue(row)
        for pane in sorted(rows_of(store.rows, RetiredPane), key=attrgetter("until")):
            self._keep(pane)

    def __len__(self) -> int:
        """How many are yet to be taken."""
        return len(self._untaken)

    @property
    def oldest(self) -> Due | None:
        """The first that is not published."""
        return next((queue[0] for queue in (self._taken, self._untaken) if queue), None)

    def has(self, key: Key) -> bool:
        return key in self._newest

    def has_schedule(self, id: str) -> bool:
        return self._schedules[id] > 0

    def add(self, schedule: str, key: Key, description: Description) -> None:
        self._queue(row := PendingResult(self._next_serial, schedule, key, description))
        self._store.stage([put(row)])

    def take(self) -> Due | None:
        if not self._untaken:
            return None
        self._taken.append(due := self._untaken.popleft())
        return due

    def published(self, serial: int) -> None:
        row = self._taken.popleft().row
        assert row.serial == serial
        self._schedules -= Counter([row.schedule])
        edits = [delete(PendingResult, serial)]
        if self._newest[row.key][0] == serial:
            del self._newest[row.key]
        while self._retirements and self._retirements[0].until <= serial + 1:
            key, number, until, *_ = self._retirements.popleft()
            edits.append(delete(RetiredPane, key, number, until))
            del self._retired[key, number][0]
            if not self._retired[key, number]:
                del self._retired[key, number]
        self._store.stage(edits)

    def retire(self, pane: SealedPane) -> None:
        """Call it with a pane as it is, empty if it has nothing, before it changes or leaves."""
        serial, last_pane = self._newest.get(pane.key, (-1, -1))
        kept = self._retired.get((pane.key, pane.number))
        if serial >= 0 and pane.number <= last_pane and not (kept and kept[-1].until > serial):
            content = pane.oldest, pane.newest, pane.trees
            self._keep(row := RetiredPane(pane.key, pane.number, self._next_serial, *content))
            self._store.stage([put(row)])

    def as_of(self, row: PendingResult, number: int) -> RetiredPane | None:
        """The pane as it was when that result fell due, if it has changed since."""
        versions = self._retired.get((row.key, number), ())
        return next((pane for pane in versions if pane.until > row.serial), None)

    def _queue(self, row: PendingResult) -> None:
        last_pane = max(self._newest.get(row.key, (0, -1))[1], row.description["last_pane"] or 0)
        self._newest[row.key], self._next_serial = (row.serial, last_pane), row.serial + 1
        self._schedules[row.schedule] += 1
        self._untaken.append(Due(row, time.monotonic(), sum(self._store.manifest.offsets.values())))

    def _keep(self, pane: RetiredPane) -> None:
        self._retired.setdefault((pane.key, pane.number), []).append(pane)
        self._retirements.append(pane)
