"""librdkafka's mock cluster, which speaks Kafka's protocol on loopback with nothing to install.

It keeps 5 MiB a partition, compacts nothing and fences no one. It is for showing, not for keeping.
"""

from collections.abc import Mapping
from typing import Self

from confluent_kafka import Producer

from consumer.kafka.admin import Topic

TIMEOUT_SECONDS = 10
MESSAGE_BYTES = 1_000_000


class EmbeddedBroker:
    """Lives as long as its block. It answers no admin call, so it is its own `Admin`."""

    def __init__(self) -> None:
        self._topics: dict[str, Topic] = {}
        self._configs: dict[str, Mapping[str, str]] = {}

    def __enter__(self) -> Self:
        self._host = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        [broker] = self._host.list_topics(timeout=TIMEOUT_SECONDS).brokers.values()
        self.address = f"{broker.host}:{broker.port}"
        return self

    def __exit__(self, *_: object) -> None:
        del self._host

    def describe(self, topic: str) -> Topic | None:
        return self._topics.get(topic)

    def config(self, topic: str) -> Mapping[str, str]:
        defaults = {"cleanup.policy": "delete", "max.message.bytes": str(MESSAGE_BYTES)}
        return {**defaults, **self._configs[topic]}

    def create(self, topic: str, partitions: int, config: Mapping[str, str]) -> None:
        """Asking about a topic creates it, always with four partitions. We use the first few."""
        self._host.list_topics(topic, timeout=TIMEOUT_SECONDS)
        self._topics[topic] = Topic(topic, partitions)
        self._configs[topic] = config

    def grow(self, topic: str, partitions: int) -> None:
        self._topics[topic] = Topic(topic, partitions)
