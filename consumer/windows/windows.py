"""A shard's sealed panes: one window for each key, and which schedules each slide makes due."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from consumer.settings import Schedule, WindowSettings
from consumer.windows.events import Advanced, Event, Expired, Filled, Pending, Span
from consumer.windows.records import Key
from consumer.windows.rows import Edit, Rows, delete, put, rows_of
from consumer.windows.time_panes import Reach
from consumer.windows.view import View, describe, offsets_of, times_of
from consumer.windows.window import NO_PANE, Pane, Size, Window


class Due(NamedTuple):
    schedule: Schedule
    key: Key
    view: View


@dataclass(slots=True)
class Totals:
    """Sums over a shard's windows."""

    baskets: int = 0
    items: int = 0
    nbytes: int = 0
    pending: int = 0

    def count(self, size: Size, sign: int) -> None:
        self.baskets += sign * size.baskets
        self.items += sign * size.items
        self.nbytes += sign * size.nbytes


class Windows:
    """One thread applies events and takes the edits. Any thread may ask for a view."""

    def __init__(
        self,
        settings: WindowSettings,
        schedules: Sequence[Schedule],
        has_offsets: bool,
        rows: Rows,
        observe_slide: Callable[[float], None] = lambda seconds: None,
    ) -> None:
        self._settings = settings
        self._pane_ms = settings.pane_ms
        self._every = [(each.every_panes, each) for each in schedules if each.every_panes]
        self._has_offsets = has_offsets and not self._pane_ms
        self._observe_slide = observe_slide
        self._lock = threading.Lock()
        self._windows: dict[Key, Window] = {}
        self._edits: list[Edit] = []
        self._reach = Reach.restore(rows, settings.panes)
        self._active: dict[Key, Window] = {}
        """With time panes: the windows that the next slide could change or publish."""
        self.totals = Totals()
        self._restore(rows)

    def __contains__(self, key: Key) -> bool:
        return key in self._windows

    def __len__(self) -> int:
        return len(self._windows)

    def all_keys(self) -> list[Key]:
        with self._lock:
            return list(self._windows)

    def view(self, key: Key) -> View | None:
        with self._lock:
            window = self._windows.get(key)
            return self._view(window) if window else None

    def apply(self, event: Event) -> list[Due]:
        if isinstance(event, Filled):
            return self._fill(event)
        with self._lock:
            match event:
                case Advanced(last_pane):
                    dues = enumerate(self._advance(last_pane))
                    return [due._replace(view=due.view.behind(n)) for n, due in dues]
                case Pending(baskets):
                    for key, pending in baskets.items():
                        self._set_pending(self._window(key), pending)
                case Expired(key) if key in self._windows:
                    self._forget(key)
        return []

    def take_edits(self) -> list[Edit]:
        edits, self._edits = self._edits, []
        return edits

    def _restore(self, rows: Rows) -> None:
        if not self._settings.per_key:
            self._window(None)
        for (key,), (first, stop), _ in rows_of(rows, "window"):
            self._window(key).filled = range(first, stop)
        for (key, number), span, row in rows_of(rows, "pane"):
            self._window(key).panes[number] = Pane(tuple(row.trees), span and Span(*span))
        for key, window in self._windows.items():
            self._slide(key, window)
        if self._pane_ms:
            self._active = {key: each for key, each in self._windows.items() if each.filled}

    def _window(self, key: Key) -> Window:
        if (window := self._windows.get(key)) is None:
            window = self._windows[key] = Window()
        return window

    def _fill(self, event: Filled) -> list[Due]:
        key, number = event.key, event.pane
        known = self._windows[key].panes.get(number, NO_PANE) if key in self else NO_PANE
        trees = known.trees_with(event.tree)  # may be slow, so outside the lock
        with self._lock:
            window = self._window(key)
            window.panes[number] = Pane(trees, event.span)
            filled = window.filled or range(number, number + 1)
            window.filled = range(min(filled.start, number), max(filled.stop, number + 1))
            self._edits.append(put(("pane", key, number), event.span, trees))
            self._edits.append(put(("window", key), (window.filled.start, window.filled.stop)))
            if not self._pane_ms:
                self._set_pending(window, 0)
                self._slide(key, window)
                return self._due(key, window, number)
            self._active[key] = window
            if number <= self._reach.last:
                self._slide(key, window)
            return []

    def _advance(self, last: int) -> Iterator[Due]:
        """Slide from one due pane to the next, so that a gap of years costs no time."""
        panes = self._settings.panes
        longest = max((every for every, _ in self._every), default=0)
        while self._reach.last < last:
            due = [self._reach.last + 1 + -(self._reach.last + 2) % n for n, _ in self._every]
            step = min([last, *due]) if self._active else last
            self._reach = self._reach.slid_to(step, panes)
            for key, window in list(self._active.items()):
                self._slide(key, window)
                yield from self._due(key, window, step)
                if window.filled.stop + panes + longest <= step + 1:
                    del self._active[key]

    def _due(self, key: Key, window: Window, last: int) -> list[Due]:
        """A schedule rests once its previous window, too, came after the last basket."""
        quiet_panes = last - window.filled[-1] - self._settings.panes
        due = [each for n, each in self._every if (last + 1) % n == 0 and quiet_panes < n]
        view = self._view(window) if due else None
        return [Due(schedule, key, view) for schedule in due] if view else []

    def _covered(self, window: Window) -> range:
        """The numbers of the window's panes."""
        if not window.filled:
            return window.filled
        if self._pane_ms:
            return range(max(self._reach.first, window.filled.start), self._reach.last + 1)
        first = max(min(window.panes), window.filled.stop - self._settings.panes)
        return range(first, window.filled.stop)

    def _slide(self, key: Key, window: Window) -> None:
        started = time.perf_counter()
        covered = self._covered(window)
        for number in [number for number in window.panes if number < covered.start]:
            del window.panes[number]
            self._edits.append(delete(("pane", key, number)))
        self.totals.count(window.size, -1)
        window.hold(covered, one_of_many=self._settings.per_key)
        self.totals.count(window.size, +1)
        self._observe_slide(time.perf_counter() - started)

    def _view(self, window: Window) -> View:
        covered = self._covered(window)
        spans = [pane.span for _, pane in sorted(window.panes.items()) if pane.span]
        times = times_of(spans)
        if self._pane_ms and covered:
            times = covered.start * self._pane_ms, covered.stop * self._pane_ms
        offsets = offsets_of(spans) if self._has_offsets else None
        description = describe(covered, window.size.baskets, window.pending, times, offsets)
        return View(window.held, description, window.snapshot())

    def _set_pending(self, window: Window, pending: int) -> None:
        self.totals.pending += pending - window.pending
        window.pending = pending

    def _forget(self, key: Key) -> None:
        window = self._windows.pop(key)
        self._active.pop(key, None)
        self._set_pending(window, 0)
        self.totals.count(window.size, -1)
        self._edits += [delete(("pane", key, number)) for number in window.panes]
        self._edits.append(delete(("window", key)))
