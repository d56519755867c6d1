"""Short visits to topics, for the commands that are not the worker."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing

from confluent_kafka import KafkaError, Message, TopicPartition

from consumer.errors import Outage
from consumer.kafka.clients import Clients
from consumer.kafka.errors import explain
from consumer.kafka.lookup import ends_of, partitions_of

__all__ = ["newest_records", "partitions_of"]

FIRST_TRY_SECONDS = 1.0
STALL_SECONDS = 20.0
POLL_SECONDS = 0.1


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
