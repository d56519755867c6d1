"""The way of a record into a pane: wait its turn in event time, be gathered, be added."""

import sys
from collections import Counter
from collections.abc import Mapping

from consumer.settings import WindowSettings
from consumer.windows.count_panes import CountPanes
from consumer.windows.event_clock import EventClock, in_frontier_order
from consumer.windows.events import Changes, Event, Expired, Seal
from consumer.windows.expiry import KeyExpiry
from consumer.windows.gathering import Gatherer
from consumer.windows.mixed import Mixed
from consumer.windows.records import DeadLetter, Flaw, Records
from consumer.windows.rows import Rows
from consumer.windows.time_panes import TimePanes
from consumer.windows.view import iso_time
from miner import PaneTree

MOST_DEAD_LETTERS = 20_000
KEYED_ROWS = ("filling", "open", "window")
MOST_SLIDES = 2000  # between two cuts: each may make a result due, which holds memory until mined


class Intake:
    """Takes a shard's records, and gives up what they changed at each `cut`.

    Every record ends as part of a basket in a pane, a counted skip, or a dead letter. Times are
    in milliseconds since the epoch.
    """

    def __init__(
        self,
        window: WindowSettings,
        gap_seconds: float | None,
        open_baskets: int,
        rows: Rows,
        seal: Seal = PaneTree.from_lines,
    ) -> None:
        self._events: list[Event] = []
        self._dead_letters: list[DeadLetter] = []
        self._skipped: Counter[str] = Counter()
        self._baskets = self._slides = 0
        self.held_back = False
        """Whether event time stopped short because too much waits for a cut. `flow` goes on."""
        self._panes = (
            TimePanes(window.pane_ms, window.panes, rows, self._events, seal)
            if window.pane_ms
            else CountPanes(window.baskets_per_pane, rows, self._events, seal)
        )
        self._mixed = Mixed() if window.per_key else None
        self._most_mixed = sys.maxsize if window.pane_ms else MOST_SLIDES * window.baskets_per_pane
        is_timed = window.pane_ms or gap_seconds
        self._clock = EventClock(window, rows, bool(gap_seconds)) if is_timed else None
        self._gatherer: Gatherer | None = None
        if self._clock and gap_seconds:
            gap = max(round(gap_seconds * 1000), 1)
            grace, watermark = self._clock.grace, self._clock.watermark
            self._gatherer = Gatherer(gap, grace, watermark, open_baskets, rows)
        self._expiry: KeyExpiry | None = None
        if window.key_expiry_seconds:
            keys = (name[1] for name in rows if name[0] in KEYED_ROWS)
            self._expiry = KeyExpiry(window.key_expiry_seconds, keys)
        self.read: dict[int, int] = {}
        """For each partition, the offset after the last that was read."""

    @property
    def is_full(self) -> bool:
        return (
            max(len(self._events), self._slides) >= MOST_SLIDES
            or len(self._mixed or ()) >= self._most_mixed
            or len(self._dead_letters) >= MOST_DEAD_LETTERS
        )

    @property
    def has_news(self) -> bool:
        """Whether the clock alone has changed anything that a reader could see."""
        return bool(self._events or self._baskets)

    @property
    def open_baskets(self) -> int:
        return len(self._gatherer or ())

    def add_partition(self, partition: int, offset: int) -> None:
        self.read[partition] = offset
        if self._clock:
            self._clock.add_partition(partition)

    def add(self, records: Records, now: int) -> None:
        if self._clock:
            self._clock.hold(records, now, self._late_before())
            self.flow(now)
            return
        if isinstance(self._panes, CountPanes):
            self._panes.note_positions(self.read)
        self._admit(records)

    def tick(self, seconds: float, ends: Mapping[int, int], now: int) -> None:
        """Count `seconds` spent connected, after which the partitions ended at these offsets."""
        caught_up = {at for at, offset in self.read.items() if at in ends and offset >= ends[at]}
        if self._clock:
            self._clock.tick(seconds, ends, caught_up, now)
            self.flow(now)
        if not self._expiry or not (caught_up or self._expiry.has_heard):
            return  # input is held up, so no key can be called quiet
        for key in self._expiry.tick(seconds):
            self._sort_out()
            self._panes.forget(key)
            self._events.append(Expired(key))

    def flow(self, now: int) -> None:
        """Let event time move on, in steps, since a gap slides every window by all its panes."""
        clock, panes = self._clock, self._panes
        assert clock is not None
        if isinstance(panes, CountPanes):
            self._release(clock, now)
            return
        self.held_back = True
        while self.held_back and not self.is_full:
            next_basket = 0 if self._mixed else panes.next_basket
            next_close = sys.maxsize if self._gatherer is None else self._gatherer.next_close
            start = max(clock.watermark, min(next_basket, clock.next_release(), next_close))
            windows = max(panes.busy_windows, self._mixed.key_count if self._mixed else 0)
            stop = start + max(MOST_SLIDES // windows, 1) * panes.pane_ms
            self._release(clock, min(now, stop + clock.grace))
            sealed = clock.watermark // panes.pane_ms - start // panes.pane_ms
            self._slides += windows * max(sealed, 0)
            self.held_back = clock.watermark >= stop

    def finish(self, seal_unfilled: bool) -> None:
        """The input has ended for good: close every basket and seal every time pane."""
        if self._gatherer is not None:
            self._gatherer.advance(sys.maxsize)
            self._add_to_panes(self._gatherer.take_closed())
        self._sort_out()
        if isinstance(self._panes, TimePanes):
            self._panes.advance(self._panes.last_seal)
        elif seal_unfilled:
            self._panes.seal_unfilled()

    def ahead(self) -> set[int]:
        """The partitions to pause, because their records only pile up waiting for the others."""
        return self._clock.ahead() if self._clock else set()

    def positions(self) -> dict[int, int]:
        """Where reading would resume after a commit."""
        return self.read | (self._clock.first_waiting() if self._clock else {})

    def cut(self) -> Changes:
        self._sort_out()
        stages = (self._panes, self._gatherer, self._clock)
        edits = [edit for stage in stages if stage is not None for edit in stage.cut()]
        changes = Changes(
            self._events.copy(),
            edits,
            self._dead_letters,
            self._skipped,
            self._baskets,
            self.positions(),
        )
        self._events.clear()
        self._dead_letters, self._skipped, self._baskets = [], Counter(), 0
        self._slides = 0
        return changes

    def _release(self, clock: EventClock, until: int) -> None:
        """Admit what the clock releases, sealing each pane at the very record that ends it."""
        bound = clock.bound(until)
        while (watermark := clock.next_release()) + clock.grace <= bound:
            self._advance(watermark)
            runs = clock.release(min(bound, self._next_seal() + clock.grace - 1))
            # Between two seals, order matters only to the gatherer.
            for records in runs if self._gatherer is None else [in_frontier_order([*runs])]:
                self._admit(records)
        clock.reach(bound)
        self._advance(clock.watermark)

    def _advance(self, watermark: int) -> None:
        if self._gatherer is not None:
            self._gatherer.advance(watermark)
            self._add_to_panes(self._gatherer.take_closed())
        if isinstance(self._panes, TimePanes) and watermark >= self._panes.next_seal:
            self._sort_out()
            self._panes.advance(watermark)

    def _admit(self, records: Records) -> None:
        if isinstance(self._panes, TimePanes):
            self._refuse_late(records, self._panes.start)
        if not all(records.baskets):
            records = self._without_flawed(records)
        if self._expiry:
            self._expiry.hear(records.keys)
        if self._gatherer is None:
            self._add_to_panes(records)
        else:
            self._dead_letters += self._gatherer.add(records)
            self._add_to_panes(self._gatherer.take_closed())

    def _add_to_panes(self, records: Records | None) -> None:
        if records and records.size:
            (self._panes if self._mixed is None else self._mixed).add(records)
            self._baskets += records.size
            if self._expiry and self._gatherer is not None:
                self._expiry.hear(records.keys)

    def _sort_out(self) -> None:
        if self._mixed:
            for records in self._mixed.by_key():
                self._panes.add(records)
            self._mixed = Mixed()

    def _next_seal(self) -> int:
        return self._panes.next_seal if isinstance(self._panes, TimePanes) else sys.maxsize

    def _late_before(self) -> int:
        """A record older than this would land before the window's start."""
        if isinstance(self._panes, CountPanes):
            return 0
        return self._panes.start - (0 if self._gatherer is None else self._gatherer.gap)

    def _refuse_late(self, records: Records, start: int) -> None:
        if min(records.times) >= (late_before := self._late_before()):
            return
        for place, time in enumerate(records.times):
            if time < late_before and records.baskets[place]:
                detail = f"its time is {iso_time(time)}; the window starts at {iso_time(start)}"
                records.refuse(place, Flaw("late", detail))

    def _without_flawed(self, records: Records) -> Records:
        sound = []
        for place, flaw in enumerate(records.flaws):
            if flaw is None:
                sound.append(place)
            elif flaw.detail is None:
                self._skipped[flaw.reason] += 1
            else:
                self._dead_letters.append(DeadLetter(records.sources[place], flaw))
        return records.pick(sound)
