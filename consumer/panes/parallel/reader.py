"""The shard that reads one partition, and forwards its trees."""

from collections.abc import Iterable

import numpy as np

from consumer.batches.batch import Batch
from consumer.changelog.rows import Rows
from consumer.panes.builder import PaneBuilder
from consumer.panes.events import Advanced, BuildTrees, Checkpoint, Filled
from consumer.panes.parallel.forwarding import encode
from consumer.panes.rules import PaneRules
from consumer.panes.time_panes import TimePanes
from consumer.panes.watermark import NEVER, WatermarkMerger

MOST_SAMPLED_IDS, FIRST_SAMPLED_IDS, ONE_ID_IN = 512, 32, 251


class Reader(PaneBuilder):
    """Its checkpoints have `forwarded` in place of events."""

    _merger: WatermarkMerger
    _panes: TimePanes

    def __init__(self, rules: PaneRules, rows: Rows, build_trees: BuildTrees) -> None:
        super().__init__(rules, rows, build_trees)
        self._last_sealed = self._panes.sealed.last
        self._sampled: set[str] = set()
        self._reported_newest: int | None = None

    @property
    def has_news(self) -> bool:
        """Its partition's time is news too, which a tick can move."""
        (queue,) = self._merger.queues.values()
        return super().has_news or queue.clock.newest != self._reported_newest

    def follow(self, watermark: int, now: int) -> None:
        """Take the owner's watermark, which passes ours only while our partition is idle."""
        self._merger.push_to(watermark)
        self.flow(now)

    def checkpoint(self) -> Checkpoint:
        checkpoint = super().checkpoint()
        checkpoint.await_trees()
        assert self._rules.grid
        for event in checkpoint.events:
            if isinstance(event, Advanced):
                self._last_sealed = event.last_pane
            elif isinstance(event, Filled):
                watermark = self._rules.grid.start_of(self._last_sealed + 1)
                head = {"watermark": watermark, "pane": event.pane, "removes": bool(event.removed)}
                trees = [*event.trees, *filter(None, [event.removed])]
                checkpoint.forwarded.append(encode(head, trees))
        ((partition, position),) = checkpoint.positions.items()
        self._reported_newest = self._merger.queues[partition].clock.newest
        next_close = self._stages[0].next_due
        status = {
            "watermark": self._merger.watermark,
            "time": list(self._merger.queues[partition].row()),
            "position": position,
            "next_close": next_close if next_close < NEVER else None,
            "ids": sorted(self._sampled),
        }
        checkpoint.events, self._sampled = [], set()
        checkpoint.forwarded.append(encode(status, []))
        return checkpoint

    def _new_panes(self, rows: Rows) -> TimePanes:
        return TimePanes(self._rules, rows, self._progress, forwards=True)

    def _pass_silence(self, merger: WatermarkMerger, seconds: float, now: int) -> None:
        """Only the owner knows whether the others are silent too."""

    def _admit(self, batches: Iterable[Batch]) -> None:
        super()._admit(map(self._sample, batches))

    def _sample(self, batch: Batch) -> Batch:
        """Note a few ids, the same ones that every other reader would, for the owner to compare."""
        if (ids := batch.basket_ids or batch.ids) and len(self._sampled) < MOST_SAMPLED_IDS:
            ids = ids[(ids.lengths > 0) & batch.sound]
            last = (ids.data[np.maximum(ids.ends - n, ids.starts)] for n in (1, 2, 3, 4))
            digest = sum(byte.astype(np.int64) * 31**place for place, byte in enumerate(last))
            is_first = np.arange(len(ids)) < FIRST_SAMPLED_IDS - len(self._sampled)
            self._sampled.update(ids[is_first | (digest % ONE_ID_IN == 0)][:64].decoded())
        return batch
