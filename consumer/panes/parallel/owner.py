"""The shard that merges what the readers forward, and has the window."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import orjson

from consumer.batches.batch import NO_TIME, Batch
from consumer.batches.outcomes import Outcome
from consumer.batches.texts import Texts
from consumer.changelog.rows import PartitionTime, ReaderStatus, Rows, put, rows_of
from consumer.clock import iso_time
from consumer.panes.builder import PaneBuilder
from consumer.panes.events import Checkpoint, DeadLetter, Progress
from consumer.panes.parallel.forwarding import head_of, trees_of
from consumer.panes.parallel.split_ids import SplitIds
from consumer.panes.partition_clock import PartitionClock
from consumer.panes.rules import PaneRules
from consumer.panes.stage import Stage
from consumer.panes.time_panes import TimePanes
from consumer.panes.watermark import NEVER, WatermarkMerger
from miner import unpack


class Owner(PaneBuilder):
    """Reads the panes topic, whose partition n has what the reader of input partition n sent."""

    _merger: "ForwardedMerger"
    _panes: TimePanes
    _stored_watermark = NO_TIME

    @property
    def has_news(self) -> bool:
        """Its watermark is news too: the readers of idle partitions follow the stored one."""
        return super().has_news or self._merger.watermark != self._stored_watermark

    @property
    def input_offsets(self) -> Mapping[int, int]:
        return self._merger.reader_positions

    def receive(self, blob: bytes, message: Any, offsets: range, now: int) -> None:
        """Take one thing that a reader forwarded, in the messages from this one on."""
        partition = message.partition()
        batch = Batch.of(
            Texts.end_to_end(blob, np.array([len(blob)])),
            partitions=np.array([partition]),
            offsets=np.array([offsets.start]),
            messages=np.fromiter([message], object),
        )
        self._merger.hold(batch, now)
        self.skip_to(partition, offsets.stop)
        self.flow(now)

    def checkpoint(self) -> Checkpoint:
        self._stored_watermark = self._merger.watermark
        return super().checkpoint()

    def _ends_read(self, input_ends: Mapping[int, int]) -> Mapping[int, int]:
        return self._offsets

    def _new_merger(self, rows: Rows) -> "ForwardedMerger":
        return ForwardedMerger(self._rules, rows, self._progress)

    def _new_stages(self, rows: Rows) -> list[Stage]:
        return [Receiver(self._rules, self._progress, self._panes)]

    def _admit(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self._stages[0].push(batch)


class ForwardedMerger(WatermarkMerger):
    """Each partition's time is what its reader says."""

    def __init__(self, rules: PaneRules, rows: Rows, progress: Progress) -> None:
        super().__init__(rules, rows, progress)
        self._readers = {row.partition: row for row in rows_of(rows, ReaderStatus)}
        self._split_ids = SplitIds()

    def add_partition(self, partition: int) -> None:
        super().add_partition(partition)
        self._split_ids = SplitIds()  # keys move with the partition count

    @property
    def reader_positions(self) -> dict[int, int]:
        return {partition: row.position for partition, row in self._readers.items()}

    def hold(self, batch: Batch, now: int) -> None:
        partition, head = int(batch.partitions[0]), head_of(batch)
        queue = self._queues[partition]
        before = queue.clock.row()
        if "time" in head:
            reported = PartitionTime(*head["time"])
            queue.clock = PartitionClock(reported, self._tolerance)
            self._readers[partition] = ReaderStatus(partition, head["position"], head["next_close"])
            self._split_ids.check(head["ids"], partition)
            if reported.seen != before.seen:
                queue.wake()
        if head["watermark"] != NO_TIME:
            queue.clock.raise_to(max(head["watermark"] + self._grace, before.time))
        batch.watermarks, batch.outcomes[:] = np.array([head["watermark"]]), Outcome.BASKET
        queue.hold(batch, before, keep_messages=True)

    def target(self, now: int) -> int:
        """No pane is sealed before its readers have closed the baskets that belong in it."""
        grid = self._rules.grid
        assert grid
        closes = [row.next_close for row in self._readers.values() if row.next_close is not None]
        latest = grid.start_of(grid.pane_of(min(closes)) + 1) - 1 if closes else NEVER
        return max(self.watermark, min(super().target(now), latest))

    def checkpoint(self) -> None:
        super().checkpoint()
        for partition, row in self._readers.items():  # a status that waits will be read again
            self._progress.store(put(ReaderStatus(partition) if self._queues[partition] else row))


class Receiver(Stage):
    def __init__(self, rules: PaneRules, progress: Progress, panes: TimePanes) -> None:
        self._rules, self._progress, self._panes = rules, progress, panes

    def push(self, batch: Batch) -> None:
        if "pane" not in (head := head_of(batch)):
            return
        trees = list(trees_of(batch, head))
        removed = trees.pop() if head["removes"] else None
        if head["pane"] >= self._panes.sealed.first:
            self._panes.receive(head["pane"], trees, removed)
        else:  # its partition was idle, and its reader hadn't heard how far time had gone
            assert self._rules.grid
            assert batch.messages is not None
            start = iso_time(self._rules.grid.start_of(head["pane"]))
            detail = f"its pane, from {start}, has left the window"
            self._progress.checkpoint.dead_letters += [
                DeadLetter(batch.messages[0], Outcome.LATE, detail, orjson.dumps(unpack(basket)))
                for tree in trees
                for basket in tree.lines().splitlines()
            ]
