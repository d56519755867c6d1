"""A shard's one way to write: whole transactions, fenced twice.

The producer's epoch shuts out every earlier holder of the shard's transactional id. The group's
generation, sent with the offsets, shuts out a worker that has lost its place in the group.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from consumer.kafka.clients import LARGEST_MESSAGE_BYTES, Clients
from consumer.kafka.errors import explain
from miner import Cancelled

CALL_SECONDS = 2.0  # a call that times out is resumed, so this only sets how soon we can give up

Headers = list[tuple[str, str | bytes | None]]


class Outgoing(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    partition: int = -1  # the client's mark for "by key"
    headers: Headers | None = None


def transactional_id(name: str, shard: int) -> str:
    return f"{name}.shard-{shard}"


class Transactions:
    """Any failure leaves it useless: `close` it, and restore the shard with a new one."""

    def __init__(
        self,
        clients: Clients,
        transactional_id: str,
        batch_bytes: int,
        group_metadata: Callable[[], Any],
        give_up: threading.Event,
    ) -> None:
        self._group_metadata = group_metadata
        self._give_up = give_up
        self._is_open = False
        self._last_offset = 0
        self._producer = clients.producer(
            **{
                "transactional.id": transactional_id,
                "message.max.bytes": LARGEST_MESSAGE_BYTES,
                "batch.size": batch_bytes,
                "partitioner": "murmur2_random",
                "delivery.report.only.error": False,
            }
        )

    def fence(self) -> None:
        """Shut out the id's last holder, and settle its open transaction. Restore after this."""
        try:
            self._patiently(self._producer.init_transactions)
        except KafkaException as error:
            raise explain(error.args[0], "start transactions") from None

    def commit(self, records: Sequence[Outgoing], offsets: list[TopicPartition]) -> int:
        """Write all of it or none. Returns the offset of the last record.

        It never tries again: under one epoch, a record of the aborted try can join the next.
        """
        try:
            self._write(records, offsets)
        except KafkaException as failure:
            raise explain(failure.args[0], "commit") from None
        return self._last_offset

    def close(self) -> None:
        if self._is_open:
            with suppress(KafkaException):  # left open, it holds back readers until it times out
                self._producer.abort_transaction(CALL_SECONDS)
        self._producer.purge(blocking=False)
        del self._producer

    def _write(self, records: Sequence[Outgoing], offsets: list[TopicPartition]) -> None:
        self._producer.begin_transaction()
        self._is_open = True
        for record in records[:-1]:
            self._produce(record, None)
        self._produce(records[-1], self._note_offset)
        if offsets:
            self._patiently(self._producer.send_offsets_to_transaction, offsets, self._metadata())
        self._patiently(self._producer.commit_transaction)
        self._is_open = False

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
            self._last_offset = max(self._last_offset, message.offset() or 0)

    def _patiently(self, call: Callable[..., None], *arguments: Any) -> None:
        while True:
            try:
                return call(*arguments, CALL_SECONDS)
            except KafkaException as failure:
                if not failure.args[0].retriable():
                    raise
            self._producer.poll(0)
            self._check_wanted()

    def _check_wanted(self) -> None:
        if self._give_up.is_set():
            raise Cancelled
