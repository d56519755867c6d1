"""From a query and a view of the window to the messages of its result."""

import logging
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from consumer.messages import ErrorCode, Head, Trigger, error_part, result_head, result_parts
from consumer.settings import Schedule
from consumer.windows.records import Key
from consumer.windows.rows import Edit
from consumer.windows.view import View
from consumer.worker.moves import Moves
from consumer.worker.services import Services, Sort
from miner import Cancelled, LimitExceeded, Pattern, Query, Result, Rule

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Question:
    id: str | None
    key: Key
    query: Query | None
    """None in a request that couldn't be read."""
    since: float
    """When it became due or was sent, on the monotonic clock."""
    schedule: Schedule | None = None
    weights: Mapping[str, float] | None = None

    @property
    def trigger(self) -> Trigger:
        return "schedule" if self.schedule else "request"


@dataclass(slots=True)
class Answer:
    question: Question
    parts: list[bytes]
    status: str = "ok"
    edits: list[Edit] = field(default_factory=list)
    """To commit with it."""
    leaders: Sequence[Pattern | Rule] = ()
    """The patterns to show as gauges."""


class Answerer:
    """Every question gets an answer, if only an error, unless the shard stops first."""

    def __init__(
        self, services: Services, moves: Moves, part_bytes: int, cancel: threading.Event
    ) -> None:
        self._services = services
        self._limits = services.settings.limits
        self._moves = moves
        self._part_bytes = part_bytes
        self._cancel = cancel

    def answer(self, question: Question, view: View, sort: Sort) -> Answer:
        """Waits until no other shard is running a query of this sort."""
        assert question.query is not None
        with self._services.mining_turns[sort].take(self._cancel):
            head = self._head(question, view)
            try:
                result = self._mine(question.query, question.weights, view, head)
                return self._publishable(question, head, result)
            except Cancelled:
                raise
            except LimitExceeded as error:
                return self._failed(question, head, "limit_exceeded", str(error))
            except ValueError as error:
                return self._failed(question, head, "bad_request", str(error))
            except Exception as error:
                log.exception("the query %r failed", question.id)
                return self._failed(question, head, "internal", f"the query failed: {error!r}")

    def refuse(self, question: Question, code: ErrorCode, message: str) -> Answer:
        return self._failed(question, self._head(question, None), code, message)

    def _head(self, question: Question, view: View | None) -> Head:
        queued = time.monotonic() - question.since
        window = view and view.description
        return result_head(
            question.id, question.trigger, question.key, question.query, window, queued
        )

    def _mine(
        self, query: Query, overrides: Mapping[str, float] | None, view: View, head: Head
    ) -> Result:
        """Adds the weights that it used, and the time that it took, to `head`."""
        weights = None
        if query.kind == "weighted":
            weights, head["weights"] = self._services.weights.current(overrides)
        started = time.perf_counter()
        try:
            return view.snapshot.mine(
                self._within_ceilings(query),
                weights,
                cancel=self._cancel,
                max_bytes=self._limits.result_bytes,
            )
        finally:
            seconds = time.perf_counter() - started
            head["timing_ms"]["mining"] = round(seconds * 1000, 3)
            self._services.metrics.mining_seconds.labels(query.kind).observe(seconds)

    def _within_ceilings(self, query: Query) -> Query:
        lowered = {
            name: getattr(self._limits, name)
            for name in ("max_patterns", "timeout_seconds")
            if getattr(query, name) > getattr(self._limits, name)
        }
        return query.model_copy(update=lowered) if lowered else query

    def _publishable(self, question: Question, head: Head, result: Result) -> Answer:
        schedule = question.schedule
        if schedule is None or not schedule.query.top_k:
            answer = Answer(question, result_parts(head, result, self._part_bytes))
        else:
            moved, edit = self._moves.compare(question.key, schedule.id, result)
            parts = result_parts(head, result, self._part_bytes, moved)
            self._moves.remember(edit)
            answer = Answer(question, parts, edits=[edit])
        if schedule and question.key is None:
            answer.leaders = result[: schedule.export_patterns]
        return answer

    def _failed(self, question: Question, head: Head, code: ErrorCode, message: str) -> Answer:
        return Answer(question, [error_part(head, code, message, self._part_bytes)], "error")
