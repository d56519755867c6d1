"""Topic administration, behind one seam: the demo's embedded broker answers no admin call."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, Protocol

from confluent_kafka import (
    ConsumerGroupState,
    IsolationLevel,
    KafkaError,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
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
RENEW_SECONDS = 1.0  # each new client logs in, which some services ration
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
        self._clients, self._client, self._made_at = clients, clients.admin(), time.monotonic()
        self._replication_factor = replication_factor

    def describe(self, topic: str) -> Topic | None:
        (found,) = self._ask(
            f"describe the topic {topic}",
            AdminClient.describe_topics,
            TopicCollection([topic]),
            harmless=KafkaError.UNKNOWN_TOPIC_OR_PART,
        ).values()
        if not found:
            return None
        id = str(found.topic_id)
        replicas = min((len(partition.replicas) for partition in found.partitions), default=1)
        return Topic(None if id == NO_TOPIC_ID else id, len(found.partitions), replicas)

    def config(self, topic: str) -> Mapping[str, str]:
        doing = f"read the settings of the topic {topic}"
        resource = ConfigResource(ResourceType.TOPIC, topic)
        (entries,) = self._ask(doing, AdminClient.describe_configs, [resource]).values()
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
        self._ask(
            f"add partitions to the topic {topic}",
            AdminClient.create_partitions,
            [NewPartitions(topic, partitions)],
            harmless=KafkaError.INVALID_PARTITIONS,
        )

    def delete_before(self, topic: str, offsets: Mapping[int, int]) -> None:
        """Delete each partition's records before its offset."""
        places = [TopicPartition(topic, *place) for place in offsets.items()]
        self._ask(f"delete old records of the topic {topic}", AdminClient.delete_records, places)

    def has_members(self, group: str) -> bool:
        """A group that we may not describe isn't listed, and so seems to have none.

        Describing one would say more, but librdkafka can then abort if its broker restarts.
        """
        doing, idle = f"list the group {group}", (ConsumerGroupState.EMPTY, ConsumerGroupState.DEAD)
        listed = self._ask(doing, _list_groups)[None]
        states = [each.state for each in listed.valid if each.group_id == group]
        if listed.errors and not states:
            raise Outage(f"could not {doing}: {listed.errors[0]}")
        return any(state not in idle for state in states)

    def end_offsets(self, places: Iterable[Place], level: IsolationLevel) -> dict[Place, int]:
        """At read_committed, a partition ends where its oldest open transaction starts."""
        latest = OffsetSpec.latest()  # type: ignore[no-untyped-call]
        if not (wanted := {TopicPartition(*place): latest for place in places}):
            return {}
        topics = ", ".join(sorted({at.topic for at in wanted}))
        doing, ends = f"find the end of the topic {topics}", {}
        found = self._ask(doing, AdminClient.list_offsets, wanted, isolation_level=level)
        for at, end in found.items():
            if end.offset < 0:  # with no error
                self._renew()
                raise Outage(f"could not {doing}: {at.topic}[{at.partition}] has no leader")
            ends[at.topic, at.partition] = int(end.offset)
        return ends

    def _create_as_allowed(
        self, topic: str, partitions: int, replicas: int, config: Mapping[str, str]
    ) -> KafkaError | None:
        """With as many of the settings as the cluster takes. Returns the last error, if any."""
        if replicas >= PREFERRED_REPLICAS:
            config = {"min.insync.replicas": str(replicas // 2 + 1), **config}
        optional = [name for name in config if name != ESSENTIAL]
        client, sizes = self._client, range(len(optional) + 1)
        for refused in (names for size in sizes for names in combinations(optional, size)):
            allowed = {name: value for name, value in config.items() if name not in refused}
            (answer,) = client.create_topics(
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

    def _ask(
        self,
        doing: str,
        call: Callable[..., Mapping[Any, Future[Any]]],
        *arguments: Any,
        harmless: int = 0,
        **options: Any,
    ) -> dict[Any, Any]:
        """Call a method of the client, and wait for its answers. The error `harmless` is None."""
        client = self._client  # held to the end, since another thread may renew it meanwhile
        asked = call(client, *arguments, request_timeout=TIMEOUT_SECONDS, **options)
        errors = {key: answer.exception() for key, answer in asked.items()}
        client.poll(0)  # or its log lines pile up unread
        for error in filter(None, errors.values()):
            if error.args[0].code() != harmless:
                if isinstance(failure := explain(error.args[0], doing), Outage):
                    self._renew()
                raise failure
        return {key: None if errors[key] else answer.result() for key, answer in asked.items()}

    def _renew(self) -> None:
        """A client that has lost a broker can go on dialling it for minutes, and ask no other."""
        if time.monotonic() - self._made_at > RENEW_SECONDS:
            self._client, self._made_at = self._clients.admin(), time.monotonic()


def _list_groups(client: AdminClient, **options: Any) -> dict[None, Future[Any]]:
    return {None: client.list_consumer_groups(**options)}
