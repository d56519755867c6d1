"""The one place that makes Kafka clients, so that TLS and SASL reach every one of them."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from consumer.errors import BadSettings, Failure, Outage
from consumer.kafka.client_log import client_log
from consumer.secrets import redact
from consumer.settings import Settings

Client = TypeVar("Client")
Properties = dict[str, Any]

LARGEST_MESSAGE_BYTES = 100_000_000  # the client's ceiling; each topic has its own, lower one

COMMON: Properties = {
    "bootstrap.servers": "localhost:9092",
    "client.id": "panemine",
    "allow.auto.create.topics": False,
    "reconnect.backoff.max.ms": 2000,
    "socket.keepalive.enable": True,
    "socket.nagle.disable": True,
}
READER: Properties = {
    "auto.offset.reset": "error",  # the default would skip what retention removed, silently
    "enable.auto.commit": False,
    "isolation.level": "read_committed",
    "fetch.queue.backoff.ms": 5,  # the default stalls a full queue for a second
    "fetch.wait.max.ms": 100,
    "queued.max.messages.kbytes": 16_384,
    "queued.min.messages": 25_000,  # each takes hundreds of bytes besides its own, in every shard
}
PRODUCER: Properties = {
    "enable.idempotence": True,
    "retry.backoff.ms": 5,  # a transaction right after another waits this long at least once
}


class Clients:
    """Makes clients from the user's `[kafka]` table laid over our defaults.

    A property passed to a method wins over both.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rejection: str | None = None
        self.servers = str((COMMON | settings.kafka)["bootstrap.servers"])

    def reader(self, **properties: Any) -> Consumer:
        """A consumer that sees committed records only, for partitions assigned by hand."""
        return self._make(Consumer, READER | {"group.id": self._settings.name}, properties)

    def member(self) -> Consumer:
        """The consumer that joins the worker's group."""
        defaults = READER | {"group.id": self._settings.name}
        if self._settings.kafka.get("group.protocol") != "consumer":
            defaults |= {
                "partition.assignment.strategy": "cooperative-sticky",
                "session.timeout.ms": 10_000,
                "heartbeat.interval.ms": 500,  # also how soon a standby hears of a clean stop
            }
        return self._make(Consumer, defaults, {})

    def producer(self, **properties: Any) -> Producer:
        defaults = PRODUCER | {"partitioner": self._settings.window.partitioner}
        return self._make(Producer, defaults, properties)

    def admin(self) -> AdminClient:
        return self._make(AdminClient, {}, {})

    def require_broker(self, timeout: float) -> None:
        """Return once a broker answers.

        Raises `Outage` if none does in time, and `Failure` if one turns us away.
        """
        self._rejection = None
        deadline = time.monotonic() + timeout
        with closing(self.reader(log_level=0)) as reader:
            while True:
                try:
                    reader.list_topics(self._settings.topics.input, timeout=min(timeout, 1.0))
                    return
                except KafkaException:
                    reader.poll(0)  # errors reach their callback only from here
                if self._rejection:
                    raise Failure(self._rejection)
                if time.monotonic() >= deadline:
                    raise Outage(
                        f"no Kafka broker answers at {self.servers}: check that one runs there, "
                        "and kafka.bootstrap.servers and kafka.security.protocol"
                    )

    def _make(
        self, client: Callable[[Properties], Client], defaults: Properties, fixed: Properties
    ) -> Client:
        callbacks = {"logger": client_log, "error_cb": self._note_rejection}
        try:
            return client(COMMON | defaults | self._settings.kafka | callbacks | fixed)
        except KafkaException as error:
            raise BadSettings(f"kafka: {self._redact(error.args[0].str())}") from None

    def _note_rejection(self, error: KafkaError) -> None:
        detail = self._redact(error.str())
        if error.code() == KafkaError._AUTHENTICATION:
            self._rejection = (
                f"the broker at {self.servers} refused our credentials: "
                f"check the kafka.sasl settings ({detail})"
            )
        elif error.code() == KafkaError._SSL and "certificate" in detail:
            self._rejection = (
                f"TLS with the broker at {self.servers} failed over a certificate: "
                f"check the kafka.ssl settings ({detail})"
            )

    def _redact(self, text: str) -> str:
        return redact(text, self._settings.secrets())
