"""The control topic: every shard reads all of it, and answers the requests that are its own."""

import threading
import time
from contextlib import closing
from typing import Any

import orjson
from confluent_kafka import Message
from pydantic import ValidationError

from consumer.changelog.manifest import Attempt, Manifest
from consumer.kafka.follower import Follower
from consumer.kafka.partitioners import partition_of
from consumer.messages import MAX_ID_LENGTH, MAX_KEY_BYTES, Request, describe_invalid
from consumer.windows.windows import Windows
from consumer.worker.answering import Answer, Answerer, Question
from consumer.worker.outbox import Outbox
from consumer.worker.services import Services
from miner import Cancelled

FATAL_STARTS = 2
LONG_REQUEST_SECONDS = 0.25


class RequestDesk:
    """Takes one request at a time, so the topic itself is the queue."""

    def __init__(
        self,
        services: Services,
        shard: tuple[int, int],
        manifest: Manifest,
        windows: Windows,
        answerer: Answerer,
        outbox: Outbox,
    ) -> None:
        """`shard` is this one's number, and how many there are."""
        self._settings = settings = services.settings
        self._shard, self._shards = shard
        self._last_attempt = manifest.attempt
        self._windows, self._answerer, self._outbox = windows, answerer, outbox
        offsets = manifest.control_offsets.copy()
        self._control = Follower(services.clients, settings.control_topic, offsets)

    def run(self, stopping: threading.Event) -> None:
        with closing(self._control):
            while not stopping.is_set():
                if (message := self._control.poll(0.1)) is not None:
                    self._serve(message)

    def _serve(self, message: Message) -> None:
        read_at = time.monotonic()
        partition, offset = message.partition() or 0, message.offset() or 0
        age = max(time.time() - message.timestamp()[1] / 1000, 0)
        question = Question(None, None, None, since=read_at - age)
        problem = self._read(message.value() or b"", question)
        answer = None
        if self._owner(question) == self._shard:
            answer = self._reply(question, problem, partition, offset)
        self._outbox.put_reply(partition, offset, answer, read_at)

    def _read(self, value: bytes, question: Question) -> str | None:
        """Fill in all that can be read of a request, and say what is wrong with it."""
        limit = self._settings.limits.request_bytes
        too_large = f"the request has {len(value):,} bytes; limits.request_bytes is {limit:,}"
        try:
            body = orjson.loads(value)
        except orjson.JSONDecodeError as error:
            return too_large if len(value) > limit else f"the request is not JSON: {error}"
        if not isinstance(body, dict):
            return 'a request is a JSON object with an "id" and a "query"'
        question.id = _short_text(body.get("id"), MAX_ID_LENGTH)
        question.key = _short_text(body.get("key"), MAX_KEY_BYTES)
        if len(value) > limit:
            return too_large
        try:
            request = Request.model_validate(body)
        except ValidationError as error:
            return describe_invalid(error)
        question.id, question.query, question.weights = request.id, request.query, request.weights
        return request.problem(self._settings)

    def _owner(self, question: Question) -> int:
        if question.key is None:
            return 0
        return partition_of(question.key, self._settings.window.partitioner, self._shards)

    def _reply(
        self, question: Question, problem: str | None, partition: int, offset: int
    ) -> Answer:
        refuse = self._answerer.refuse
        if problem:
            return refuse(question, "bad_request", problem)
        limit = self._settings.limits.queued_requests
        if self._control.waiting_behind(partition, offset) > limit:
            crowd = f"over {limit:,} requests wait behind this one (limits.queued_requests)"
            return refuse(question, "overloaded", crowd)
        attempt = Attempt(partition, offset, starts=0)
        if self._last_attempt and self._last_attempt[:2] == attempt[:2]:
            attempt = self._last_attempt
        if attempt.starts >= FATAL_STARTS:
            deaths = "a worker died or was cut off twice while running this, so it isn't run again"
            return refuse(question, "crashed", deaths)
        if (view := self._windows.view(question.key)) is None:
            return refuse(question, "unknown_key", f"no window has the key {question.key!r}")
        # A request that was waiting at the start may be what killed the last owner, however fast.
        patience = 0 if self._control.is_backlog(partition) else LONG_REQUEST_SECONDS
        try:
            self._outbox.put_attempt(attempt._replace(starts=attempt.starts + 1), patience)
            return self._answerer.answer(question, view, "request")
        except Cancelled:
            self._outbox.put_attempt(attempt, LONG_REQUEST_SECONDS)  # a clean stop is no death
            raise


def _short_text(value: Any, limit: int) -> str | None:
    text = str(value) if type(value) in (str, int) else ""
    return text if 0 < len(text) <= limit else None
