"""Looks at the input topic twice a second: is it there, is it the same, and where does it end?"""

import logging
import threading
import time
from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, TopicPartition

from consumer.errors import Failure, Outage
from consumer.kafka.admin import Admin, Topic
from consumer.kafka.clients import Clients
from consumer.kafka.errors import explain, explained
from consumer.kafka.topics import require_input
from consumer.settings import Settings

log = logging.getLogger(__name__)

INTERVAL_SECONDS = 0.5
LOST_AFTER_SECONDS = 4.0
REMIND_SECONDS = 30.0


class Sighting(NamedTuple):
    at: float
    """On the monotonic clock."""
    topic: Topic
    ends: dict[int, int]
    """For each partition, how far a read_committed reader can get."""
    control_id: str | None


class Lookout:
    """A run of sightings with no long break is the worker's proof that it is connected."""

    def __init__(self, clients: Clients, admin: Admin, settings: Settings) -> None:
        self._clients = clients
        self._admin = admin
        self._settings = settings
        self._changelog = admin.describe(settings.changelog_topic)
        with closing(clients.reader()) as reader:
            self.sighting = self._look(reader)

    @property
    def reachable(self) -> bool:
        return time.monotonic() - self.sighting.at < LOST_AFTER_SECONDS

    def run(self, stop: threading.Event) -> None:
        complained: float | None = None
        with closing(self._clients.reader()) as reader:
            while not stop.wait(INTERVAL_SECONDS):
                try:
                    self.sighting = self._look(reader)
                except Outage as outage:
                    if complained is None or time.monotonic() - complained > REMIND_SECONDS:
                        servers = self._clients.servers
                        log.warning("Kafka at %s is unreachable; retrying (%s)", servers, outage)
                        complained = time.monotonic()
                    continue
                if complained is not None:
                    log.info("Kafka is reachable again")
                    complained = None

    def _look(self, reader: Consumer) -> Sighting:
        reader.poll(0)
        name = self._settings.topics.input
        topic = self._admin.describe(name)
        if topic is None or self._admin.describe(self._settings.changelog_topic) != self._changelog:
            topic = self._look_again()
        ends = end_offsets(reader, name, range(topic.partitions))
        control = self._admin.describe(self._settings.control_topic)
        return Sighting(time.monotonic(), topic, ends, control.id if control else None)

    def _look_again(self) -> Topic:
        """One broker can be behind the others for a moment, so a loss must be seen twice."""
        time.sleep(2 * INTERVAL_SECONDS)
        if self._admin.describe(changelog := self._settings.changelog_topic) != self._changelog:
            raise Failure(f"the changelog {changelog} was deleted or changed under the worker")
        return require_input(self._admin, self._settings)


def earliest_offsets(reader: Consumer, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    return _offsets(reader, topic, partitions, OFFSET_BEGINNING)


def end_offsets(reader: Consumer, topic: str, partitions: Iterable[int]) -> dict[int, int]:
    return _offsets(reader, topic, partitions, OFFSET_END)


def _offsets(reader: Consumer, topic: str, partitions: Iterable[int], edge: int) -> dict[int, int]:
    """In Kafka's protocol, the two edges of a log are asked for as special timestamps."""
    doing = f"find the offsets of the topic {topic}"
    with explained(doing):
        reader.list_topics(topic, timeout=3)  # or it knows nothing of new partitions for minutes
        asked = [TopicPartition(topic, partition, edge) for partition in partitions]
        found = reader.offsets_for_times(asked, timeout=3)
    for partition in found:
        if partition.error:
            raise explain(partition.error, doing)
    return {partition.partition: partition.offset for partition in found}
