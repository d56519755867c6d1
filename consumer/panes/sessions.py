"""Baskets from line items: items with one id belong together until a gap of quiet parts them."""

from collections.abc import Callable

import numpy as np

from consumer.batches.batch import Batch
from consumer.batches.growing import TextLog, with_room
from consumer.batches.names import Names, qualified, unqualified
from consumer.batches.outcomes import Outcome
from consumer.batches.texts import Texts
from consumer.changelog.columns import from_blocks, to_block
from consumer.changelog.rows import Rows, SessionLog, Watermark, delete, put, row_or
from consumer.panes import session_kernels as kernels
from consumer.panes.events import Progress
from consumer.panes.rules import PaneRules
from consumer.panes.stage import Stage
from consumer.panes.watermark import NEVER
from miner import MAX_BASKET_ITEMS
from miner.jit.compiling import Array

FEWEST_LINES_TO_SWEEP = 50_000
SMALLEST_COMPACTED_LOG = 4096


class Sessionizer(Stage):
    """Passes each basket on at the time that it closed, its last line's plus the gap.

    A basket closes only when the watermark moves. A stalled producer that catches up holds the
    watermark still, so its overdue lines find each other and don't close one by one.
    """

    def __init__(
        self, rules: PaneRules, rows: Rows, progress: Progress, emit: Callable[[Batch], None]
    ) -> None:
        self._rules, self._progress, self._emit = rules, progress, emit
        self._watermark = row_or(rows, Watermark()).time
        self._stored = 0  # lines in the stored log, closed ones too
        self._clear()
        if text := row_or(rows, SessionLog(b"")).text:
            (times, watermarks), (names, items) = from_blocks(bytes(text), integers=2, texts=2)
            self._add(times, watermarks, names, items, most_open=NEVER)
            self._close()  # these were passed on before the restart
            self._logged, self._stored = len(self._items), len(times)

    def __len__(self) -> int:
        """How many baskets are open."""
        return int(self._counts[kernels.OPEN])

    @property
    def next_due(self) -> int:
        return int(self._counts[kernels.NEXT_DUE])

    def push(self, batch: Batch) -> None:
        """Take line items in the order of their watermarks."""
        assert batch.basket_ids is not None
        assert batch.watermarks is not None
        watermarks, limit = np.maximum(batch.watermarks, self._watermark), self._rules.open_baskets
        is_long = len(self._items) - self._swept >= max(FEWEST_LINES_TO_SWEEP, len(self))
        if is_long or len(self) + len(batch) > limit:
            self.flush(int(watermarks[0]))
        names = qualified(batch.keys, batch.basket_ids)
        outcomes = self._add(batch.times, watermarks, names, batch.baskets, limit)
        details = {
            Outcome.TOO_MANY_ITEMS: f"its basket would have over {MAX_BASKET_ITEMS:,} line items",
            Outcome.TOO_MANY_OPEN_BASKETS: f"{limit:,} baskets are open (limits.open_baskets)",
        }
        for place in outcomes.nonzero()[0].tolist():
            batch.refuse(place, outcome := Outcome(outcomes[place]), details[outcome])
        self._progress.sound_part(batch)

    def flush(self, watermark: int) -> None:
        self._watermark, self._swept = max(self._watermark, watermark), len(self._items)
        if self.next_due <= self._watermark and len(batch := self._close()):
            self._emit(batch)
        if len(self._items) > max(2 * self._counts[kernels.LINES], SMALLEST_COMPACTED_LOG):
            self._compact()

    def checkpoint(self) -> None:
        """Lines that came and went since the last checkpoint are never stored."""
        if self._stored > 2 * self._counts[kernels.LINES]:
            self._progress.store(delete(SessionLog))
            self._logged = self._stored = 0
        times, watermarks, names, items = self._open_lines(self._logged)
        if len(times):
            block = to_block([times, watermarks], [names, items])
            self._progress.store(put(SessionLog(block), appends=self._stored > 0))
        self._logged, self._stored = len(self._items), self._stored + len(times)

    def _clear(self) -> None:
        self._names, self._items = Names(), TextLog()
        self._newest = np.zeros(0, np.int64)  # by name: its newest session
        self._lines, self._sessions = np.zeros(0, kernels.LINE), np.zeros(0, kernels.SESSION)
        self._counts = np.array([0, 0, 0, NEVER])
        self._logged = self._swept = 0

    def _add(
        self, times: Array, watermarks: Array, names: Texts, items: Texts, most_open: int
    ) -> Array:
        """Returns each line's outcome."""
        numbers, first = self._names.numbers(names), len(self._items)
        self._items.append(items)
        self._newest = with_room(self._newest, len(self._names), fill=kernels.NONE)
        self._lines = with_room(self._lines, len(self._items))
        self._sessions = with_room(self._sessions, self._counts[kernels.SESSIONS] + len(times))
        lines = self._lines[first : len(self._items)]
        lines["time"], lines["watermark"], lines["name"] = times, watermarks, numbers
        outcomes, texts = np.zeros(len(times), np.uint8), self._items.texts
        state = kernels.State(self._lines, self._sessions, self._newest, self._counts)
        kernels.add(state, first, texts.data, texts.ends, self._rules.gap_ms, most_open, outcomes)
        return outcomes

    def _close(self) -> Batch:
        """The baskets that are due, in the order of closing."""
        sessions = self._sessions[: self._counts[kernels.SESSIONS]]
        is_due = sessions["due"] <= self._watermark
        closed = np.flatnonzero(is_due)
        due, last, names = (sessions[field][closed] for field in ("due", "last", "name"))
        order = np.lexsort((last, due))
        if self._rules.grid is None and ((np.diff(due[order]) | np.diff(last[order])) == 0).any():
            # Which of two that close together is first decides their count panes.
            by_name = np.argsort(self._names.texts(names).tolist()).argsort()
            order = np.lexsort((by_name, last, due))
        lines, sizes = np.empty(self._counts[kernels.LINES], np.int64), np.empty_like(closed)
        state, texts = (
            kernels.State(self._lines, sessions, self._newest, self._counts),
            self._items.texts,
        )
        listed = kernels.close(state, closed[order], texts.starts, texts.ends, lines, sizes)
        self._counts[kernels.NEXT_DUE] = sessions["due"].min(initial=NEVER)
        baskets = Texts.end_to_end(texts[lines[:listed]].joined(), sizes)
        keys, ids = None, self._names.texts(names[order])
        if self._rules.window.per_key:
            keys, ids = unqualified(ids)
        return Batch.of(baskets, times=last[order] + self._rules.gap_ms, keys=keys, basket_ids=ids)

    def _open_lines(self, first: int) -> tuple[Array, Array, Texts, Texts]:
        places = first + np.flatnonzero(self._lines["is_open"][first : len(self._items)])
        times, watermarks, names = (self._lines[f][places] for f in ("time", "watermark", "name"))
        return times, watermarks, self._names.texts(names), self._items.texts[places]

    def _compact(self) -> None:
        """Reading the open lines again, each at its own watermark, gives the same sessions."""
        logged, lines = int(self._lines["is_open"][: self._logged].sum()), self._open_lines(0)
        self._clear()
        self._add(*lines, most_open=NEVER)
        self._logged, self._swept = logged, len(self._items)
