"""A shard's sealed panes: one window for each key, and which schedules each slide makes due."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from consumer.changelog.rows import (
    Key,
    PendingResult,
    RetiredPane,
    SealedPane,
    SealedRange,
    WindowBounds,
    delete,
    put,
    rows_of,
)
from consumer.changelog.store import Store
from consumer.panes.basket_buffer import with_trees, without
from consumer.panes.events import Advanced, Aged, Event, Expired, Filled, Pending, Sealed
from consumer.panes.rules import PaneRules
from consumer.settings import Schedule
from consumer.windows.pending import PendingResults
from consumer.windows.view import Description, SlidingTree, Span, View, describe, offsets_of

# A key's window that is smaller keeps no header table. The table would triple its memory, and
# making one for a query costs less than the query.
SMALL_BASKETS = 2000


@dataclass(slots=True)
class Window:
    panes: dict[int, SealedPane] = field(default_factory=dict)
    """Only those that have had a basket."""
    first: int = 0
    last: int = -1
    """The newest pane that has had a basket. -1 before any has."""
    pending: int = 0


@dataclass(slots=True)
class Totals:
    """Sums over a shard's windows."""

    baskets: int = 0
    items: int = 0
    """Distinct in each tree."""
    pending: int = 0
    end: int = 0
    """The latest time that any has reached."""


class Windows:
    """`dropped` is told of each key whose window expires, or drains for good."""

    def __init__(
        self,
        rules: PaneRules,
        store: Store,
        pending: PendingResults,
        dropped: Callable[[Key], None],
        observe_slide: Callable[[float], None],
    ) -> None:
        self._rules, self._grid, self._panes = rules, rules.grid, rules.window.panes
        self._store, self._pending, self._dropped = store, pending, dropped
        self._observe_slide = observe_slide
        self._every: Sequence[tuple[int, str]] = ()
        self._aged = -1
        self._windows: dict[Key, Window] = {} if rules.window.per_key else {None: Window()}
        self._trees: dict[Key, SlidingTree] = {k: SlidingTree(observe_slide) for k in self._windows}
        self._moved: set[Key] = set(self._trees)
        self.totals = Totals()
        self._seal(rules.sealed_range(store.rows))
        for key, first, last in rows_of(store.rows, WindowBounds):
            self._windows[key] = Window(first=first, last=last)
        for pane in rows_of(store.rows, SealedPane):
            self._windows[pane.key].panes[pane.number] = pane
            self._count(pane, +1)
        for key, window in self._windows.items():  # it may have been made shorter
            if self._covered(window).start > window.first:
                self._evict(key, window)
                self._store_bounds(key, window)
        # With time panes: the windows that the next slide could change or publish.
        self._active = {
            key: each for key, each in self._windows.items() if self._grid and each.last >= 0
        }

    @property
    def windows(self) -> Mapping[Key, Window]:
        return self._windows

    @property
    def trees(self) -> Mapping[Key, SlidingTree]:
        return self._trees

    @property
    def has_aged_out(self) -> bool:
        """Whether silence has lasted for longer than the window."""
        return self._aged >= self._sealed.last + self._panes

    def follow(self, schedules: Iterable[Schedule]) -> None:
        self._every = [(each.every_panes, each.id) for each in schedules if each.every_panes]

    def apply(self, event: Event) -> None:
        match event:
            case Sealed(pane):
                window = self._set(pane)
                self._set_pending(window, 0)
                self._evict(pane.key, window)
                self._store_bounds(pane.key, window)
                self._queue_due(pane.key, window, pane.number)
            case Filled(key, number, trees, removed):
                old = self._window(key).panes.get(number) or SealedPane(key, number)
                trees = without(with_trees(old.trees, trees), removed)
                self._store_bounds(key, window := self._set(old._replace(trees=trees)))
                if self._grid:
                    self._active[key] = window
            case Advanced(last_pane):
                self._advance(last_pane)
            case Aged(last_pane):
                self._aged = last_pane
            case Pending(baskets):
                for key, pending in baskets.items():
                    self._set_pending(self._window(key), pending)
            case Expired(key) if key in self._windows:
                self._drop(key)

    def stale_views(self) -> list[View]:
        """Views of the windows whose header tables may still hold trees that have left."""
        keys = [key for key in self._moved & self._trees.keys() if not self._pending.has(key)]
        self._moved = (self._moved & self._trees.keys()) - set(keys)
        return [view for key in keys if (view := self.view(key, aged=False))]

    def view(self, key: Key, aged: bool = True) -> View | None:
        """The newest window. Through a silence it goes on ageing, which discards nothing."""
        if (window := self._windows.get(key)) is None:
            return None
        numbers = self._covered(window, self._aged if aged else -1)
        panes = [window.panes.get(number) for number in numbers]
        return self._view(key, numbers, panes, self._describe(window, numbers))

    def view_as_of(self, row: PendingResult) -> View:
        first, last = row.description["first_pane"], row.description["last_pane"]
        numbers = range(0) if first is None else range(first, last + 1)
        current = self._windows[row.key].panes if row.key in self._windows else {}
        panes = [self._pending.as_of(row, number) or current.get(number) for number in numbers]
        return self._view(row.key, numbers, panes, row.description)

    def queue_all(self, schedule: str) -> None:
        """Make every window due now."""
        for key, window in self._windows.items():
            self._pending.add(
                schedule, key, self._describe(window, self._covered(window, self._aged))
            )

    def _view(
        self,
        key: Key,
        numbers: range,
        panes: Sequence[SealedPane | RetiredPane | None],
        description: Description,
    ) -> View:
        if (
            key in self._windows
            and description["baskets"] >= SMALL_BASKETS
            and key not in self._trees
        ):
            self._trees[key] = SlidingTree(self._observe_slide)
        trees = [pane.trees if pane else () for pane in panes]
        spans = list(map(self._span, numbers, panes))
        return View(trees, spans, description, bool(self._grid), self._trees.get(key))

    def _span(self, number: int, pane: SealedPane | RetiredPane | None) -> Span:
        if self._grid:
            return self._grid.start_of(number), self._grid.start_of(number + 1)
        if pane is None or pane.oldest is None or pane.newest is None or pane.oldest < 0:
            return None
        return pane.oldest, pane.newest + 1

    def _describe(self, window: Window, numbers: range) -> Description:
        panes = [pane for number in numbers if (pane := window.panes.get(number))]
        if self._grid:
            spans = [self._span(number, None) for number in (*numbers[:1], *numbers[-1:])]
        else:
            spans = [self._span(pane.number, pane) for pane in panes]
        return describe(numbers, spans, bool(self._grid)) | {
            "baskets": sum(len(tree) for pane in panes for tree in pane.trees),
            "pending": window.pending,
            "offsets": offsets_of(panes) if self._rules.has_offsets else None,
        }

    def _covered(self, window: Window, aged: int = -1) -> range:
        """The numbers of the window's panes."""
        if window.last < 0:
            return range(0)
        last = max(self._sealed.last, aged) if self._grid else window.last
        first = max(window.first, last + 1 - self._panes, self._sealed.first)
        return range(first, last + 1)

    def _window(self, key: Key) -> Window:
        if (window := self._windows.get(key)) is None:
            window = self._windows[key] = Window()
        return window

    def _set(self, pane: SealedPane) -> Window:
        key, number, window = pane.key, pane.number, self._window(pane.key)
        if old := window.panes.get(number):
            self._remove(old)
        elif self._pending.has(key) or key in self._trees:
            self._remove(SealedPane(key, number))
        window.panes[number] = pane
        self._count(pane, +1)
        window.first = min(window.first, number) if window.last >= 0 else number
        window.last = max(window.last, number)
        self._store.stage([put(pane)])
        return window

    def _store_bounds(self, key: Key, window: Window) -> None:
        """With time panes, `first` may fall behind: the sealed range is stored too."""
        self._store.stage([put(WindowBounds(key, window.first, window.last))])

    def _remove(self, pane: SealedPane) -> None:
        self._pending.retire(pane)
        self._count(pane, -1)
        if pane.key in self._trees:
            self._moved.add(pane.key)

    def _count(self, pane: SealedPane, sign: int) -> None:
        self.totals.end = max(self.totals.end, pane.newest or 0)
        for tree in pane.trees:
            self.totals.baskets += sign * len(tree)
            self.totals.items += sign * len(tree.counts)

    def _evict(self, key: Key, window: Window, first: int | None = None) -> None:
        """Drop the panes before `first`, or else those that have left the window."""
        first = self._covered(window).start if first is None else first
        if first <= window.first:
            return
        is_step = first - window.first <= len(window.panes)
        for number in range(window.first, first) if is_step else list(window.panes):
            if number < first and (pane := window.panes.pop(number, None)):
                self._remove(pane)
                self._store.stage([delete(SealedPane, key, number)])
        window.first = first

    def _advance(self, last: int) -> None:
        """Slide from one due pane to the next, so that a gap of years costs no time."""
        longest = max((every for every, _ in self._every), default=0)
        while self._sealed.last < last:
            due = [self._sealed.last + 1 + -(self._sealed.last + 2) % n for n, _ in self._every]
            step = min([last, *due]) if self._active else last
            self._seal(self._sealed.slid_to(step, self._panes))
            for key, window in list(self._active.items()):
                self._evict(key, window)
                self._queue_due(key, window, step)
                if not window.panes and window.last + self._panes + longest <= step + 1:
                    self._rest(key, window)

    def _seal(self, sealed: SealedRange) -> None:
        self._sealed = sealed
        if self._grid and sealed.last >= 0:
            self.totals.end = self._grid.start_of(sealed.last + 1)

    def _rest(self, key: Key, window: Window) -> None:
        del self._active[key]
        if key is not None and not window.pending:
            self._drop(key)

    def _queue_due(self, key: Key, window: Window, last: int) -> None:
        """After a window's last basket has left, each schedule publishes it once more, empty."""
        quiet_panes = last - window.last - self._panes
        if due := [id for n, id in self._every if (last + 1) % n == 0 and quiet_panes < n]:
            description = self._describe(window, self._covered(window))
            for id in due:
                self._pending.add(id, key, description)

    def _set_pending(self, window: Window, pending: int) -> None:
        self.totals.pending += pending - window.pending
        window.pending = pending

    def _drop(self, key: Key) -> None:
        window = self._windows.pop(key)
        self._evict(key, window, first=window.last + 1)
        self._set_pending(window, 0)
        self._active.pop(key, None)
        self._trees.pop(key, None)
        self._store.stage([delete(WindowBounds, key)])
        self._dropped(key)
