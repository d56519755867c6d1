"""Where a topic's partitions start and end, and reading them from one offset to another."""

import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaError,
    Message,
    TopicPartition,
)

from consumer.errors import Outage
from consumer.kafka.clients import Clients
from consumer.kafka.errors import explain, explained
from miner import Cancelled

STALL_SECONDS = 30.0
LOOKUP_SECONDS = 3.0
SCANNING = {"enable.partition.eof": True, "auto.offset.reset": "earliest", "fetch.wait.max.ms": 1}
"""The properties of a reader for `scan`."""
UNCOMMITTED = {"isolation.level": "read_uncommitted"}
"""Those of a reader whose `end_offsets` lie past any open transaction."""


def earliest_offsets(reader: Consumer, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    return offsets_at(reader, topic, partitions, OFFSET_BEGINNING)


def end_offsets(reader: Consumer, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    """For a read_committed reader, a partition ends at its first open transaction."""
    return offsets_at(reader, topic, partitions, OFFSET_END)


def offsets_at(
    reader: Consumer, topic: str, partitions: Iterable[int], timestamp: int
) -> dict[int, int]:
    """Each partition's first offset with this timestamp or a later one; negative if it has none."""
    doing = f"find the offsets of the topic {topic}"
    with explained(doing):
        reader.list_topics(topic, timeout=LOOKUP_SECONDS)  # or it misses new partitions for minutes
        asked = [TopicPartition(topic, partition, timestamp) for partition in partitions]
        found = reader.offsets_for_times(asked, timeout=LOOKUP_SECONDS)
    for partition in found:
        if partition.error:
            raise explain(partition.error, doing)
    return {partition.partition: partition.offset for partition in found}


def scan(
    reader: Consumer,
    topic: str,
    spans: Mapping[int, range],
    cancel: threading.Event | None = None,
) -> Iterator[Message]:
    """The messages in each partition's span of offsets. It waits for an open transaction in one.

    Raises `Outage` if reading stalls, and `Cancelled` once `cancel` is set.
    """
    ends = {partition: span.stop for partition, span in spans.items() if span}
    reader.assign([TopicPartition(topic, at, spans[at].start) for at in ends])
    progressed = time.monotonic()
    while ends:
        if cancel and cancel.is_set():
            raise Cancelled
        if time.monotonic() - progressed > STALL_SECONDS:
            raise Outage(f"could not read the topic {topic}: partition {min(ends)} has stalled")
        if (message := reader.poll(0.1)) is None:
            continue
        if (error := message.error()) and error.code() != KafkaError._PARTITION_EOF:
            raise explain(error, f"read the topic {topic}")
        partition, offset, progressed = message.partition(), message.offset(), time.monotonic()
        if partition is None or offset is None or partition not in ends:
            continue
        if not error and offset < ends[partition]:
            yield message
        if offset + (not error) >= ends[partition]:
            del ends[partition]
    reader.unassign()


def newest_messages(
    clients: Clients,
    topic: str,
    partitions: Iterable[int],
    most: int | None = None,
    cancel: threading.Event | None = None,
) -> Iterator[Message]:
    """The committed messages in each partition's last `most` offsets, or all, as of now."""
    with closing(clients.reader(**SCANNING)) as reader:
        ends = end_offsets(reader, topic, partitions)
        spans = {
            partition: range(max(start, ends[partition] - most) if most else start, ends[partition])
            for partition, start in earliest_offsets(reader, topic, ends).items()
        }
        yield from scan(reader, topic, spans, cancel)


def undecided_keys(clients: Clients, topic: str, partitions: Collection[int]) -> set[bytes]:
    """The keys that `newest_messages` can't reach, since they lie behind an open transaction."""
    with (
        closing(clients.reader()) as committed,
        closing(clients.reader(**SCANNING, **UNCOMMITTED)) as reader,
    ):
        starts = end_offsets(committed, topic, partitions)
        ends = end_offsets(reader, topic, partitions)
        spans = {partition: range(starts[partition], ends[partition]) for partition in ends}
        return {message.key() or b"" for message in scan(reader, topic, spans)}


def newest_values(messages: Iterable[Message]) -> dict[bytes, bytes]:
    """What compaction would leave of these messages."""
    values: dict[bytes, bytes] = {}
    for message in messages:
        if (value := message.value()) is None:
            values.pop(message.key() or b"", None)
        else:
            values[message.key() or b""] = value
    return values
