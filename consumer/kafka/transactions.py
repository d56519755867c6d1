"""A worker's one way to write: whole transactions, fenced twice.

The producer's epoch shuts out every earlier holder of its transactional id, a shard's. The group's
generation, sent with the offsets, shuts out a worker that has lost its place in the group.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from consumer.errors import Outage
from consumer.kafka.clients import LARGEST_MESSAGE_BYTES, Clients
from consumer.kafka.errors import explained
from consumer.kafka.markers import Markers
from consumer.settings import Settings
from miner import Cancelled

log = logging.getLogger(__name__)

CALL_SECONDS = 2.0  # a call that times out is resumed, so this only sets how soon we can give up
STEP_SECONDS = 10.0  # for the steps before and after the records
DEFAULT_TRANSACTION_MS = 60_000
REBALANCE_TRIES = 15
REBALANCING = {KafkaError.ILLEGAL_GENERATION, KafkaError.REBALANCE_IN_PROGRESS}
PLACEHOLDER_KEY = b"placeholder"

Headers = list[tuple[str, str | bytes | None]]


class Outgoing(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    partition: int = -1  # the client's mark for "by key"
    headers: Headers | None = None


def transaction_seconds(settings: Settings) -> float:
    return float(settings.kafka.get("transaction.timeout.ms", DEFAULT_TRANSACTION_MS)) / 1000


class Transactions:
    """Any failure leaves it useless: `close` it, and restore the shards with a new one."""

    def __init__(
        self,
        clients: Clients,
        settings: Settings,
        shard: int,
        batch_bytes: int,
        group_metadata: Callable[[], Any],
        give_up: threading.Event,
    ) -> None:
        self._settings, self.shard = settings, shard
        self._markers = Markers(clients, settings.changelog_topic)
        self._group_metadata = group_metadata
        self._give_up = give_up
        self._is_open = False
        self._last_offsets: dict[int, int] = {}
        self._producer = clients.producer(
            **{
                "transactional.id": f"{settings.name}.shard-{shard}",
                "message.max.bytes": LARGEST_MESSAGE_BYTES,
                "batch.size": batch_bytes,
                "partitioner": "murmur2_random",
                "delivery.report.only.error": False,
                # If the group's coordinator has left the cluster, sending offsets waits, past any
                # timeout, until some connection opens or closes. This makes one close.
                "connections.max.idle.ms": int(STEP_SECONDS * 1000),
            }
        )
        self._transaction_seconds = transaction_seconds(settings)

    def fence(self, shards: Collection[int]) -> None:
        """Shut out the id's last holder, and end its open transaction. Restore these after it."""
        with explained("start transactions"):
            self._patiently(self._producer.init_transactions, self._transaction_seconds)
        if missing := self._markers.missing(shards):
            log.warning("shards %s have a transaction that is still open: undoing it", missing)
            self.undo(missing, [])

    def commit(self, records: Sequence[Outgoing], offsets: list[TopicPartition]) -> dict[int, int]:
        """Write all of it or none. Returns the last offset on each partition of the changelog."""
        self._last_offsets, changelog = {}, self._settings.changelog_topic
        with explained("commit"):
            self._begin_with(offsets)
            for record in records:
                self._produce(record, self._note_offset if record.topic == changelog else None)
            self._end(self._producer.commit_transaction)
        self._await_marker()
        return self._last_offsets

    def undo(self, shards: Collection[int], offsets: list[TopicPartition]) -> None:
        """Have an abort marker written wherever this id can have written for these shards."""
        settings = self._settings
        topics = [settings.output_topic, settings.dead_letter_topic, *settings.table_topics]
        with explained("undo a transaction"):
            self._begin_with(offsets)
            for topic in filter(None, [*topics, settings.panes_topic]):
                found = self._producer.list_topics(topic, CALL_SECONDS).topics[topic]
                if found.error and found.error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                    raise KafkaException(found.error)
                self._join(topic, found.partitions)
            # Last, so that whoever follows an interrupted try still sees what is left to do.
            self._join(settings.changelog_topic, shards)
            self._end(self._producer.abort_transaction)

    def close(self) -> None:
        if self._is_open:
            with suppress(KafkaException):  # left open, it holds back readers until it times out
                self._producer.abort_transaction(CALL_SECONDS)
        self._producer.purge(blocking=False)
        del self._producer, self._markers

    def _begin(self) -> None:
        self._producer.begin_transaction()
        self._is_open = True

    def _end(self, call: Callable[..., None]) -> None:
        self._patiently(call, self._transaction_seconds)
        self._is_open = False

    def _begin_with(self, offsets: list[TopicPartition]) -> None:
        """The group vets us first, so a try that meets a rebalance has no record to take back."""
        self._begin()
        for tries_left in reversed(range(REBALANCE_TRIES if offsets else 0)):
            try:
                send = self._producer.send_offsets_to_transaction
                self._patiently(send, STEP_SECONDS, offsets, self._metadata())
                return
            except KafkaException as failure:
                if not tries_left or failure.args[0].code() not in REBALANCING:
                    raise
            self._end(self._producer.abort_transaction)  # fails if we have been fenced
            time.sleep(0.2)
            self._begin()

    def _await_marker(self) -> None:
        """No transaction may follow one that has no marker: see `markers`."""
        deadline, pause = time.monotonic() + STEP_SECONDS, 0.001
        while time.monotonic() < deadline:
            time.sleep(pause)
            with suppress(Outage):
                if self._markers.have_passed(self._last_offsets):
                    return
            self._check_wanted()
            pause = min(pause * 1.5, 0.2)
        raise Outage(f"Kafka has not ended a transaction within {STEP_SECONDS:.0f} s")

    def _join(self, topic: str, partitions: Collection[int]) -> None:
        """A record is the client's only way to add a partition to the transaction."""
        for partition in partitions:
            self._produce(Outgoing(topic, PLACEHOLDER_KEY, None, partition), None)
        while self._producer.flush(CALL_SECONDS):
            self._check_wanted()

    def _metadata(self) -> Any:
        metadata = self._group_metadata()
        # Checked after: once the shard is lost, the metadata may be that of our next membership.
        self._check_wanted()
        return metadata

    def _produce(self, record: Outgoing, delivered: Callable[..., None] | None) -> None:
        topic, key, value, partition, headers = record
        while True:
            try:
                self._producer.produce(topic, value, key, partition, delivered, headers=headers)
                return
            except BufferError:
                self._check_wanted()
                self._producer.poll(0.05)

    def _note_offset(self, error: KafkaError | None, message: Message) -> None:
        if not error:
            self._last_offsets[message.partition() or 0] = message.offset() or 0

    def _patiently(self, call: Callable[..., None], seconds: float, *arguments: Any) -> None:
        deadline = time.monotonic() + seconds
        while True:
            try:
                return call(*arguments, CALL_SECONDS)
            except KafkaException as failure:
                if not failure.args[0].retriable() or time.monotonic() > deadline:
                    raise
            self._producer.poll(0)
            self._check_wanted()

    def _check_wanted(self) -> None:
        if self._give_up.is_set():
            raise Cancelled
