"""Topic administration, behind one seam: the demo's embedded broker answers no admin call."""

from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from confluent_kafka import (
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    ConfigResource,
    OffsetSpec,
    ResourceType,
)
from confluent_kafka.cimpl import NewPartitions, NewTopic

from consumer.kafka.clients import Clients
from consumer.kafka.errors import explained

TIMEOUT_SECONDS = 5.0
REFRESH_SECONDS = 1.0
PREFERRED_REPLICAS = 3


class Topic(NamedTuple):
    id: str
    """Differs between a topic and its recreated namesake."""
    partitions: int


class Admin(Protocol):
    """What the worker needs to know and do about topics. Any call may raise `Outage`."""

    def describe(self, topic: str) -> Topic | None:
        """None if there is no such topic."""

    def config(self, topic: str) -> Mapping[str, str]:
        """At least `cleanup.policy` and `max.message.bytes`."""

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        """Create the topic, unless someone else just has."""


class KafkaAdmin:
    """`Admin` on a real cluster, and the further calls that `reset` and `Markers` need."""

    def __init__(self, clients: Clients, replication_factor: int | None = None) -> None:
        self._client = clients.admin()
        self._replication_factor = replication_factor

    def describe(self, topic: str) -> Topic | None:
        asked = self._client.describe_topics(
            TopicCollection([topic]), request_timeout=TIMEOUT_SECONDS
        )
        doing = f"describe the topic {topic}"
        found = self._wait(asked, doing, topic, KafkaError.UNKNOWN_TOPIC_OR_PART)
        return Topic(str(found.topic_id), len(found.partitions)) if found else None

    def config(self, topic: str) -> Mapping[str, str]:
        asked = self._client.describe_configs(
            [ConfigResource(ResourceType.TOPIC, topic)], request_timeout=TIMEOUT_SECONDS
        )
        entries = self._wait(asked, f"read the settings of the topic {topic}", topic)
        return {name: entry.value for name, entry in entries.items()}

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        doing = f"create the topic {topic}"
        with explained(doing):
            brokers = len(self._client.list_topics(topic, timeout=TIMEOUT_SECONDS).brokers)
        # A broker's own default is often one replica, which a lost disk would take with it.
        replicas = self._replication_factor or min(brokers, PREFERRED_REPLICAS)
        asked = self._client.create_topics(
            [NewTopic(topic, partitions, replicas, config=dict(config))],
            request_timeout=TIMEOUT_SECONDS,
        )
        self._wait(asked, doing, topic, KafkaError.TOPIC_ALREADY_EXISTS)

    def grow(self, topic: str, partitions: int) -> None:
        asked = self._client.create_partitions(
            [NewPartitions(topic, partitions)], request_timeout=TIMEOUT_SECONDS
        )
        self._wait(asked, f"add partitions to the topic {topic}", topic)

    def members(self, group: str) -> int:
        asked = self._client.describe_consumer_groups([group], request_timeout=TIMEOUT_SECONDS)
        found = self._wait(
            asked, f"describe the group {group}", None, KafkaError.GROUP_ID_NOT_FOUND
        )
        return len(found.members) if found else 0

    def end_offset(self, topic: str, partition: int, level: IsolationLevel) -> int:
        latest = OffsetSpec.latest()  # type: ignore[no-untyped-call]
        asked = self._client.list_offsets(
            {TopicPartition(topic, partition): latest},
            isolation_level=level,
            request_timeout=TIMEOUT_SECONDS,
        )
        return int(self._wait(asked, f"find the end of the topic {topic}", topic).offset)

    def _wait(
        self, asked: Mapping[Any, Future[Any]], doing: str, topic: str | None, harmless: int = 0
    ) -> Any:
        """The one answer in `asked`, or None if it is the error `harmless`."""
        (answer,) = asked.values()
        with explained(doing):
            try:
                return answer.result()
            except KafkaException as error:
                if error.args[0].code() == harmless:
                    return None
                # Left alone, the client goes on asking a broker that is gone for five minutes.
                with suppress(KafkaException):
                    self._client.list_topics(topic, timeout=REFRESH_SECONDS)
                raise
            finally:
                self._client.poll(0)  # or the client's log lines pile up unread
