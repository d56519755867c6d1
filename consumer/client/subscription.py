"""Reading the output topic as whole results."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Self

from confluent_kafka import OFFSET_BEGINNING, KafkaException, Message, TopicPartition

from consumer.client.result import Part, PublishedResult
from consumer.kafka.clients import Clients
from consumer.kafka.errors import explain
from consumer.kafka.lookup import never_ran, partitions_of
from consumer.kafka.scan import earliest_offsets, end_offsets
from consumer.settings import Settings

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
LOOK_EVERY_SECONDS = 3.0
LOOK_TIMEOUT_SECONDS = 2.0


class Assembler:
    """Puts results together from their parts, which may come first to last or last to first."""

    def __init__(self) -> None:
        self._unfinished: dict[str, dict[int, Part]] = {}

    def add(self, message: Message) -> PublishedResult | None:
        """The result that this message completes, if any."""
        try:
            part = Part(message.value() or b"")
            number, count = int(part.head["part"]), int(part.head["parts"])
        except (ValueError, TypeError):
            log.warning("skipped offset %s of %s: not a result", message.offset(), message.topic())
            return None
        # Shards publish side by side, but never for the same key.
        name = repr([part.head[field] for field in ("id", "trigger", "key")])
        parts = self._unfinished.pop(name, {})
        if any(other.head["timing_ms"] != part.head["timing_ms"] for other in parts.values()):
            parts = {}  # reading began in the middle of the result before this one
        parts[number] = part
        if len(parts) < count:
            self._unfinished[name] = parts
            return None
        in_order = [parts[number] for number in sorted(parts)]
        return PublishedResult(in_order, message.timestamp()[1] / 1000)


class Subscription:
    """The results published since it was made, or all that the topic holds. For one thread.

    `wanted` picks results by their Kafka key, which is their id, before they are parsed.
    """

    def __init__(
        self,
        settings: Settings,
        clients: Clients,
        wanted: Callable[[bytes | None], bool],
        from_beginning: bool = False,
    ) -> None:
        self._topic = topic = settings.output_topic
        self._wanted = wanted
        self._assembler = Assembler()
        self._looked = time.monotonic()
        self.is_connected = True
        """Whether the broker answered when it was last tried, as `poll` does now and then."""
        self._reader = clients.reader(**{"auto.offset.reset": "earliest"})
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            if not (partitions := partitions_of(clients, self._reader, topic)):
                raise never_ran(settings, topic)
            find = earliest_offsets if from_beginning else end_offsets
            self.starts = find(self._reader, topic, partitions)
            """The first offset that it reads of each partition."""
            self._reader.assign([TopicPartition(topic, *start) for start in self.starts.items()])
            on_failure.pop_all()

    def poll(self, seconds: float = POLL_SECONDS) -> PublishedResult | None:
        """The next result, or None once no message has come for `seconds`."""
        if time.monotonic() - self._looked > LOOK_EVERY_SECONDS:
            self._look_at_topic()
        while (message := self._reader.poll(seconds)) is not None:
            if error := message.error():
                raise explain(error, f"read the topic {self._topic}")
            if not self._wanted(message.key()):
                seconds = 0  # or a steady flow of others' results would hold the caller here
            elif (result := self._assembler.add(message)) is not None:
                return result
        return None

    def __iter__(self) -> Iterator[PublishedResult]:
        """For ever. A broker that has gone must not look like a worker with nothing to say."""
        while True:
            was_connected = self.is_connected
            if (result := self.poll()) is not None:
                yield result
            if self.is_connected != was_connected:
                log.warning("The broker is %s", "away. Waiting." if was_connected else "back.")

    def close(self) -> None:
        self._reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _look_at_topic(self) -> None:
        """Notice a broker that has gone or come back, and partitions that were added."""
        try:
            found = self._reader.list_topics(self._topic, timeout=LOOK_TIMEOUT_SECONDS)
        except KafkaException:
            self.is_connected = False
        else:
            self.is_connected = True
            for partition in found.topics[self._topic].partitions.keys() - self.starts.keys():
                self.starts[partition] = 0
                added = TopicPartition(self._topic, partition, OFFSET_BEGINNING)
                self._reader.incremental_assign([added])
        self._looked = time.monotonic()
