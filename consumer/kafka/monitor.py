"""Looks at the input topic twice a second: is it there, is it the same, and where does it end?"""

import logging
import threading
import time
from contextlib import closing
from typing import NamedTuple

from confluent_kafka import Consumer

from consumer.errors import Failure, Outage
from consumer.kafka.admin import Admin, Topic
from consumer.kafka.clients import Clients
from consumer.kafka.scan import UNCOMMITTED, end_offsets
from consumer.kafka.topic_ids import ids_differ
from consumer.kafka.topics import require_input
from consumer.settings import Settings

log = logging.getLogger(__name__)

INTERVAL_SECONDS = 0.5
LOST_AFTER_SECONDS = 4.0
REMIND_SECONDS = 30.0


class TopicStatus(NamedTuple):
    at: float
    """On the monotonic clock."""
    topic: Topic
    ends: dict[int, int]
    """Each partition's next offset. Records behind an open transaction are before it."""
    control: Topic | None


class TopicMonitor:
    """A run of statuses with no long break is the worker's proof that it is connected."""

    def __init__(self, clients: Clients, admin: Admin, settings: Settings) -> None:
        self._clients, self._admin, self._settings = clients, admin, settings
        changelog = admin.describe(settings.changelog_topic)
        self._changelog_id = changelog.id if changelog else None
        with closing(clients.reader(**UNCOMMITTED)) as reader:
            self.status = self._look(reader)

    @property
    def reachable(self) -> bool:
        return time.monotonic() - self.status.at < LOST_AFTER_SECONDS

    def run(self, stop: threading.Event) -> None:
        complained: float | None = None
        with closing(self._clients.reader(**UNCOMMITTED)) as reader:
            while not stop.wait(INTERVAL_SECONDS):
                try:
                    self.status = self._look(reader)
                except Outage as outage:
                    if complained is None or time.monotonic() - complained > REMIND_SECONDS:
                        servers = self._clients.servers
                        log.warning("Kafka at %s is unreachable; retrying (%s)", servers, outage)
                        complained = time.monotonic()
                    continue
                if complained is not None:
                    log.info("Kafka is reachable again")
                    complained = None

    def _look(self, reader: Consumer) -> TopicStatus:
        reader.poll(0)
        name = self._settings.topics.input
        topic = self._admin.describe(name)
        if topic is None or self._has_lost_changelog():
            topic = self._look_again()
        ends = end_offsets(reader, name, range(topic.partitions))
        control = self._admin.describe(self._settings.control_topic)
        return TopicStatus(time.monotonic(), topic, ends, control)

    def _has_lost_changelog(self) -> bool:
        changelog = self._admin.describe(self._settings.changelog_topic)
        return changelog is None or ids_differ(self._changelog_id, changelog.id)

    def _look_again(self) -> Topic:
        """One broker can be behind the others for a moment, so a loss must be seen twice."""
        time.sleep(2 * INTERVAL_SECONDS)
        if self._has_lost_changelog():
            changelog = self._settings.changelog_topic
            raise Failure(f"the changelog {changelog} was deleted or changed under the worker")
        return require_input(self._admin, self._settings)
