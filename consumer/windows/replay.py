"""The worker's own core, run over a file, so that `panemine mine` gives the worker's windows."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from consumer.reading.decoder import Decoded
from consumer.settings import Schedule, WindowSettings
from consumer.windows.decoded import to_records
from consumer.windows.event_clock import now
from consumer.windows.events import Changes, Filled
from consumer.windows.intake import Intake
from consumer.windows.view import View, describe, offsets_of, times_of
from consumer.windows.windows import Windows
from miner import Query

EVERY_PANE = Schedule(id="replay", every_panes=1, query=Query(kind="closed", top_k=1))
WHOLE_FILE = WindowSettings(pane_baskets=250_000)  # only how much is held unsealed at a time


class Replay:
    """Iterate once, for a view of each window. The attributes are final after that."""

    def __init__(
        self, batches: Iterable[Decoded], window: WindowSettings | None, gap_seconds: float | None
    ) -> None:
        self._batches = batches
        self._window = window
        self._has_offsets = gap_seconds is None
        self._intake = Intake(window or WHOLE_FILE, gap_seconds, sys.maxsize, {})
        self.pending = 0
        """Baskets left in a last count pane that never filled."""
        self.refused: Counter[str] = Counter()
        """How many records a worker would have dead-lettered, by reason."""

    def __iter__(self) -> Iterator[View]:
        if self._window is None:
            yield self._whole_file()
            return
        windows = Windows(self._window, [EVERY_PANE], self._has_offsets, {})
        for changes in self._changes():
            for event in changes.events:
                yield from (due.view for due in windows.apply(event))
            windows.take_edits()
        self.pending = windows.totals.pending

    def _changes(self, seal_last: bool = False) -> Iterator[Changes]:
        self._intake.add_partition(0, 0)
        read = 0
        for batch in self._batches:
            if size := len(batch.baskets):
                records = to_records(batch, offsets=list(range(read, read := read + size)))
                self._intake.add(records, now())
                yield self._cut()
            while self._intake.held_back:
                self._intake.flow(now())
                yield self._cut()
        self._intake.finish(seal_last)
        yield self._cut()

    def _cut(self) -> Changes:
        changes = self._intake.cut()
        self.refused.update(letter.flaw.reason for letter in changes.dead_letters)
        return changes

    def _whole_file(self) -> View:
        trees, spans = [], []
        for changes in self._changes(seal_last=True):
            for event in changes.events:
                if isinstance(event, Filled) and event.span:
                    trees.append(event.tree)
                    spans.append(event.span)
        offsets = offsets_of(spans) if self._has_offsets else None
        baskets = sum(map(len, trees))
        panes = range(1 if trees else 0)
        return View([trees], describe(panes, baskets, 0, times_of(spans), offsets))
