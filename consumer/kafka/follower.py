"""Reads every partition of a small topic, also those that are added later."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress

from confluent_kafka import OFFSET_BEGINNING, KafkaError, Message, TopicPartition

from consumer.errors import Outage
from consumer.kafka.clients import Clients
from consumer.kafka.errors import explain, explained
from consumer.kafka.scan import earliest_offsets

log = logging.getLogger(__name__)

LOOK_FOR_PARTITIONS_SECONDS = 10.0


class Follower:
    def __init__(self, clients: Clients, topic: str, offsets: Mapping[int, int]) -> None:
        """A partition that isn't in `offsets` is read from its start."""
        self._topic = topic
        self._doing = f"read the topic {topic}"
        self._offsets = offsets
        self._reader = clients.reader(
            **{"auto.offset.reset": "earliest", "enable.partition.eof": True}
        )
        self._next_look = 0.0
        self._partitions: set[int] = set()
        self._read_to_end: dict[int, int] = {}
        self._removed: list[tuple[int, range]] = []

    def is_backlog(self, partition: int) -> bool:
        """Whether this partition has yet to be read to its end for the first time."""
        return partition not in self._read_to_end

    @property
    def has_read_backlog(self) -> bool:
        return bool(self._partitions) and self._partitions <= self._read_to_end.keys()

    @property
    def positions(self) -> Mapping[int, int]:
        """Where each partition ended when it was last read to its end."""
        return self._read_to_end

    @property
    def ends(self) -> dict[int, int]:
        """Where each partition ends, as of the last fetch."""
        named = (TopicPartition(self._topic, partition) for partition in self._partitions)
        return {
            at.partition: self._reader.get_watermark_offsets(at, cached=True)[1] for at in named
        }

    def take_removed(self) -> list[tuple[int, range]]:
        """The partitions and offsets that it was to start with, and that retention had removed."""
        removed, self._removed = self._removed, []
        return removed

    def poll(self, seconds: float) -> Message | None:
        if time.monotonic() >= self._next_look:
            with suppress(Outage):
                self._assign_new_partitions()
        message = self._reader.poll(seconds)
        if message is None or not (error := message.error()):
            return message
        if error.code() == KafkaError._PARTITION_EOF:
            self._read_to_end[message.partition() or 0] = message.offset() or 0
        elif isinstance(failure := explain(error, self._doing), Outage):
            log.warning("%s", failure)
        else:
            raise failure
        return None

    def close(self) -> None:
        self._reader.close()

    def _assign_new_partitions(self) -> None:
        with explained(self._doing):
            found = self._reader.list_topics(self._topic, timeout=1).topics[self._topic]
        if found.error:
            raise explain(found.error, self._doing)
        if added := found.partitions.keys() - self._partitions:
            for at, first in earliest_offsets(self._reader, self._topic, added).items():
                if removed := range(self._offsets.get(at, first), first):
                    self._removed.append((at, removed))
            starts = ((at, self._offsets.get(at, OFFSET_BEGINNING)) for at in added)
            self._reader.incremental_assign([TopicPartition(self._topic, *at) for at in starts])
            self._partitions |= added
        self._next_look = time.monotonic() + LOOK_FOR_PARTITIONS_SECONDS
