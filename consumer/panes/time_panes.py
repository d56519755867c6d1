"""Time panes: baskets sorted by when they happened, and sealed by the watermark."""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter

from consumer.batches.batch import run_bounds
from consumer.changelog.rows import Key, OpenPane, Rows, SealedPane, delete, put, rows_of
from consumer.panes.basket_buffer import BasketBuffer
from consumer.panes.events import Advanced, Filled, Pending, Progress
from consumer.panes.keyed import Keyed
from consumer.panes.open_panes import OpenPanes, lines_between
from consumer.panes.rules import PaneRules
from consumer.panes.watermark import NEVER
from miner import PaneTree
from miner.jit.compiling import Array


class TimePanes(OpenPanes):
    """Tells `Filled` and `Advanced` as the watermark seals panes.

    With `forwards`, the window is elsewhere: every basket is handed over before the next seal or
    checkpoint, whether or not its pane has ended.
    """

    def __init__(
        self, rules: PaneRules, rows: Rows, progress: Progress, forwards: bool = False
    ) -> None:
        super().__init__(rules, rows, progress)
        assert rules.grid
        self._grid, self._forwards = rules.grid, forwards
        self.sealed = rules.sealed_range(rows)
        self._open: defaultdict[int, dict[Key, BasketBuffer]] = defaultdict(dict)
        self._pending = Counter[Key]()
        self._recounted: set[Key] = set()
        self._touched: set[tuple[int, Key]] = set()
        # For each key whose window holds a basket: the newest pane that does.
        panes = sorted(rows_of(rows, SealedPane), key=attrgetter("number"))
        self._held = {row.key: row.number for row in panes}
        for row in rows_of(rows, OpenPane):
            buffer = self._open[row.number][row.key] = BasketBuffer(row)
            self._pending[row.key] += buffer.baskets
            self._recounted.add(row.key)

    @property
    def next_due(self) -> int:
        """No window holds a basket before the watermark gets this far."""
        if self._held or (self._forwards and self._open):
            return -1
        return self._grid.start_of(min(self._open)) if self._open else NEVER

    @property
    def busy_windows(self) -> int:
        """How many windows hold a basket."""
        return len(self._held)

    @property
    def last_seal(self) -> int:
        """The watermark that seals every pane that is open now."""
        return self._grid.start_of(max(self._open, default=self.sealed.last) + 1)

    def fill(self, keyed: Keyed) -> None:
        """Take baskets that aren't late. One for a sealed pane joins it before the next result."""
        baskets, owners = keyed.batch.baskets, keyed.owners
        panes = self._grid.panes_of(keyed.batch.times)
        if panes.min() != panes.max():
            order = panes.argsort(kind="stable")
            baskets, owners, panes = baskets[order], owners[order], panes[order]
        bounds = run_bounds(owners, panes)
        places = zip(owners[bounds[:-1]].tolist(), panes[bounds[:-1]].tolist(), strict=True)
        runs = zip(places, pairwise(bounds), lines_between(baskets, bounds), strict=True)
        for (owner, pane), (first, stop), lines in runs:
            buffer = self._buffer_to_correct(keyed.keys[owner], pane, stop - first)
            buffer.add(lines, stop - first, self._progress.build_trees)
        self._progress.checkpoint.baskets += len(baskets)

    def receive(self, pane: int, trees: Sequence[PaneTree], removed: PaneTree | None) -> None:
        """Take what a reader has forwarded."""
        change = sum(map(len, trees)) - len(removed or ())
        buffer = self._buffer_to_correct(None, pane, change)
        buffer.add_trees(trees)
        if removed:
            buffer.remove(removed.lines(), len(removed))

    def outlook(self, key: Key, times: Array) -> tuple[int, int, Array]:
        return self.sealed.first, sys.maxsize, self._grid.panes_of(times)

    def next_seal(self, watermark: int) -> int:
        return self._grid.start_of(self._grid.pane_of(watermark) + 1)

    def advance(self, watermark: int) -> None:
        if (last := self._grid.pane_of(watermark) - 1) <= self.sealed.last:
            return
        self._hand_over(self.sealed.last)
        for pane in sorted(pane for pane in self._open if pane <= last):
            self._seal_through(pane - 1)
            self._hand_over(pane)
            self._seal_through(pane)
        self._seal_through(last)
        self._held = {key: pane for key, pane in self._held.items() if pane >= self.sealed.first}

    def compact(self) -> None:
        compacted = [
            (pane, key)
            for pane, buffers in self._open.items()
            for key, buffer in buffers.items()
            if buffer.compact(self._progress.build_trees)
        ]
        self._touched.update(compacted)

    def checkpoint(self) -> None:
        self._hand_over(self.sealed.last)
        self._report_pending()
        self._progress.store(put(self.sealed))
        for pane, key in self._touched:
            if pane in self._open and (buffer := self._open[pane].get(key)):
                text, appends = buffer.log(self._progress.build_trees)
                row = OpenPane(key, pane, text=text, trees=buffer.trees)
                self._progress.store(put(row, appends))
        self._touched.clear()

    def forget(self, key: Key) -> None:
        for pane, buffers in self._open.items():
            if buffers.pop(key, None):
                self._progress.store(delete(OpenPane, key, pane))
        self._held.pop(key, None)
        self._pending.pop(key, None)
        self._recounted.discard(key)

    def _buffer_to_correct(self, key: Key, pane: int, change: int) -> BasketBuffer:
        if (buffer := self._open[pane].get(key)) is None:
            buffer = self._open[pane][key] = BasketBuffer()
        self._touched.add((pane, key))
        self._pending[key] += change
        self._recounted.add(key)
        return buffer

    def _hand_over(self, last: int) -> None:
        """Give the windows all baskets of the panes up to `last`."""
        for pane in [pane for pane in self._open if pane <= last or self._forwards]:
            BasketBuffer.finish_many(self._open[pane].values(), self._progress)
            for key, buffer in self._open.pop(pane).items():
                self._progress.tell(Filled(key, pane, *buffer.finish(self._progress.build_trees)))
                if not self._forwards:
                    self._held[key] = max(pane, self._held.get(key, pane))
                self._pending[key] -= buffer.baskets
                self._recounted.add(key)
                if buffer.logged is not None:
                    self._progress.store(delete(OpenPane, key, pane))

    def _seal_through(self, last: int) -> None:
        if last > self.sealed.last:
            self.sealed = self.sealed.slid_to(last, self._window_panes)
            self._report_pending()
            self._progress.tell(Advanced(last))

    def _report_pending(self) -> None:
        if self._recounted:
            self._progress.tell(Pending({key: self._pending[key] for key in self._recounted}))
            for key in self._recounted:
                if not self._pending[key]:
                    del self._pending[key]
            self._recounted.clear()
