"""Short visits to topics, for the commands that are not the worker."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import orjson
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from consumer.commands import terminal
from consumer.errors import Outage
from consumer.kafka.clients import Clients
from consumer.kafka.errors import explain
from consumer.kafka.lookup import ends_of, never_ran, partitions_of
from consumer.settings import Settings

__all__ = ["Results", "following_results", "never_ran", "newest_records", "partitions_of"]

FIRST_TRY_SECONDS = 1.0
STALL_SECONDS = 20.0
POLL_SECONDS = 0.1
RESULT_FIELDS = {"id", "key", "trigger", "status", "query", "window", "part", "parts", "patterns"}


def newest_records(
    clients: Clients, topic: str, partitions: Sequence[int], most: int | None
) -> Iterator[Message]:
    """Up to `most` of each partition's last records, or all, as of now. Commits nothing."""
    properties = {"enable.partition.eof": True, "auto.offset.reset": "earliest"}
    with closing(clients.reader(**properties)) as reader:
        ends, starts = {}, []
        for partition in partitions:
            low, high = ends_of(reader, topic, partition)
            if low < high:
                ends[partition] = high
                starts.append(TopicPartition(topic, partition, max(low, high - (most or high))))
        reader.assign(starts)
        deadline = time.monotonic() + STALL_SECONDS
        while ends:
            for message in reader.consume(500, POLL_SECONDS):
                deadline = time.monotonic() + STALL_SECONDS
                error, partition = message.error(), message.partition() or 0
                if error and error.code() != KafkaError._PARTITION_EOF:
                    raise explain(error, f"read the topic {topic}")
                if error or (message.offset() or 0) >= ends.get(partition, 0):
                    ends.pop(partition, None)
                else:
                    yield message
            if time.monotonic() > deadline:
                raise Outage(f"reading the topic {topic} has stalled")


class Results:
    """Reads the output topic, and puts each result's parts together."""

    def __init__(self, reader: Consumer, topic: str, only_id: str | None) -> None:
        self._reader = reader
        self._topic = topic
        self._only_id = only_id
        self._unfinished: dict[Any, list[bytes]] = {}

    def is_connected(self) -> bool:
        try:
            self._reader.list_topics(self._topic, timeout=2 * FIRST_TRY_SECONDS)
        except KafkaException:
            return False
        return True

    def poll(self) -> tuple[dict[str, Any], list[bytes]] | None:
        """A result's last message and all its parts, if a message comes soon and finishes one."""
        message = self._reader.poll(POLL_SECONDS)
        if message is None:
            return None
        if error := message.error():
            raise explain(error, f"read the topic {self._topic}")
        if self._only_id is not None and message.key() != self._only_id.encode():
            return None
        value = message.value() or b""
        try:
            fields = orjson.loads(value)
        except orjson.JSONDecodeError:
            fields = None
        if not isinstance(fields, dict) or not fields.keys() >= RESULT_FIELDS:
            terminal.note(f"skipped offset {message.offset()} of {self._topic}: not a result")
            return None
        # Shards publish side by side, but never for the same key.
        name = (fields["id"], fields["trigger"], fields["key"])
        earlier = self._unfinished.pop(name, [])
        parts = [*earlier, value] if fields["part"] > 1 else [value]
        if fields["part"] < fields["parts"]:
            self._unfinished[name] = parts
        return (fields, parts) if len(parts) == fields["parts"] else None


@contextmanager
def following_results(
    settings: Settings, clients: Clients, only_id: str | None = None, from_start: bool = False
) -> Iterator[Results]:
    """Sees every result that is published once the block is entered."""
    topic = settings.output_topic
    with closing(clients.reader(**{"auto.offset.reset": "earliest"})) as reader:
        if not (partitions := partitions_of(clients, reader, topic)):
            raise never_ran(settings, topic)
        end = 0 if from_start else 1
        reader.assign(
            [TopicPartition(topic, p, ends_of(reader, topic, p)[end]) for p in partitions]
        )
        yield Results(reader, topic, only_id)
