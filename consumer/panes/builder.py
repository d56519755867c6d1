"""The way of a record into a pane: the stages, chosen once from the settings, and their driver."""

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from consumer.batches.batch import NO_TIME, Batch, run_bounds
from consumer.changelog.rows import Key, OpenPane, Rows, WindowBounds
from consumer.panes.count_panes import CountPanes
from consumer.panes.events import Aged, BuildTrees, Checkpoint, Expired, Pending, Progress
from consumer.panes.expiry import KeyExpiry
from consumer.panes.keyed import Keyed, KeyedBuffer, OneKey
from consumer.panes.line_ids import LineLedger
from consumer.panes.open_panes import OpenPanes
from consumer.panes.replacing import Replacer
from consumer.panes.rules import PaneRules
from consumer.panes.sessions import Sessionizer
from consumer.panes.stage import Stage
from consumer.panes.time_panes import TimePanes
from consumer.panes.watermark import NEVER, WatermarkMerger
from miner import trees_from_lines

MOST_DEAD_LETTERS = 20_000
MOST_SLIDES = 10_000  # in a checkpoint: each may make a result due, which holds memory until mined


class PaneBuilder:
    """Takes a shard's records, and gives up what they changed at each `checkpoint`.

    Every record ends as part of a basket in a pane, a counted skip, or a dead letter. Times are
    in milliseconds since the epoch.
    """

    def __init__(
        self, rules: PaneRules, rows: Rows, build_trees: BuildTrees = trees_from_lines
    ) -> None:
        self._rules, self._progress = rules, Progress(build_trees)
        self._offsets: dict[int, int] = {}
        self._slides, self._aged_pane, self._is_behind = 0, NO_TIME, False
        self._merger = self._new_merger(rows)
        self._panes = self._new_panes(rows)
        self._expiry: KeyExpiry | None = None
        if seconds := rules.window.key_expiry_seconds:
            keyed = (row for row in rows.values() if isinstance(row, WindowBounds | OpenPane))
            self._expiry = KeyExpiry(seconds, (row.key for row in keyed))
        self._replacer: Replacer | None = None
        self._sessions: Sessionizer | None = None
        self._stages = self._new_stages(rows)
        self._note_aging()

    @property
    def offsets(self) -> Mapping[int, int]:
        """For each partition, the offset after the last that was read."""
        return self._offsets

    @property
    def input_offsets(self) -> Mapping[int, int]:
        """For each partition of the input, the offset that it has got to."""
        return self._offsets

    @property
    def next_seal_time(self) -> int | None:
        """The time of a record that would seal a time pane or, with count panes, close a basket."""
        due = self._panes.next_seal(self._watermark)
        if self._rules.grid is None and self._sessions is not None:
            due = self._sessions.next_due
        return due + round(self._rules.window.grace_seconds * 1000) if due < NEVER else None

    @property
    def positions(self) -> dict[int, int]:
        """Where reading would resume after a checkpoint now."""
        queues = self._merger.queues.items() if self._merger else ()
        return self._offsets | {at: queue.first[0] for at, queue in queues if queue}

    @property
    def waiting_bytes(self) -> dict[int, int]:
        """For each partition that isn't idle: the memory of its records that wait for others."""
        queues = self._merger.queues.items() if self._merger else ()
        return {at: queue.nbytes for at, queue in queues if not queue.is_idle}

    @property
    def open_baskets(self) -> int:
        return len(self._sessions or ())

    @property
    def is_full(self) -> bool:
        """Whether it needs a checkpoint before it can go on."""
        checkpoint = self._progress.checkpoint
        slides = max(len(checkpoint.events), self._slides)
        return slides >= MOST_SLIDES or len(checkpoint.dead_letters) >= MOST_DEAD_LETTERS

    @property
    def is_behind(self) -> bool:
        """Whether event time stopped short because it was full. `flow` goes on."""
        return self._is_behind

    @property
    def has_news(self) -> bool:
        """Whether anything has changed that a checkpoint would store, besides the positions."""
        checkpoint = self._progress.checkpoint
        is_due = any(stage.next_due <= self._watermark for stage in self._stages)
        return bool(checkpoint.events or checkpoint.edits or checkpoint.baskets or is_due)

    @property
    def _watermark(self) -> int:
        return self._merger.watermark if self._merger else NO_TIME

    def add_partition(self, partition: int, offset: int) -> None:
        self._offsets[partition] = offset
        if self._merger:
            self._merger.add_partition(partition)

    def skip_to(self, partition: int, offset: int) -> None:
        """The partition has no record for us before this offset: only markers, or aborted ones."""
        self._offsets[partition] = max(self._offsets[partition], offset)

    def read(self, batch: Batch, now: int) -> None:
        if isinstance(self._panes, CountPanes):
            self._panes.note_positions(self._offsets)
        for _, stop in pairwise(run_bounds(batch.partitions)):
            self._offsets[int(batch.partitions[stop - 1])] = int(batch.offsets[stop - 1]) + 1
        if self._merger:
            self._merger.hold(batch, now)
            self.flow(now)
        else:
            self._admit([batch])

    def flow(self, now: int) -> None:
        """Let event time move on, a seal at a time, since a gap drains every window."""
        if (merger := self._merger) is None:
            return
        target, self._is_behind = merger.target(now), True
        while self._is_behind and not self.is_full:
            due = min(
                merger.next_release, self._panes.next_due, *(s.next_due for s in self._stages)
            )
            self._advance(merger, min(due, target))
            seal = self._panes.next_seal(merger.watermark)
            self._admit(merger.release(min(seal - 1, target), now))
            self._advance(merger, min(seal, target))
            self._is_behind = seal <= target
        if merger.note_newest():
            self._note_aging()

    def tick(
        self, seconds: float, ends: Mapping[int, int], now: int, is_starved: bool = False
    ) -> None:
        """Count `seconds` spent connected, after which the partitions ended at these offsets.

        `is_starved` says that input is paused for memory, which expiry may then free.
        """
        read = self.input_offsets.items()
        caught_up = {at for at, offset in read if at in ends and offset >= ends[at]}
        if merger := self._merger:
            was_silent = merger.is_silent
            merger.tick(seconds, self._ends_read(ends), caught_up, now)
            self.flow(now)
            if was_silent and merger.is_silent:
                self._pass_silence(merger, seconds, now)
        if self._expiry:
            self._flush()
            if (
                caught_up or is_starved or self._expiry.has_heard
            ):  # else no key is known to be quiet
                self._expire(self._expiry.tick(seconds))

    def compact(self) -> None:
        """Save what memory it can."""
        self._flush()
        self._panes.compact()
        self._progress.tell(Pending({}))  # so that a checkpoint measures it

    def finish(self, seal_unfilled: bool) -> None:
        """The input has ended for good: close every basket and seal every time pane."""
        for stage in self._stages:
            stage.flush(sys.maxsize - 1)
        if isinstance(self._panes, TimePanes):
            self._panes.advance(self._panes.last_seal)
        elif isinstance(self._panes, CountPanes) and seal_unfilled:
            self._panes.seal_unfilled()

    def checkpoint(self) -> Checkpoint:
        self._flush()
        for part in (*self._stages, self._replacer, self._panes, self._merger):
            if part is not None:
                part.checkpoint()
        checkpoint, self._progress.checkpoint = self._progress.checkpoint, Checkpoint()
        checkpoint.positions, self._slides = self.positions, 0
        return checkpoint

    def _new_merger(self, rows: Rows) -> WatermarkMerger | None:
        is_timed = self._rules.grid or self._rules.gap_ms
        return WatermarkMerger(self._rules, rows, self._progress) if is_timed else None

    def _new_panes(self, rows: Rows) -> OpenPanes:
        return (TimePanes if self._rules.grid else CountPanes)(self._rules, rows, self._progress)

    def _new_stages(self, rows: Rows) -> list[Stage]:
        """In the order in which a record passes them."""
        rules, progress, window = self._rules, self._progress, self._rules.window
        fill: Callable[[Keyed], None] = self._panes.fill
        if rules.has_ids:
            self._replacer = Replacer(rows, progress, self._panes, window.panes)
            fill = self._replacer.fill

        def hear_and_fill(keyed: Keyed) -> None:
            if self._expiry:
                self._expiry.hear(keyed.keys)
            fill(keyed)

        most = sys.maxsize if rules.grid else MOST_SLIDES * window.baskets_per_pane
        by_key = KeyedBuffer(hear_and_fill, most) if window.per_key else OneKey(fill)
        if not rules.gap_ms:
            return [by_key]
        if self._replacer:
            ledger = LineLedger(rules, rows, progress, by_key, self._replacer)
            self._sessions = ledger.sessions
            return [ledger, by_key]
        self._sessions = Sessionizer(rules, rows, progress, by_key.push)
        return [self._sessions, by_key]

    def _ends_read(self, input_ends: Mapping[int, int]) -> Mapping[int, int]:
        """Where the partitions that it reads ended when the input's did."""
        return input_ends

    def _admit(self, batches: Iterable[Batch]) -> None:
        sound = filter(len, map(self._progress.sound_part, batches))
        if self._merger and (self._rules.gap_ms or self._rules.has_ids):
            sound = filter(len, _in_time_order(list(sound), keep_messages=bool(self._rules.gap_ms)))
        for batch in sound:
            self._stages[0].push(batch)

    def _advance(self, merger: WatermarkMerger, watermark: int) -> None:
        seals = watermark >= self._panes.next_seal(merger.watermark)
        merger.advance(watermark)
        if seals:
            self._flush()
            self._panes.advance(watermark)
            self._slides += self._panes.busy_windows

    def _flush(self) -> None:
        for stage in self._stages:
            stage.flush(self._watermark)

    def _pass_silence(self, merger: WatermarkMerger, seconds: float, now: int) -> None:
        """Silence seals the newest pane with data, or closes the last basket, and no more."""
        if (newest := merger.pass_silence(seconds, now)) is None:
            return
        goal = newest + self._rules.gap_ms
        goal = self._panes.next_seal(goal) if self._rules.grid else goal
        if self._stages[0].next_due == merger.watermark + 1:  # a stalled producer's overdue basket
            goal = max(goal, merger.watermark + 1)
        merger.push_to(goal := min(goal, max(merger.aged, min(merger.unconfirmed_watermark, now))))
        self.flow(now)
        if merger.watermark >= goal:
            self._note_aging()

    def _note_aging(self) -> None:
        if (grid := self._rules.grid) and (merger := self._merger):
            pane = grid.pane_of(merger.aged) - 1
            pane = pane if pane >= grid.pane_of(merger.watermark) else NO_TIME
            if pane != self._aged_pane:
                self._aged_pane = pane
                self._progress.tell(Aged(pane))

    def _expire(self, keys: Iterable[Key]) -> None:
        for key in keys:
            if self._replacer:
                self._replacer.forget(key)
            self._panes.forget(key)
            self._progress.tell(Expired(key))


def _in_time_order(runs: list[Batch], keep_messages: bool) -> list[Batch]:
    """Between two seals, the order of partitions matters only to sessions and ids."""
    if len(runs) <= 1:
        return runs
    merged = Batch.concat(runs if keep_messages else [replace(run, values=None) for run in runs])
    assert merged.watermarks is not None
    return [merged[np.argsort(merged.watermarks, kind="stable")]]
