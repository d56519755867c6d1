"""The one place that makes Kafka clients, so that TLS and SASL reach every one of them."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from consumer.errors import BadSettings, Outage
from consumer.kafka.client_log import client_log
from consumer.kafka.errors import explain_login
from consumer.kafka.tokens import with_tokens
from consumer.secrets import redact
from consumer.settings import Settings

Client = TypeVar("Client")
Properties = dict[str, Any]

LARGEST_MESSAGE_BYTES = 100_000_000  # the client's ceiling; each topic has its own, lower one
CONFIRM_SECONDS = 3.0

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

    A property passed to a method wins over both. Making one raises `Outage` if it needs a token
    and none can be had.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._properties = with_tokens(settings.kafka)
        self._was_refused = False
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
        """Return once a broker answers a new client.

        If none has in time, raises `Failure` when one turned us away, and else `Outage`.
        """
        errors: list[KafkaError] = []
        with closing(self.reader(log_level=0, error_cb=errors.append)) as reader:
            deadline = time.monotonic() + timeout
            while time.monotonic() < deadline:
                try:
                    reader.list_topics(self._settings.topics.input, timeout=min(timeout, 1.0))
                    return
                except KafkaException:
                    reader.poll(0)  # errors reach their callback only from here
        for error in reversed(errors):
            if failure := explain_login(error, self.servers):
                raise type(failure)(self._redact(str(failure)))
        raise Outage(
            f"no Kafka broker answers at {self.servers}: check that one runs there, "
            "and kafka.bootstrap.servers and kafka.security.protocol"
        )

    def require_sound(self) -> None:
        """Raises `Failure` if the brokers have come to refuse us, as after a change of password.

        It costs nothing until one of our clients is refused. It then tries a new login, for up to
        `CONFIRM_SECONDS`, since a single refusal can be a broker's own passing trouble.
        """
        if self._was_refused:
            self._was_refused = False
            with suppress(Outage):
                self.require_broker(CONFIRM_SECONDS)

    def _make(
        self, client: Callable[[Properties], Client], defaults: Properties, fixed: Properties
    ) -> Client:
        if tokens := self._properties.get("oauth_cb"):
            # The client would wait ten seconds for its first token, and not say why none came.
            tokens.current(self._properties.get("sasl.oauthbearer.config"))
        callbacks = {"logger": client_log, "error_cb": self._note_refusal}
        try:
            return client(COMMON | defaults | self._properties | callbacks | fixed)
        except KafkaException as failure:
            (error,) = failure.args
            kind = Outage if error.code() == KafkaError.SASL_AUTHENTICATION_FAILED else BadSettings
            raise kind(f"kafka: {self._redact(error.str())}") from None

    def _note_refusal(self, error: KafkaError) -> None:
        failure = explain_login(error, self.servers)
        if failure and not isinstance(failure, Outage):
            self._was_refused = True

    def _redact(self, text: str) -> str:
        return redact(text, self._settings.secrets())
