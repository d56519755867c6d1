"""Requests out and replies in: one producer, and one reader on a thread of its own."""

import logging
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field

from confluent_kafka import KafkaError, KafkaException, Message

from consumer.client.result import PublishedResult
from consumer.client.subscription import Subscription
from consumer.errors import Failure, Outage
from consumer.kafka.clients import Clients
from consumer.kafka.errors import explain
from consumer.kafka.lookup import never_ran, partitions_of
from consumer.kafka.sender import delivery_timeout
from consumer.messages import Request
from consumer.settings import Settings

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Sent:
    """A request that awaits its reply."""

    reply: Future[PublishedResult] = field(default_factory=Future)
    is_delivered: bool = False


class Exchange:
    """Safe to use from any thread, between `start` and `close`."""

    def __init__(self, settings: Settings, clients: Clients) -> None:
        self._topic = settings.control_topic
        self._waiting: dict[bytes | None, Sent] = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._take_replies, name="replies", daemon=True)
        self._producer = clients.producer(**{"linger.ms": 0}, **delivery_timeout(settings))
        if not partitions_of(clients, self._producer, self._topic):
            raise never_ran(settings, self._topic)
        self._replies = Subscription(settings, clients, self._waiting.__contains__)

    @property
    def is_connected(self) -> bool:
        return self._replies.is_connected

    def start(self) -> None:
        self._thread.start()

    def send(self, request: Request) -> Sent:
        """The caller must `forget` the request, whether or not its reply has come."""
        sent = Sent()
        if self._waiting.setdefault(request.id.encode(), sent) is not sent:
            raise Failure(f"another request with the id {request.id!r} awaits its answer")

        def note_delivery(error: KafkaError | None, _: Message | None = None) -> None:
            if error:
                self._fail(request.id.encode(), explain(error, "deliver the request"))
            sent.is_delivered = not error

        value = request.model_dump_json(exclude_unset=True, exclude_none=True).encode()
        try:
            # One partition, so that the requests which ask for order have it.
            self._producer.produce(self._topic, value, request.key, 0, on_delivery=note_delivery)
        except KafkaException as error:
            note_delivery(error.args[0])
        if self._closing.is_set():
            self._fail_all(Failure("the client is closed"))
        return sent

    def forget(self, request: Request) -> None:
        self._waiting.pop(request.id.encode(), None)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._producer.purge()
        self._producer.flush(0)

    def _take_replies(self) -> None:
        try:
            while not self._closing.is_set():
                self._producer.poll(0)
                try:
                    self._hand_over(self._replies.poll())
                except Outage as outage:
                    log.warning("%s", outage)
                except Failure as failure:
                    self._fail_all(failure)
        finally:
            self._closing.set()
            self._fail_all(Failure("the client is closed"))
            self._replies.close()

    def _hand_over(self, result: PublishedResult | None) -> None:
        if result is None or result.head["trigger"] != "request":
            return
        if sent := self._waiting.pop(str(result.id).encode(), None):
            sent.reply.set_result(result)

    def _fail(self, id: bytes | None, failure: Failure) -> None:
        if sent := self._waiting.pop(id, None):
            sent.reply.set_exception(failure)

    def _fail_all(self, failure: Failure) -> None:
        for id in list(self._waiting):
            self._fail(id, failure)
