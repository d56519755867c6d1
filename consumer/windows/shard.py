"""One shard's state machine: records and a clock in; results to mine and changelog records out."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from consumer.changelog.frames import Record
from consumer.changelog.rows import Key, LastTop
from consumer.changelog.store import Store
from consumer.panes.builder import PaneBuilder
from consumer.panes.events import Checkpoint
from consumer.panes.rules import PaneRules
from consumer.settings import Schedule
from consumer.windows.pending import Due, PendingResults
from consumer.windows.schedules import Schedules
from consumer.windows.view import View
from consumer.windows.windows import Windows


class Size(NamedTuple):
    windows: int = 0
    baskets: int = 0
    items: int = 0
    pending: int = 0
    nbytes: int = 0
    end: int = 0
    """The event time that the newest window reaches."""


class Shard:
    """Three roles take turns with it, on one thread or on several.

    The reader drives `builder`, which is its alone, and hands over checkpoints. The committer calls
    `apply`, `published`, `reschedule` and `take_records`, and must commit those records before any
    other. Miners call the rest. A view shows only what the commit under way, or an earlier one,
    carries, so no result can speak of a window that a crash then takes back.
    """

    def __init__(
        self,
        rules: PaneRules,
        schedules: Sequence[Schedule],
        store: Store,
        builder: PaneBuilder,
        observe_slide: Callable[[float], None] = lambda seconds: None,
    ) -> None:
        self.builder, self.store = builder, store
        self._lock = threading.Lock()
        self.is_keyed = rules.window.per_key
        self._pending = PendingResults(store)
        self._schedules = Schedules(schedules, store)
        self._windows = Windows(rules, store, self._pending, self._forget_if_done, observe_slide)
        self._windows.follow(self.schedules)
        self._newly_due = 0
        self.size = Size()
        """As of the last change."""
        self.apply(builder.checkpoint())

    @property
    def schedules(self) -> Sequence[Schedule]:
        return list(self._schedules.by_id.values())

    @property
    def keeps_up(self) -> bool:
        """Whether all that is left to mine came with the last checkpoint."""
        return len(self._pending) <= self._newly_due

    @property
    def has_due(self) -> bool:
        return bool(self._pending)

    @property
    def oldest_due(self) -> Due | None:
        with self._lock:
            return self._pending.oldest

    @property
    def has_aged_out(self) -> bool:
        return self._windows.has_aged_out

    def apply(self, checkpoint: Checkpoint) -> None:
        checkpoint.await_trees()
        with self._lock:
            self.store.stage(checkpoint.edits)
            waiting = len(self._pending)
            for event in checkpoint.events:
                self._windows.apply(event)
            self._newly_due = len(self._pending) - waiting
            self.store.manifest.offsets = checkpoint.positions
        self._measure()

    def published(self, serial: int | None, key: Key, top: LastTop | None) -> None:
        """A schedule's result is in this commit. `serial` is its pending result's, if any."""
        with self._lock:
            if top:
                self._schedules.store_top(top)
            if serial is not None:
                self._pending.published(serial)
            self._forget_if_done(key)

    def reschedule(self, change: Schedule | str, most: int) -> tuple[str | None, list[Any]]:
        """Add a schedule, or remove the one with this id.

        Returns why that can't be done, if so, and the added schedules.
        """
        with self._lock:
            if isinstance(change, str):
                problem = self._schedules.remove(change)
            elif not (problem := self._schedules.add(change, most)):
                self._windows.queue_all(change.id)
            self._windows.follow(self.schedules)
            return problem, self._schedules.added

    def compact(self) -> None:
        """For the reader: save what memory it can. The next checkpoint measures it."""
        self.builder.compact()
        with self._lock:
            trees = list(self._windows.trees.values())
        for tree in trees:
            tree.forget()

    def take_records(self, chunk_bytes: int) -> list[Record]:
        self._measure()
        return self.store.take_records(chunk_bytes)

    def take_due(self) -> tuple[Due, Schedule | None, View] | None:
        """The next window to mine, and its schedule unless gone. `published` must follow."""
        with self._lock:
            if (due := self._pending.take()) is None:
                return None
            schedule = self._schedules.by_id.get(due.row.schedule)
            return due, schedule, self._windows.view_as_of(due.row)

    def has_pending(self, schedule: str) -> bool:
        with self._lock:
            return self._pending.has_schedule(schedule)

    def view(self, key: Key) -> View | None:
        """The key's newest window, if it has one."""
        with self._lock:
            return self._windows.view(key)

    def window_keys(self) -> list[Key]:
        with self._lock:
            return list(self._windows.windows)

    def diff_top(
        self, key: Key, schedule: Schedule, patterns: Sequence[bytes]
    ) -> tuple[dict[str, list[bytes]], LastTop]:
        with self._lock:
            return self._schedules.diff_top(key, schedule, patterns)

    def remember_top(self, top: LastTop) -> None:
        """Its result is sure to be published."""
        with self._lock:
            self._schedules.remember_top(top)

    def _forget_if_done(self, key: Key) -> None:
        if key not in self._windows.windows and not self._pending.has(key):
            self._schedules.forget(key)

    def _measure(self) -> None:
        with self._lock:
            stale = self._windows.stale_views()
            trees = list(self._windows.trees.values())
        for view in stale:
            _ = view.snapshot
        totals = self._windows.totals
        items = totals.items if self.is_keyed else trees[0].items
        nbytes = self.store.nbytes + sum(tree.nbytes for tree in trees)
        self.size = Size(
            len(self._windows.windows), totals.baskets, items, totals.pending, nbytes, totals.end
        )
