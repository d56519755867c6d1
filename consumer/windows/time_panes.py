"""Time panes: baskets sorted by when they happened, and sealed by the watermark."""

import sys
from collections import Counter, defaultdict
from typing import NamedTuple, Self

from consumer.windows.events import Advanced, Event, Filled, Pending, Seal
from consumer.windows.records import Key, Records
from consumer.windows.rows import Edit, Rows, delete, fields_of, put, rows_of
from consumer.windows.tray import Tray


class Reach(NamedTuple):
    """The run of sealed panes that windows cover. It holds none before the first seal."""

    first: int = 0
    last: int = -1

    @classmethod
    def restore(cls, rows: Rows, panes: int) -> Self:
        stored = cls(*fields_of(rows, ("reach",), ()))
        return stored.slid_to(stored.last, panes)

    def slid_to(self, last: int, panes: int) -> Self:
        """`first` never retreats: a window that was made longer can't get old panes back."""
        return type(self)(max(self.first, last - panes + 1), last)


class TimePanes:
    """Appends `Filled` and `Advanced` to `events` as the watermark seals panes."""

    def __init__(
        self, pane_ms: int, panes: int, rows: Rows, events: list[Event], seal: Seal
    ) -> None:
        self.pane_ms = pane_ms
        self._panes = panes
        self._events = events
        self._tree_of = seal
        self._reach = Reach.restore(rows, panes)
        self._open: defaultdict[int, defaultdict[Key, Tray]] = defaultdict(
            lambda: defaultdict(Tray)
        )
        self._pending = Counter[Key]({name[1]: 0 for name in rows if name[0] == "window"})
        self._recounted: set[Key] = set()
        self._touched: set[tuple[int, Key]] = set()
        self._deleted: list[Edit] = []
        self._fills = Counter(name[2] for name in rows if name[0] == "pane")
        """For each pane of the window, how many keys have baskets in it, or more."""
        for (key, pane), _, row in rows_of(rows, "open"):
            self._pending[key] += self._open[pane][key].load(row).baskets
            self._recounted.add(key)

    @property
    def start(self) -> int:
        """When the window starts. Anything older is late."""
        return self._reach.first * self.pane_ms

    @property
    def next_seal(self) -> int:
        """The watermark that seals one more pane."""
        return (self._reach.last + 2) * self.pane_ms

    @property
    def last_seal(self) -> int:
        """The watermark that seals every pane that is open now."""
        return (max(self._open, default=self._reach.last) + 1) * self.pane_ms

    @property
    def busy_windows(self) -> int:
        """At most how many windows the next seals slide."""
        trays = self._fills.total() + sum(map(len, self._open.values()))
        return max(min(trays, len(self._pending)), 1)

    @property
    def next_basket(self) -> int:
        """No window holds a basket before the watermark gets this far."""
        if self._fills:
            return 0
        return min(self._open) * self.pane_ms if self._open else sys.maxsize

    def add(self, records: Records) -> None:
        """Take baskets of one key that aren't late. One for a sealed pane joins it at a cut."""
        key = records.keys[0]
        by_pane: dict[int, list[bytes]] = defaultdict(list)
        if (first := min(records.times) // self.pane_ms) == max(records.times) // self.pane_ms:
            by_pane[first] = records.baskets
        else:
            for time, basket in zip(records.times, records.baskets, strict=True):
                by_pane[time // self.pane_ms].append(basket)
        for pane, baskets in by_pane.items():
            self._open[pane][key].extend(baskets)
            self._touched.add((pane, key))
        self._pending[key] += records.size
        self._recounted.add(key)

    def advance(self, watermark: int) -> None:
        last = watermark // self.pane_ms - 1
        if last <= self._reach.last:
            return
        self._hand_over(self._reach.last)
        for pane in sorted(pane for pane in self._open if pane <= last):
            self._seal_through(pane - 1)
            self._hand_over(pane)
            self._seal_through(pane)
        self._seal_through(last)
        for pane in [pane for pane in self._fills if pane < self._reach.first]:
            del self._fills[pane]

    def forget(self, key: Key) -> None:
        for pane, trays in self._open.items():
            if trays.pop(key, None):
                self._deleted.append(delete(("open", key, pane)))
        self._pending.pop(key, None)
        self._recounted.discard(key)

    def cut(self) -> list[Edit]:
        self._hand_over(self._reach.last)
        self._report_pending()
        edits, self._deleted = self._deleted, []
        edits.append(put(("reach",), self._reach))
        for pane, key in self._touched:
            if pane in self._open and (tray := self._open[pane].get(key)):
                edits.append(tray.log(("open", key, pane), b"null"))
        self._touched.clear()
        return edits

    def _hand_over(self, last: int) -> None:
        """Give the windows all baskets of the panes up to `last`."""
        for pane in [pane for pane in self._open if pane <= last]:
            for key, tray in self._open.pop(pane).items():
                self._events.append(Filled(key, pane, self._tree_of(tray.text)))
                self._fills[pane] += 1
                self._pending[key] -= tray.baskets
                self._recounted.add(key)
                if tray.logged:
                    self._deleted.append(delete(("open", key, pane)))

    def _seal_through(self, last: int) -> None:
        if last > self._reach.last:
            self._reach = self._reach.slid_to(last, self._panes)
            self._report_pending()
            self._events.append(Advanced(last))

    def _report_pending(self) -> None:
        if self._recounted:
            self._events.append(Pending({key: self._pending[key] for key in self._recounted}))
            self._recounted.clear()
