"""Count panes: each key's baskets, cut into runs of one length."""

from dataclasses import dataclass, field

from consumer.windows.events import Event, Filled, Pending, Seal, Span
from consumer.windows.records import Key, Records
from consumer.windows.rows import Edit, Rows, delete, rows_of, to_fields
from consumer.windows.tray import Tray


@dataclass(slots=True)
class OpenPane(Tray):
    number: int = 0
    oldest: int = 0
    newest: int = 0
    firsts: dict[int, int] = field(default_factory=dict)
    """By partition, the offset of its first basket here; `lasts` has that of its last."""
    lasts: dict[int, int] = field(default_factory=dict)

    def span(self) -> Span:
        ranges = [(at, first, self.lasts[at] + 1) for at, first in self.firsts.items()]
        return Span(self.oldest, self.newest, ranges)


class CountPanes:
    """Appends a `Filled` to `events` for each pane that fills."""

    def __init__(self, size: int, rows: Rows, events: list[Event], seal: Seal) -> None:
        self._size = size
        self._events = events
        self._tree_of = seal
        self._open: dict[Key, OpenPane] = {}
        self._positions: dict[int, int] = {}
        for (key,), (number, (oldest, newest, ranges)), row in rows_of(rows, "filling"):
            pane = self._open[key] = OpenPane(number=number, oldest=oldest, newest=newest).load(row)
            for partition, first, end in ranges:
                pane.firsts[partition], pane.lasts[partition] = first, end - 1
        self._touched = set(self._open)

    def note_positions(self, positions: dict[int, int]) -> None:
        """Where each partition stands, for the ranges of those that give a pane nothing."""
        self._positions.update(positions)

    def add(self, records: Records) -> None:
        """Take baskets that all have one key."""
        key = records.keys[0]
        self._touched.add(key)
        start = 0
        while start < records.size:
            pane = self._open.get(key) or self._open.setdefault(key, OpenPane())
            run = records.between(start, start + self._size - pane.baskets)
            times = [*run.times, pane.oldest, pane.newest] if pane.baskets else run.times
            pane.oldest, pane.newest = min(times), max(times)
            pane.extend(run.baskets)
            for partition, last in run.last_offsets().items():
                if partition not in pane.firsts:
                    pane.firsts[partition] = run.offsets[run.partitions.index(partition)]
                pane.lasts[partition] = last
                self._positions[partition] = last + 1
            if pane.baskets == self._size:
                self._seal(key, pane)
            start += run.size

    def seal_unfilled(self) -> None:
        for key, pane in self._open.items():
            if pane.baskets:
                self._seal(key, pane)

    def forget(self, key: Key) -> None:
        self._open.pop(key, None)
        self._touched.add(key)

    def cut(self) -> list[Edit]:
        edits, pending = [], {}
        for key in self._touched:
            name = ("filling", key)
            if (pane := self._open.get(key)) is None:
                edits.append(delete(name))
                continue
            edits.append(pane.log(name, to_fields((pane.number, (*pane.span(),)))))
            pending[key] = pane.baskets
        self._touched.clear()
        self._events.append(Pending(pending))
        return edits

    def _seal(self, key: Key, pane: OpenPane) -> None:
        span = pane.span()
        for partition in self._positions.keys() - pane.firsts.keys():
            span.ranges.append((partition, self._positions[partition], self._positions[partition]))
        self._events.append(Filled(key, pane.number, self._tree_of(pane.text), span))
        self._open[key] = OpenPane(number=pane.number + 1)
