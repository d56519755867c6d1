"""Topic administration, behind one seam: the demo's embedded broker answers no admin call."""

import logging
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, Protocol

from confluent_kafka import (
    ConsumerGroupState,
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

from consumer.errors import Outage
from consumer.kafka.clients import Clients
from consumer.kafka.errors import explain, explained
from consumer.kafka.topic_ids import NO_TOPIC_ID

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5.0
REFRESH_SECONDS = 1.0
PREFERRED_REPLICAS = 3  # a broker's own default is often one, which a lost disk would take with it
ESSENTIAL = "cleanup.policy"
REFUSED = {KafkaError.INVALID_CONFIG, KafkaError.POLICY_VIOLATION}

Place = tuple[str, int]
"""A topic, and one of its partitions."""


@dataclass(frozen=True)
class Topic:
    id: str | None
    """Differs between a topic and its recreated namesake. None if the broker gives no ids."""
    partitions: int
    replicas: int = field(default=1, compare=False)


class Admin(Protocol):
    """What the worker needs to know and do about topics. Any call may raise `Outage`."""

    def describe(self, topic: str) -> Topic | None:
        """None if there is no such topic."""

    def config(self, topic: str) -> Mapping[str, str]:
        """At least `cleanup.policy` and `max.message.bytes`."""

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        """Create the topic, unless someone else just has.

        Settings that the cluster refuses are left out, except for `cleanup.policy`.
        """

    def grow(self, topic: str, partitions: int) -> None:
        """Give the topic this many partitions, unless someone else just has."""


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
        if not found:
            return None
        id = str(found.topic_id)
        replicas = min((len(partition.replicas) for partition in found.partitions), default=1)
        return Topic(None if id == NO_TOPIC_ID else id, len(found.partitions), replicas)

    def config(self, topic: str) -> Mapping[str, str]:
        asked = self._client.describe_configs(
            [ConfigResource(ResourceType.TOPIC, topic)], request_timeout=TIMEOUT_SECONDS
        )
        entries = self._wait(asked, f"read the settings of the topic {topic}", topic)
        return {name: entry.value for name, entry in entries.items()}

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        # Kafka places replicas on brokers that are down, but doesn't list those. So just ask.
        replicas = self._replication_factor or PREFERRED_REPLICAS
        while error := self._create_as_allowed(topic, partitions, replicas, config):
            if self._replication_factor or error.code() != KafkaError.INVALID_REPLICATION_FACTOR:
                raise explain(error, f"create the topic {topic}")
            if replicas <= self._known_brokers():  # under ZooKeeper, it takes only live ones
                raise Outage(f"the topic {topic} needs {replicas} replicas, and a broker is down")
            replicas -= 1

    def grow(self, topic: str, partitions: int) -> None:
        asked = self._client.create_partitions(
            [NewPartitions(topic, partitions)], request_timeout=TIMEOUT_SECONDS
        )
        self._wait(
            asked, f"add partitions to the topic {topic}", topic, KafkaError.INVALID_PARTITIONS
        )

    def delete_before(self, topic: str, offsets: Mapping[int, int]) -> None:
        """Delete each partition's records before its offset."""
        places = [TopicPartition(topic, *place) for place in offsets.items()]
        asked = self._client.delete_records(places, request_timeout=TIMEOUT_SECONDS)
        for place, answer in asked.items():
            self._wait({place: answer}, f"delete old records of the topic {topic}", topic)

    def has_members(self, group: str) -> bool:
        """A group that we may not describe isn't listed, and so seems to have none.

        Describing one would say more, but librdkafka can then abort if its broker restarts.
        """
        doing, idle = f"list the group {group}", (ConsumerGroupState.EMPTY, ConsumerGroupState.DEAD)
        asked = self._client.list_consumer_groups(request_timeout=TIMEOUT_SECONDS)
        listed = self._wait({group: asked}, doing, None)
        states = [each.state for each in listed.valid if each.group_id == group]
        if listed.errors and not states:
            raise Outage(f"could not {doing}: {listed.errors[0]}")
        return any(state not in idle for state in states)

    def end_offsets(self, places: Iterable[Place], level: IsolationLevel) -> dict[Place, int]:
        """At read_committed, a partition ends where its oldest open transaction starts."""
        latest = OffsetSpec.latest()  # type: ignore[no-untyped-call]
        if not (wanted := {TopicPartition(*place): latest for place in places}):
            return {}
        asked = self._client.list_offsets(
            wanted, isolation_level=level, request_timeout=TIMEOUT_SECONDS
        )
        ends = {}
        for at, answer in asked.items():
            doing = f"find the end of the topic {at.topic}"
            if (found := self._wait({at: answer}, doing, at.topic)).offset < 0:  # with no error
                raise Outage(f"could not {doing}: partition {at.partition} has no leader")
            ends[at.topic, at.partition] = int(found.offset)
        return ends

    def _create_as_allowed(
        self, topic: str, partitions: int, replicas: int, config: Mapping[str, str]
    ) -> KafkaError | None:
        """With as many of the settings as the cluster takes. Returns the last error, if any."""
        if replicas >= PREFERRED_REPLICAS:
            config = {"min.insync.replicas": str(replicas // 2 + 1), **config}
        optional = [name for name in config if name != ESSENTIAL]
        sizes = range(len(optional) + 1)
        for refused in (names for size in sizes for names in combinations(optional, size)):
            allowed = {name: value for name, value in config.items() if name not in refused}
            (answer,) = self._client.create_topics(
                [NewTopic(topic, partitions, replicas, config=allowed)],
                request_timeout=TIMEOUT_SECONDS,
            ).values()
            failure = answer.exception()
            error: KafkaError | None = failure.args[0] if failure else None
            if not error and refused:
                log.warning(
                    "%s has the cluster's own %s: ours was refused", topic, ", ".join(refused)
                )
            if not error or error.code() == KafkaError.TOPIC_ALREADY_EXISTS:
                return None
            if error.code() not in REFUSED:
                break
        return error

    def _known_brokers(self) -> int:
        """Those that are up, and those that hold a replica of a topic that we may see."""
        with explained("list the brokers"):
            cluster = self._client.list_topics(timeout=TIMEOUT_SECONDS)
        partitions = (
            each for topic in cluster.topics.values() for each in topic.partitions.values()
        )
        return len({*cluster.brokers, *(node for each in partitions for node in each.replicas)})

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
