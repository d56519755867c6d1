"""`Client`."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import wait
from contextlib import closing
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from confluent_kafka import TopicPartition

from consumer.client.exchange import Exchange, Sent
from consumer.client.requests import NoAnswer, Reason, Refused, parse_request
from consumer.client.result import PublishedResult
from consumer.client.subscription import Subscription
from consumer.errors import Failure
from consumer.kafka.clients import Clients
from consumer.kafka.errors import explained
from consumer.kafka.scan import LOOKUP_SECONDS
from consumer.messages import Request
from consumer.settings import Schedule, Settings, load_settings
from miner import Query

if TYPE_CHECKING:
    from consumer.kafka.admin import KafkaAdmin

SLACK_SECONDS = 30  # beyond the query's own limit: for a queue, a restore or a failover
NO_WORKER_SECONDS = 8.0


class Client:
    """Asks the worker that these settings describe. Any number of threads may share one.

    `settings` is a settings file, or None for the PANEMINE_ variables alone. The client connects
    when it first asks. Close it, or use it in a `with` block.
    """

    def __init__(self, settings: Settings | PathLike[str] | str | None = None) -> None:
        if not isinstance(settings, Settings):
            settings = load_settings(None if settings is None else Path(settings))
        self.settings = settings
        self._clients = Clients(settings)
        self._connecting = threading.Lock()
        self._exchange: Exchange | None = None
        self._is_closed = False

    def ask(
        self,
        query: Query | Mapping[str, Any],
        *,
        key: str | None = None,
        weights: Mapping[str, float] | None = None,
        wait_seconds: float | None = None,
    ) -> PublishedResult:
        """The answer to `query`, on the window of `key`. `weights` are for a what-if.

        Raises `Refused` for a request that is wrong or a query that fails, and `NoAnswer` as
        `send` does.
        """
        return self._succeed(wait_seconds, query=query, key=key, weights=weights)

    def schedule(self, schedule: Schedule | Mapping[str, Any]) -> None:
        """Add a schedule, in the shape of `[[schedule]]`, or replace one that was added."""
        self._succeed(None, schedule=schedule)

    def unschedule(self, id: str) -> None:
        """Remove a schedule that was added."""
        self._succeed(None, unschedule=id)

    def send(self, request: Request, wait_seconds: float | None = None) -> PublishedResult:
        """The reply to any request, also when it is an error.

        Raises `NoAnswer` after `wait_seconds`. The default is the query's timeout and 30 seconds
        more, or 8 seconds if no worker is running.
        """
        exchange = self.connect()
        sent = exchange.send(request)
        try:
            self._wait(request, sent, wait_seconds)
            return sent.reply.result()
        finally:
            exchange.forget(request)

    def follow(self, id: str | None = None, *, from_beginning: bool = False) -> Subscription:
        """The results that are published from now on: all, or those with this id. Close it."""
        return Subscription(
            self.settings,
            self._clients,
            lambda key: id is None or key == id.encode(),
            from_beginning,
        )

    def has_worker(self) -> bool | None:
        """Whether a worker has joined the group. None if the broker doesn't say."""
        try:
            if self._admin.has_members(self.settings.name):
                return True
            # This fails where the group was only hidden from us.
            with closing(self._clients.reader()) as reader, explained("describe the group"):
                reader.committed([TopicPartition(self.settings.control_topic, 0)], LOOKUP_SECONDS)
            return False
        except Failure:
            return None

    def connect(self) -> Exchange:
        """Connect now, if it hasn't. Raises `Failure` with no broker, or if no worker ever ran."""
        with self._connecting:
            if self._is_closed:
                raise Failure("the client is closed")
            if self._exchange is None:
                self._exchange = Exchange(self.settings, self._clients)
                self._exchange.start()
            return self._exchange

    def close(self) -> None:
        with self._connecting:
            self._is_closed = True
            if self._exchange:
                self._exchange.close()
                self._exchange = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _admin(self) -> "KafkaAdmin":
        from consumer.kafka.admin import KafkaAdmin

        return KafkaAdmin(self._clients)

    def _succeed(self, wait_seconds: float | None, **fields: Any) -> PublishedResult:
        result = self.send(parse_request(fields, self.settings), wait_seconds)
        if result.error:
            raise Refused(**result.error)
        return result

    def _wait(self, request: Request, sent: Sent, seconds: float | None) -> None:
        query = request.query and self.settings.limits.applied_to(request.query)
        limit = seconds or SLACK_SECONDS + (query.timeout_seconds if query else 0)
        deadline = time.monotonic() + limit
        step = seconds or NO_WORKER_SECONDS
        while wait([sent.reply], min(step, deadline - time.monotonic())).not_done:
            is_over = time.monotonic() >= deadline
            if not (sent.is_delivered or is_over):
                continue
            if (silence := self._why_no_answer(limit, is_over)) and not sent.reply.done():
                code, why = silence
                if sent.is_delivered:
                    why += f". Request {request.id} stays queued"
                    why += ", and its answer will go to the output topic"
                raise NoAnswer(code, why)

    def _why_no_answer(self, limit: float, is_over: bool) -> tuple[Reason, str] | None:
        """None while it is worth waiting on."""
        if not (self._exchange and self._exchange.is_connected):
            gone = f"the broker at {self._clients.servers} has gone away"
            return ("no_broker", gone) if is_over else None
        if self.has_worker() is False:
            name = self.settings.name
            return "no_worker", f"no worker named {name} is running, or it is still starting"
        return ("timeout", f"no answer in {limit:g} s") if is_over else None
