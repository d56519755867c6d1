"""`parallel`: a reader for each partition builds trees, and the window's owner merges them.

A reader is a shard with one partition and no window. It forwards each tree with the watermark at
which a single worker would have taken its baskets, and ends each checkpoint with its own status.
The owner puts what the readers send in that order, so it seals the very same panes.
"""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import orjson

from consumer.batches.batch import NO_TIME, Batch
from consumer.batches.outcomes import Outcome
from consumer.batches.texts import Texts
from consumer.changelog.rows import PartitionTime, ReaderStatus, Rows, put, rows_of
from consumer.errors import Failure
from consumer.panes.builder import PaneBuilder
from consumer.panes.events import Advanced, BuildTree, Checkpoint, DeadLetter, Filled, Progress
from consumer.panes.grid import iso_time
from consumer.panes.partition_clock import PartitionClock
from consumer.panes.rules import PaneRules
from consumer.panes.stage import Stage
from consumer.panes.time_panes import TimePanes
from consumer.panes.watermark import NEVER, WatermarkMerger
from miner import PaneTree, unpack

log = logging.getLogger(__name__)

MOST_SAMPLED_IDS, FIRST_SAMPLED_IDS, ONE_ID_IN = 512, 32, 251
REMEMBERED_IDS = 100_000
FEWEST_SPLIT_BASKETS, SPLIT_SHARE = 3, 0.05


class Reader(PaneBuilder):
    """Its checkpoints have `forwarded` in place of events."""

    _merger: WatermarkMerger
    _panes: TimePanes

    def __init__(self, rules: PaneRules, rows: Rows, build_tree: BuildTree) -> None:
        super().__init__(rules, rows, build_tree)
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
        assert self._rules.grid
        for event in checkpoint.events:
            if isinstance(event, Advanced):
                self._last_sealed = event.last_pane
            elif isinstance(event, Filled):
                watermark = self._rules.grid.start_of(self._last_sealed + 1)
                head = {"watermark": watermark, "pane": event.pane, "removes": bool(event.removed)}
                trees = [*event.trees, *filter(None, [event.removed])]
                checkpoint.forwarded.append(_encode(head, trees))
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
        checkpoint.forwarded.append(_encode(status, []))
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


class Owner(PaneBuilder):
    """Reads the panes topic, whose partition n has what the reader of input partition n sent."""

    _merger: "ForwardedMerger"
    _panes: TimePanes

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
        self._partition_of: dict[str, int] = {}
        self._split: set[str] = set()

    def add_partition(self, partition: int) -> None:
        super().add_partition(partition)
        self._partition_of.clear()  # keys move with the partition count

    @property
    def reader_positions(self) -> dict[int, int]:
        return {partition: row.position for partition, row in self._readers.items()}

    def hold(self, batch: Batch, now: int) -> None:
        partition, head = int(batch.partitions[0]), _head(batch)
        queue = self._queues[partition]
        before = queue.clock.row()
        if "time" in head:
            reported = PartitionTime(*head["time"])
            queue.clock = PartitionClock(reported, self._tolerance)
            self._readers[partition] = ReaderStatus(partition, head["position"], head["next_close"])
            self._require_whole_baskets(head["ids"], partition)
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

    def _require_whole_baskets(self, ids: Collection[str], partition: int) -> None:
        if len(self._partition_of) > REMEMBERED_IDS:
            self._partition_of, self._split = {}, set()
        for id in ids:
            if (other := self._partition_of.setdefault(id, partition)) == partition:
                continue
            problem = (
                f"the id {id!r} has records on partitions {other} and {partition} of the input. "
                "With window.parallel, a basket's records must share a partition: "
                "key the messages by its id, or turn parallel off"
            )
            self._split.add(id)
            if len(self._split) >= max(FEWEST_SPLIT_BASKETS, SPLIT_SHARE * len(self._partition_of)):
                raise Failure(problem)
            log.warning("%s", problem)


class Receiver(Stage):
    def __init__(self, rules: PaneRules, progress: Progress, panes: TimePanes) -> None:
        self._rules, self._progress, self._panes = rules, progress, panes

    def push(self, batch: Batch) -> None:
        if "pane" not in (head := _head(batch)):
            return
        trees = list(_trees(batch, head))
        removed = trees.pop() if head["removes"] else None
        if head["pane"] >= self._panes.sealed.first:
            self._panes.receive(head["pane"], trees, removed)
        elif (
            not removed
        ):  # its partition was idle, and its reader hadn't heard how far time had gone
            assert self._rules.grid
            assert batch.messages is not None
            start = iso_time(self._rules.grid.start_of(head["pane"]))
            detail = f"its pane, from {start}, has left the window"
            self._progress.checkpoint.dead_letters += [
                DeadLetter(batch.messages[0], Outcome.LATE, detail, orjson.dumps(unpack(basket)))
                for tree in trees
                for basket in tree.lines().splitlines()
            ]


def _encode(head: dict[str, Any], trees: list[PaneTree]) -> bytes:
    """The head's length as uint32, the head as JSON, then the trees that it gives the sizes of."""
    data = [tree.to_bytes() for tree in trees]
    text = orjson.dumps(head | {"sizes": list(map(len, data))})
    return b"".join([len(text).to_bytes(4, "little"), text, *data])


def _head(batch: Batch) -> dict[str, Any]:
    data = batch.baskets.data
    head: dict[str, Any] = orjson.loads(data[4:][: int.from_bytes(data[:4], "little")].tobytes())
    return head


def _trees(batch: Batch, head: dict[str, Any]) -> Iterator[PaneTree]:
    data = batch.baskets.data
    at = len(data) - sum(head["sizes"])
    for size in head["sizes"]:
        yield PaneTree.from_bytes(data[at : (at := at + size)].tobytes())
