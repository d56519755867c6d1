"""`parallel`: the panes topic, which carries the readers' trees to the window's owner.

The owner answers through the offsets that it commits. They tell each reader how far behind the
owner is, and their metadata is its watermark.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from weakref import WeakKeyDictionary

from confluent_kafka import Consumer, Message, TopicPartition

from consumer.changelog import frames
from consumer.changelog.rows import Watermark, row_or
from consumer.clock import now
from consumer.errors import Failure, Outage
from consumer.kafka.admin import KafkaAdmin
from consumer.kafka.errors import explained
from consumer.kafka.outgoing import Outgoing
from consumer.kafka.scan import UNCOMMITTED, end_offsets
from consumer.kafka.topics import prepare_topics, shard_count
from consumer.panes.events import Checkpoint
from consumer.panes.parallel.owner import Owner
from consumer.panes.parallel.reader import Reader
from consumer.settings import Settings
from consumer.worker.owned import OwnedShard, OwnedShards
from consumer.worker.services import Services
from consumer.worker.source import Source
from consumer.worker.threads import ThreadGroup

log = logging.getLogger(__name__)

BLOB = "trees"
LOOK_SECONDS = 0.25
DELETE_SECONDS, REFUSED_DELETE_SECONDS = 10.0, 3600.0
# A reader is paused while the owner has this much of its output to store.
MOST_UNSTORED_BYTES, MOST_UNSTORED_MESSAGES = 32 * 1024 * 1024, 10_000
TYPICAL_MESSAGE_BYTES = 256 * 1024


class Relay:
    """`run` watches the owner's progress. The reading thread calls the rest."""

    def __init__(self, services: Services, owned: OwnedShards) -> None:
        assert services.settings.panes_topic
        self._services, self._owned, self.topic = services, owned, services.settings.panes_topic
        self.partitions = 0
        """How many the panes topic is known to have."""
        self._watermark = -1
        self._stored: dict[int, int] = {}
        self._unstored: dict[int, int] = {}
        self._message_bytes: dict[int, float] = defaultdict(lambda: TYPICAL_MESSAGE_BYTES)
        self._chunks = WeakKeyDictionary[OwnedShard, dict[int, list[Message]]]()

    def run(self, threads: ThreadGroup) -> None:
        delete_at = time.monotonic() + DELETE_SECONDS
        with closing(self._services.clients.reader(**UNCOMMITTED)) as reader:
            while not threads.stopping.wait(LOOK_SECONDS):
                with suppress(Outage):  # the monitor reports it
                    self._look(reader)
                    if time.monotonic() >= delete_at:
                        delete_at = time.monotonic() + self._delete_stored()

    def ahead(self) -> set[tuple[str, int]]:
        """The input partitions to pause until the owner has caught up."""
        return {
            (self._services.settings.topics.input, partition)
            for partition, messages in self._unstored.items()
            if messages
            > min(MOST_UNSTORED_BYTES / self._message_bytes[partition], MOST_UNSTORED_MESSAGES)
        }

    def sent(self, checkpoint: Checkpoint) -> None:
        if blobs := checkpoint.forwarded:
            (partition,) = checkpoint.positions
            mean = sum(map(len, blobs)) / len(blobs)
            self._message_bytes[partition] += (mean - self._message_bytes[partition]) / 4

    def follow(self, shard: OwnedShard) -> None:
        if isinstance(shard.state.builder, Reader):
            shard.state.builder.follow(self._watermark, now())

    def receive(self, source: Source) -> int:
        """Give the owner what has come. Returns how many bytes that was."""
        messages = source.fetch(0)
        for message in messages:
            shard = source.shards[partition := message.partition() or 0]
            (chunks := self._chunks.setdefault(shard, {}).setdefault(partition, [])).append(message)
            if len(chunks) == frames.chunks_of(message.value() or b""):
                del self._chunks[shard][partition]
                stored = {each.key() or b"": each.value() or b"" for each in chunks}
                offsets = range(chunks[0].offset() or 0, (message.offset() or 0) + 1)
                owner = shard.state.builder
                assert isinstance(owner, Owner)
                owner.receive(frames.from_records(BLOB, stored)[0], chunks[0], offsets, now())
        source.done()
        return sum(map(len, messages))

    def _look(self, reader: Consumer) -> None:
        services, topic = self._services, self._services.monitor.status.topic
        if topic.partitions > self.partitions:
            prepare_topics(services.admin, services.settings, shard_count(services.settings, topic))
            self.partitions = topic.partitions
        reader.poll(0)
        ends = end_offsets(reader, self.topic, range(self.partitions))
        with explained(f"see how far the topic {self.topic} has been read"):
            stored = reader.committed([TopicPartition(self.topic, at) for at in ends], timeout=3)
        self._unstored = {
            each.partition: ends[each.partition] - max(each.offset, 0) for each in stored
        }
        self._watermark = max((int(each.metadata) for each in stored if each.metadata), default=-1)
        self._stored = {each.partition: each.offset for each in stored if each.offset > 0}

    def _delete_stored(self) -> float:
        """Delete the trees that are in the owner's changelog. Returns when to try next."""
        admin, is_owner = self._services.admin, any(shard.has_window for shard in self._owned.all)
        if is_owner and self._stored and isinstance(admin, KafkaAdmin):
            try:
                admin.delete_before(self.topic, self._stored)
            except Outage:
                raise
            except Failure as failure:
                log.warning("%s; it grows until its retention deletes them", failure)
                return REFUSED_DELETE_SECONDS
        return DELETE_SECONDS


def records(settings: Settings, checkpoint: Checkpoint, chunk_bytes: int) -> Iterator[Outgoing]:
    """What a reader's checkpoint sends to the owner."""
    for blob in checkpoint.forwarded:
        assert settings.panes_topic
        (partition,) = checkpoint.positions
        for key, value in frames.to_records(BLOB, blob, chunk_bytes):
            yield Outgoing(settings.panes_topic, key, value, partition)


def note_to_readers(shard: OwnedShard) -> str:
    """The metadata for the shard's offsets, if it has any."""
    is_owner = isinstance(shard.state.builder, Owner)
    return str(row_or(shard.state.store.rows, Watermark()).time) if is_owner else ""
