"""The partitions of one topic that this worker's shards read, through one client."""

import logging
from collections.abc import Collection, Mapping

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from consumer.changelog.shape import WAY_OUT
from consumer.errors import Failure, Outage
from consumer.kafka.clients import Clients
from consumer.kafka.errors import explain, explained
from consumer.kafka.fetch_size import FetchSize
from consumer.kafka.scan import earliest_offsets, offsets_at
from consumer.worker.owned import OwnedShard

log = logging.getLogger(__name__)

FEWEST_MESSAGES, MOST_MESSAGES = 1, 2000
BATCH_BYTES = 512 * 1024  # larger batches fall out of the processor's cache
# The client would go on past the batch that it can't read.
UNREADABLE_BATCH = {
    KafkaError._BAD_COMPRESSION,
    KafkaError._BAD_MSG,
    KafkaError._NOT_IMPLEMENTED,
    KafkaError.INVALID_MSG,
}


class Source:
    """The messages that `fetch` gives stay with it until `done`, so they can be tried again."""

    def __init__(self, clients: Clients, topic: str, fetch_size: FetchSize) -> None:
        self._clients, self._fetch_size = clients, fetch_size
        self._topic, self._doing = topic, f"read the topic {topic}"
        self._reader = self._new_reader()
        self._shards: dict[int, OwnedShard] = {}
        self._paused: set[int] = set()
        self._messages: list[Message] = []
        self._ends: list[tuple[int, int]] = []
        self._batch_size = FEWEST_MESSAGES
        self.has_backlog = self.is_drained = False

    @property
    def shards(self) -> Mapping[int, OwnedShard]:
        """By partition."""
        return self._shards

    def assign(self, shards: Collection[OwnedShard]) -> None:
        """Read the partitions of those that read this topic, each from its shard's offset."""
        ours = (shard for shard in shards if shard.topic == self._topic)
        wanted = {at: shard for shard in ours for at in shard.state.builder.offsets}
        gone = {at for at, shard in self._shards.items() if wanted.get(at) is not shard}
        new = [at for at, shard in wanted.items() if self._shards.get(at) is not shard]
        with explained(self._doing):
            self.pause_only(self._paused - gone)
            if gone:
                self._reader.incremental_unassign(self._named(gone))
            if new:
                self._reader.list_topics(self._topic, timeout=5)  # it may not know of a new one
                starts = ((at, wanted[at].state.builder.offsets[at]) for at in new)
                self._reader.incremental_assign([TopicPartition(self._topic, *at) for at in starts])
        self._messages = [each for each in self._messages if each.partition() not in gone]
        self._ends = [each for each in self._ends if each[0] not in gone]
        self._shards = wanted

    def pause_only(self, partitions: set[int]) -> None:
        if partitions != self._paused:
            with explained(f"pause the topic {self._topic}"):
                self._reader.resume(self._named(self._paused - partitions))
                self._reader.pause(self._named(partitions - self._paused))
            self._paused = partitions

    def fetch(self, seconds: float) -> list[Message]:
        if self._messages:
            return self._messages
        with explained(self._doing):
            messages = self._reader.consume(self._batch_size, 0 if self.has_backlog else seconds)
        self.is_drained = not (messages or self.has_backlog)  # it waited, and nothing came
        self.has_backlog = len(messages) == self._batch_size
        if any(map(Message.error, messages)):
            for message in messages:
                if error := message.error():
                    self._handle(error, message.partition() or 0, message.offset() or 0)
            messages = [message for message in messages if not message.error()]
        if sample := messages[:: len(messages) // 16 + 1]:
            size = sum(map(len, sample)) // len(sample) + 1
            self._fetch_size.note(size)
            fitting = BATCH_BYTES // size
            self._batch_size = max(
                min(fitting, 4 * self._batch_size, MOST_MESSAGES), FEWEST_MESSAGES
            )
        self._messages = messages
        return messages

    def done(self) -> list[OwnedShard]:
        """The shards have the messages. Returns those that now pass markers or aborted records."""
        ends, self._ends, self._messages = self._ends, [], []
        for partition, offset in ends:
            self._shards[partition].state.builder.skip_to(partition, offset)
        if self._fetch_size.has_changed:
            self._reopen()
        return [self._shards[partition] for partition, _ in ends]

    def close(self) -> None:
        self._reader.close()

    def _new_reader(self) -> Consumer:
        properties = {"enable.partition.eof": True, **self._fetch_size.adopt()}
        return self._clients.reader(**properties)

    def _reopen(self) -> None:
        shards, paused = set(self._shards.values()), self._paused
        old, self._reader = self._reader, self._new_reader()
        self._shards, self._paused = {}, set()
        self.assign(shards)
        self.pause_only(paused)
        old.close()

    def _named(self, partitions: set[int]) -> list[TopicPartition]:
        return [TopicPartition(self._topic, partition) for partition in partitions]

    def _handle(self, error: KafkaError, partition: int, offset: int) -> None:
        where = f"partition {partition} of {self._topic}"
        if error.code() == KafkaError._PARTITION_EOF:
            self._ends.append((partition, offset))
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            raise self._out_of_range(partition, where)
        elif error.code() in UNREADABLE_BATCH:
            raise Failure(f"{where} has a batch that can't be read: {error.str()}")
        elif isinstance(failure := explain(error, f"read {where}"), Outage):
            log.warning("%s", failure)
        else:
            raise failure

    def _out_of_range(self, partition: int, where: str) -> Failure:
        wanted = self._shards[partition].state.builder.offsets[partition]
        if wanted < (
            earliest := earliest_offsets(self._reader, self._topic, [partition])[partition]
        ):
            return Failure(
                f"retention removed offsets {wanted} to {earliest - 1} of {where} "
                f"before they were read: {WAY_OUT}"
            )
        return Failure(f"{where} no longer has offset {wanted}: was it recreated? {WAY_OUT}")

    def has_record_after(self, partitions: Collection[int], time: int) -> bool:
        """Whether any of these partitions has a Kafka timestamp at or after this time."""
        return max(offsets_at(self._reader, self._topic, partitions, time).values()) >= 0
