"""Count panes: each key's baskets, cut into runs of one length."""

import sys
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from consumer.batches.batch import run_bounds
from consumer.changelog.rows import (
    Key,
    OpenPane,
    Rows,
    SealedPane,
    WindowBounds,
    delete,
    put,
    rows_of,
)
from consumer.panes.basket_buffer import BasketBuffer, without
from consumer.panes.events import Filled, Pending, Progress, Sealed
from consumer.panes.keyed import Keyed
from consumer.panes.open_panes import OpenPanes, lines_between
from consumer.panes.rules import PaneRules
from miner.jit.compiling import Array


class FillingPane(BasketBuffer):
    __slots__ = ("newest", "oldest", "ranges")

    def __init__(self, row: OpenPane | None = None) -> None:
        super().__init__(row)
        self.oldest = row.oldest if row and row.oldest is not None else sys.maxsize
        self.newest = row.newest if row and row.newest is not None else -sys.maxsize
        self.ranges = {span[0]: tuple(span) for span in row.ranges} if row else {}


class CountPanes(OpenPanes):
    """Tells `Sealed` for each pane that fills."""

    def __init__(self, rules: PaneRules, rows: Rows, progress: Progress) -> None:
        super().__init__(rules, rows, progress)
        self._size = rules.window.baskets_per_pane
        self._positions: dict[int, int] = {}
        self._open: dict[Key, FillingPane] = {}
        self._corrections: dict[Key, dict[int, BasketBuffer]] = defaultdict(dict)
        # For each key: how many baskets it has ever had.
        self._taken = {row.key: (row.last + 1) * self._size for row in rows_of(rows, WindowBounds)}
        # A window that was made longer doesn't get its old panes back.
        self._floors = {row.key: row.first for row in rows_of(rows, WindowBounds) if rules.has_ids}
        for row in rows_of(rows, OpenPane):
            self._open[row.key] = FillingPane(row)
            self._taken[row.key] = row.number * self._size + row.taken
        self._touched = set(self._open)

    def note_positions(self, positions: Mapping[int, int]) -> None:
        """Where each partition stands, for the ranges of those that give a pane nothing."""
        self._positions.update(positions)

    def fill(self, keyed: Keyed) -> None:
        batch, keys, sizes = keyed
        taken = np.array([self._taken.get(key, 0) for key in keys])
        places = (taken - sizes.cumsum() + sizes).repeat(sizes) + np.arange(len(batch))
        owners = keyed.owners
        bounds = run_bounds(owners, places // self._size, batch.partitions)
        firsts, lasts = np.array(bounds[:-1]), np.array(bounds[1:]) - 1
        columns = [owners[firsts], lasts + 1 - firsts, places[lasts] + 1, batch.partitions[firsts]]
        columns += [batch.offsets[firsts], batch.offsets[lasts] + 1]
        columns += [edge.reduceat(batch.times, firsts) for edge in (np.minimum, np.maximum)]
        runs = zip(
            lines_between(batch.baskets, bounds), *(c.tolist() for c in columns), strict=True
        )
        full = []
        for lines, owner, baskets, total, partition, first, end, oldest, newest in runs:
            if (pane := self._open.get(key := keys[owner])) is None:
                pane = self._open[key] = FillingPane()
            pane.add(lines, baskets, self._progress.build_trees)
            pane.oldest, pane.newest = min(pane.oldest, oldest), max(pane.newest, newest)
            known = pane.ranges.get(partition)
            pane.ranges[partition] = partition, known[1] if known else first, end
            self._positions[partition], self._taken[key] = end, total
            if total % self._size == 0:
                full.append(self._close(key))
        self._seal(full)
        self._touched.update(keys)
        self._progress.checkpoint.baskets += len(batch)

    def outlook(self, key: Key, times: Array) -> tuple[int, int, Array]:
        pane, taken = divmod(self._taken.get(key, 0), self._size)
        first = max(pane - self._window_panes, self._floors.get(key, 0))
        return first, self._size - taken, np.full(len(times), pane)

    def seal_unfilled(self) -> None:
        self._seal([self._close(key) for key in list(self._open)])

    def compact(self) -> None:
        build = self._progress.build_trees
        compacted = [key for key, pane in self._open.items() if pane.compact(build)]
        self._touched.update(compacted)

    def checkpoint(self) -> None:
        for key in list(self._corrections):
            self._hand_over_corrections(key)
        pending = {}
        for key in self._touched:
            if pane := self._open.get(key):
                text, appends = pane.log(self._progress.build_trees)
                number, taken = divmod(self._taken[key], self._size)
                span = pane.oldest, pane.newest, list(pane.ranges.values())
                row = OpenPane(key, number, taken, *span, text, pane.trees)
                self._progress.store(put(row, appends))
                pending[key] = pane.baskets
        self._touched.clear()
        if pending:
            self._progress.tell(Pending(pending))

    def forget(self, key: Key) -> None:
        self._open.pop(key, None)
        self._corrections.pop(key, None)
        self._floors.pop(key, None)
        self._progress.store(delete(OpenPane, key, self._taken.pop(key, 0) // self._size))

    def _buffer_to_correct(self, key: Key, pane: int, change: int) -> BasketBuffer:
        if pane == self._taken.get(key, 0) // self._size:
            self._touched.add(key)
            return self._open.setdefault(key, FillingPane())
        return self._corrections[key].setdefault(pane, BasketBuffer())

    def _hand_over_corrections(self, key: Key) -> None:
        for number, buffer in self._corrections.pop(key).items():
            self._progress.tell(Filled(key, number, *buffer.finish(self._progress.build_trees)))

    def _close(self, key: Key) -> tuple[Key, int, FillingPane]:
        """Take the key's pane out, with its number and a range for every partition."""
        pane = self._open.pop(key)
        for at, position in self._positions.items():
            if at not in pane.ranges:
                pane.ranges[at] = at, position, position
        return key, (self._taken[key] - 1) // self._size, pane

    def _seal(self, closed: list[tuple[Key, int, FillingPane]]) -> None:
        BasketBuffer.finish_many((pane for _, _, pane in closed), self._progress)
        for key, number, pane in closed:
            if key in self._corrections:
                self._hand_over_corrections(key)
            trees = without(*pane.finish(self._progress.build_trees))
            span = pane.oldest, pane.newest, list(pane.ranges.values())
            self._progress.tell(Sealed(SealedPane(key, number, *span, trees)))
            if pane.logged is not None:
                self._progress.store(delete(OpenPane, key, number))
