"""Reads a shard's live records back from the changelog topic."""

import threading
import time
from typing import Self

from confluent_kafka import Consumer, KafkaError, TopicPartition

from consumer.changelog import manifest
from consumer.changelog.manifest import Manifest
from consumer.errors import Outage
from consumer.kafka.clients import Clients
from consumer.kafka.errors import explain, explained
from miner import Cancelled

STALL_SECONDS = 30.0
TAIL_OFFSETS = 4


class ChangelogReader:
    """`connect` before fencing the last owner, which takes a while anyway; read after."""

    def __init__(self, clients: Clients, topic: str, shard: int, cancel: threading.Event) -> None:
        self._topic, self._shard, self._cancel = topic, shard, cancel
        self._doing = f"read the changelog {topic}"
        self._reader = clients.reader(
            **{
                "enable.partition.eof": True,
                "fetch.wait.max.ms": 1,
                "max.partition.fetch.bytes": 8 * 1024 * 1024,
                "queued.max.messages.kbytes": 65_536,
            }
        )
        # A read_committed client's idea of the end stops at any open transaction.
        self._surveyor = clients.reader(**{"isolation.level": "read_uncommitted"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()
        self._surveyor.close()

    def connect(self) -> None:
        for client in (self._reader, self._surveyor):
            self._extent(client)

    def extent(self) -> tuple[int, int]:
        """The partition's first offset and its next."""
        return self._extent(self._surveyor)

    def read_live(self) -> tuple[dict[bytes, bytes], int]:
        """The records that the newest manifest needs, and the partition's next offset.

        It starts at the manifest's floor, so the time doesn't depend on when Kafka last compacted.
        """
        low, end = self.extent()
        start, stored, tail = end, dict[bytes, bytes](), TAIL_OFFSETS
        while manifest.KEY not in stored and start > low:
            start, tail = max(low, end - tail), tail * 16
            stored = self.read(start, end)
        if manifest.KEY in stored and (floor := Manifest.from_records(stored).floor) < start:
            stored = self.read(max(low, floor), end)
        return stored, end

    def read(self, start: int, end: int) -> dict[bytes, bytes]:
        """The newest committed value of each key between two offsets."""
        stored: dict[bytes, bytes] = {}
        self._reader.assign([TopicPartition(self._topic, self._shard, start)])
        position, progressed = start, time.monotonic()
        while position < end:
            if self._cancel.is_set():
                raise Cancelled
            if time.monotonic() - progressed > STALL_SECONDS:
                raise Outage(f"could not {self._doing}: stuck at offset {position} of {end}")
            if (message := self._reader.poll(0.1)) is None:
                continue
            if (error := message.error()) and error.code() != KafkaError._PARTITION_EOF:
                raise explain(error, self._doing)
            position, progressed = (message.offset() or 0) + (not error), time.monotonic()
            if error:
                continue
            if (value := message.value()) is None:
                stored.pop(message.key() or b"", None)
            else:
                stored[message.key() or b""] = value
        self._reader.unassign()
        return stored

    def _extent(self, client: Consumer) -> tuple[int, int]:
        with explained(self._doing):
            return client.get_watermark_offsets(TopicPartition(self._topic, self._shard), timeout=5)
