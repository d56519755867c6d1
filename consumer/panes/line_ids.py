"""Line items with ids of their own: a basket is its lines as they now are."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from consumer.batches.batch import NO_TIME, Batch
from consumer.batches.outcomes import Outcome
from consumer.batches.texts import Texts
from consumer.changelog.rows import BasketLines, Key, Rows, delete, put, rows_of
from consumer.panes.events import Progress
from consumer.panes.replacing import Replacer
from consumer.panes.rules import PaneRules
from consumer.panes.sessions import Sessionizer
from consumer.panes.stage import Stage
from consumer.panes.watermark import NEVER
from miner import MAX_BASKET_ITEMS

BasketName = tuple[Key, str]

FEWEST_BASKETS_TO_SWEEP = 256


class LineLedger(Stage):
    """Stands in the sessionizer's place, and uses one only to learn when a new basket closes.

    It passes whole baskets on, each with its basket id as its id: when it closes, and again
    whenever one of its lines changes while it is in the window.
    """

    def __init__(
        self,
        rules: PaneRules,
        rows: Rows,
        progress: Progress,
        following: Stage,
        replacer: Replacer,
    ) -> None:
        self._progress, self._following, self._replacer = progress, following, replacer
        self._is_keyed, self._gap = rules.window.per_key, rules.gap_ms
        self.sessions = Sessionizer(rules, rows, progress, self._closed)
        self._lines: dict[BasketName, dict[str, str]] = {}
        self._basket_of: dict[tuple[Key, str], str] = {}
        self._open: dict[BasketName, int] = {}  # the time of each one's last line
        self._touched: set[BasketName] = set()
        for key, basket_id, is_open, lines in rows_of(rows, BasketLines):
            self._lines[key, basket_id] = dict(lines)
            self._basket_of |= {(key, line): basket_id for line in lines}
            self._open |= {(key, basket_id): NO_TIME} if is_open else {}
        self._kept = len(self._lines)

    @property
    def next_due(self) -> int:
        return self.sessions.next_due

    def push(self, batch: Batch) -> None:
        """Apply the records in runs, each of which ends before a line for a basket that closed."""
        assert batch.ids is not None
        assert batch.basket_ids is not None
        assert batch.watermarks is not None
        keys: Sequence[Key] = batch.keys.decoded() if batch.keys else [None] * len(batch)
        records = list(zip(keys, batch.ids.decoded(), batch.basket_ids.decoded(), strict=True))
        watermarks, first, newest = batch.watermarks.tolist(), 0, dict[BasketName, int]()
        for place, time in enumerate(batch.times.tolist()):
            name = records[place][0], records[place][2]
            last = newest.get(name, self._open.get(name, NEVER))
            if watermarks[place] > watermarks[first] and watermarks[place] >= last + self._gap:
                self._apply(batch[first:place], records[first:place], watermarks[first])
                first, newest = place, {}
            newest[name] = time
        self._apply(batch[first:], records[first:], watermarks[first])

    def _apply(self, batch: Batch, records: list[tuple[Key, str, str]], watermark: int) -> None:
        self.sessions.flush(watermark)
        named = {(key, basket) for key, _, basket in records}
        named |= {(key, self._basket_of.get((key, line), "")) for key, line, _ in records}
        placed = self._sweep(named)
        is_line = batch.outcomes == Outcome.BASKET
        waits = np.flatnonzero(
            is_line & [(key, basket) not in placed for key, _, basket in records]
        )
        if len(waits):
            self.sessions.push(waiting := batch[waits])
            batch.outcomes[waits] = waiting.outcomes
        changed: set[BasketName] = set()
        for place, items in enumerate(batch.baskets.decoded()):
            if batch.outcomes[place] <= Outcome.DELETION:
                changed.update(self._set(batch, place, *records[place], items, placed))
        self._touched |= changed
        self._pass_on(sorted(changed & placed, key=repr), int(batch.times.max()))

    def flush(self, watermark: int) -> None:
        self.sessions.flush(watermark)

    def checkpoint(self) -> None:
        self.sessions.checkpoint()
        if len(self._lines) > max(2 * self._kept, FEWEST_BASKETS_TO_SWEEP):
            self._sweep(list(self._lines))
            self._kept = len(self._lines)
        for name in self._touched:
            if name in self._lines:
                self._progress.store(
                    put(BasketLines(*name, name in self._open, {**self._lines[name]}))
                )
            else:
                self._progress.store(delete(BasketLines, *name))
        self._touched.clear()

    def _set(
        self,
        batch: Batch,
        place: int,
        key: Key,
        line: str,
        basket: str,
        items: str,
        placed: set[BasketName],
    ) -> Iterable[BasketName]:
        """Apply one record, and give the baskets that it changes."""
        is_deletion = batch.outcomes[place] == Outcome.DELETION
        # The sessionizer has checked the size of a basket that is still open.
        lines = self._lines[key, basket] if (key, basket) in placed and not is_deletion else {}
        if lines and "".join((lines | {line: items}).values()).count("\t") > MAX_BASKET_ITEMS:
            detail = f"its basket would have over {MAX_BASKET_ITEMS:,} line items"
            (refused := batch[place : place + 1]).refuse(0, Outcome.TOO_MANY_ITEMS, detail)
            self._progress.sound_part(refused)
            return
        if (former := self._basket_of.pop((key, line), None)) is not None:
            del self._lines[key, former][line]
            yield key, former
        if not is_deletion:
            self._lines.setdefault((key, basket), {})[line] = items
            self._basket_of[key, line] = basket
            if (key, basket) not in placed:
                self._open[key, basket] = int(batch.times[place])
            yield key, basket

    def _sweep(self, names: Iterable[BasketName]) -> set[BasketName]:
        """Forget those of these baskets that have left the window. Returns those that are in it."""
        self._following.flush(NO_TIME)
        by_key: dict[Key, list[str]] = defaultdict(list)
        for key, basket in names:
            if (key, basket) in self._lines and (key, basket) not in self._open:
                by_key[key].append(basket)
        placed = set()
        for key, baskets in by_key.items():
            holds = self._replacer.holds(key, _texts(baskets))
            for basket, is_held in zip(baskets, holds.tolist(), strict=True):
                if is_held:
                    placed.add((key, basket))
                    continue
                for line in self._lines.pop((key, basket)):
                    del self._basket_of[key, line]
                self._touched.add((key, basket))
        return placed

    def _closed(self, batch: Batch) -> None:
        assert batch.basket_ids is not None
        keys: Sequence[Key] = batch.keys.decoded() if batch.keys else [None] * len(batch)
        names = list(zip(keys, batch.basket_ids.decoded(), strict=True))
        for name in names:
            self._open.pop(name, None)
        self._touched.update(names)
        self._pass_on(names, batch.times)

    def _pass_on(self, names: Sequence[BasketName], times: object) -> None:
        if not names:
            return
        baskets = _texts(["".join(self._lines.get(name, {}).values()) for name in names])
        batch = Batch.of(baskets, ids=_texts([basket for _, basket in names]))
        batch.outcomes[baskets.lengths == 0], batch.times[:] = Outcome.DELETION, times
        if self._is_keyed:
            batch.keys = _texts([key or "" for key, _ in names])
        self._following.push(batch)


def _texts(texts: Iterable[str]) -> Texts:
    return Texts.of([text.encode() for text in texts])
