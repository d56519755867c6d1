"""A shard's input partitions, read in batches and decoded into records."""

import logging
import time
from collections.abc import Collection, Mapping
from operator import itemgetter
from typing import Any

from confluent_kafka import KafkaError, Message, TopicPartition

from consumer.changelog.shape import WAY_OUT
from consumer.errors import Failure, Outage
from consumer.kafka.errors import explain, explained
from consumer.kafka.lookout import earliest_offsets
from consumer.reading.decoder import Decoder
from consumer.windows.decoded import to_records
from consumer.windows.records import Records
from consumer.worker.keys import WindowKeys, read_basket_ids
from consumer.worker.services import Services

log = logging.getLogger(__name__)

BATCH_RECORDS = 250  # larger batches fall out of the processor's cache
REGISTRY_RETRY_SECONDS = 2.0
# The client would go on past the batch that it can't read.
UNREADABLE_BATCH = {
    KafkaError._BAD_COMPRESSION,
    KafkaError._BAD_MSG,
    KafkaError._NOT_IMPLEMENTED,
    KafkaError.INVALID_MSG,
}


class Source:
    def __init__(self, services: Services, keys: WindowKeys | None) -> None:
        self._settings = settings = services.settings
        self._topic = settings.topics.input
        self._decoding_seconds = services.metrics.decoding_seconds
        self._decoder = Decoder(settings.input, self._topic)
        self._keys = keys
        self._reader = services.clients.reader(**{"enable.partition.eof": True})
        self._paused: set[int] = set()
        self._undecoded: list[Message] = []
        self._reached: dict[int, int] = {}
        self._retry_at = 0.0

    def earliest(self, partitions: Collection[int]) -> dict[int, int]:
        return earliest_offsets(self._reader, self._topic, partitions)

    def start(self, offsets: Mapping[int, int]) -> None:
        with explained(f"read the topic {self._topic}"):
            self._reader.list_topics(self._topic, timeout=5)  # it may not know of a new partition
        self._reached |= offsets
        self._reader.incremental_assign(
            [TopicPartition(self._topic, *at) for at in offsets.items()]
        )

    def pause_only(self, partitions: set[int]) -> None:
        if partitions != self._paused:
            with explained(f"pause the topic {self._topic}"):
                self._reader.resume(self._named(self._paused - partitions))
                self._reader.pause(self._named(partitions - self._paused))
            self._paused = partitions

    def read(self, seconds: float) -> tuple[Records | None, Mapping[int, int]]:
        """The next records, if any, and for each partition the offset that reading has reached."""
        if time.monotonic() < self._retry_at:
            time.sleep(seconds)
            return None, {}
        messages = self._undecoded or self._consume(seconds)
        try:
            records = self._decode(messages) if messages else None
        except Outage as outage:
            if not self._undecoded:
                log.warning("%s; input waits, and the worker keeps trying", outage)
            self._undecoded, self._retry_at = messages, time.monotonic() + REGISTRY_RETRY_SECONDS
            return None, {}
        self._undecoded = []
        return records, self._reached

    def close(self) -> None:
        self._reader.close()

    def _named(self, partitions: set[int]) -> list[TopicPartition]:
        return [TopicPartition(self._topic, partition) for partition in partitions]

    def _consume(self, seconds: float) -> list[Message]:
        with explained(f"read the topic {self._topic}"):
            messages = self._reader.consume(BATCH_RECORDS, seconds)
        if not any(map(Message.error, messages)):
            return messages
        for message in messages:
            if error := message.error():
                self._heed(error, message.partition() or 0, message.offset() or 0)
        return [message for message in messages if not message.error()]

    def _heed(self, error: KafkaError, partition: int, offset: int) -> None:
        where = f"partition {partition} of {self._topic}"
        if error.code() == KafkaError._PARTITION_EOF:
            self._reach(partition, offset)  # past any transaction markers and aborted records
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            raise self._out_of_range(partition, where)
        elif error.code() in UNREADABLE_BATCH:
            raise Failure(f"{where} has a batch that can't be read: {error.str()}")
        elif isinstance(failure := explain(error, f"read {where}"), Outage):
            log.warning("%s", failure)
        else:
            raise failure

    def _out_of_range(self, partition: int, where: str) -> Failure:
        wanted, earliest = self._reached[partition], self.earliest([partition])[partition]
        if wanted < earliest:
            return Failure(
                f"retention removed offsets {wanted} to {earliest - 1} of {where} "
                f"before they were read: {WAY_OUT}"
            )
        return Failure(f"{where} no longer has offset {wanted}: was it recreated? {WAY_OUT}")

    def _reach(self, partition: int, offset: int) -> None:
        self._reached[partition] = max(self._reached[partition], offset)

    def _decode(self, messages: list[Message]) -> Records:
        started = time.perf_counter()
        decoded = self._decoder.decode(list(map(Message.value, messages)))
        records = to_records(decoded, sources=messages, **self._columns(messages))
        if self._keys:
            self._keys.read(records, list(map(Message.key, messages)))
        elif self._settings.input.basket_id == "key":
            read_basket_ids(records, list(map(Message.key, messages)))
        for partition, last in records.last_offsets().items():
            self._reach(partition, last + 1)
        self._decoding_seconds.observe(time.perf_counter() - started)
        return records

    def _columns(self, messages: list[Message]) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {"offsets": list(map(Message.offset, messages))}
        if len(self._reached) > 1:
            columns["partitions"] = list(map(Message.partition, messages))
        else:
            columns["partitions"] = [*self._reached] * len(messages)
        if not self._settings.input.time:
            columns["times"] = list(map(itemgetter(1), map(Message.timestamp, messages)))
        return columns
