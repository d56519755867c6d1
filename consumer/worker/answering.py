"""From a query and a view of the window to the messages of its result."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from consumer.changelog.rows import Key, LastTop
from consumer.kafka.outgoing import Outgoing
from consumer.messages import ErrorCode, Head, Trigger, error_part, result_head, result_parts
from consumer.settings import Schedule
from consumer.windows.view import View
from consumer.worker.owned import OwnedShard
from consumer.worker.services import Services
from miner import BadQuery, Cancelled, LimitExceeded, Query, Result, Signal
from miner.jit.clock import working_seconds

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Question:
    id: str | None
    key: Key
    query: Query | None
    since: float
    """When it became due or was sent. This and `read_at` are on the monotonic clock."""
    is_scheduled: bool = False
    read_at: float = 0.0
    weights: Mapping[str, float] | None = None

    @property
    def trigger(self) -> Trigger:
        return "schedule" if self.is_scheduled else "request"


@dataclass(slots=True)
class Answer:
    question: Question
    parts: list[bytes]
    status: str = "ok"
    serial: int | None = None
    """Of the pending result that it settles."""
    top: LastTop | None = None
    table_records: Sequence[Outgoing] = ()
    exported: Sequence[Any] = ()
    """The rows to show as gauges."""
    window_end: int | None = None

    @property
    def nbytes(self) -> int:
        return sum(map(len, [*self.parts, *(each.value or b"" for each in self.table_records)]))


class Answerer:
    """Every question gets an answer, if only an error, unless it is cancelled."""

    def __init__(self, services: Services, part_bytes: int) -> None:
        self._services, self._limits = services, services.settings.limits
        self._part_bytes = part_bytes

    def answer(
        self,
        shard: OwnedShard,
        question: Question,
        view: View,
        cancel: Signal,
        schedule: Schedule | None = None,
    ) -> Answer:
        head = self.head(question, view)
        try:
            result = self._mine(question, view, head, cancel)
            head["mined"] = view.mined(result)
            if schedule:
                return self._scheduled(shard, question, schedule, head, view, result)
            return Answer(question, result_parts(head, result, self._part_bytes))
        except Cancelled:
            raise
        except LimitExceeded as error:
            return self._failed(question, head, "limit_exceeded", str(error))
        except BadQuery as error:
            return self._failed(question, head, "bad_request", str(error))
        except Exception as error:
            log.exception("the query %r failed", question.id)
            return self._failed(question, head, "internal", f"the query failed: {error!r}")

    def refuse(self, question: Question, code: ErrorCode, message: str) -> Answer:
        return self._failed(question, self.head(question), code, message)

    def head(self, question: Question, view: View | None = None) -> Head:
        queued, window = time.monotonic() - question.since, view.description if view else None
        id, trigger, key = question.id, question.trigger, question.key
        return result_head(id, trigger, key, question.query, window, queued)

    def _mine(self, question: Question, view: View, head: Head, cancel: Signal) -> Result:
        """Adds the weights that it used, and the time that it took, to `head`."""
        query, weights = question.query, None
        assert query is not None
        if query.kind == "weighted":
            weights, head["weights"] = self._services.weights.current(question.weights)
        snapshot, started = view.snapshot, working_seconds()
        try:
            return snapshot.mine(
                self._limits.applied_to(query),
                weights,
                catalog=self._services.catalog,
                cancel=cancel,
                max_bytes=self._limits.result_bytes,
            )
        finally:
            seconds = working_seconds() - started
            head["timing_ms"]["mining"] = round(seconds * 1000, 3)
            self._services.metrics.mining_seconds.labels(query.kind).observe(seconds)

    def _scheduled(
        self,
        shard: OwnedShard,
        question: Question,
        schedule: Schedule,
        head: Head,
        view: View,
        result: Result,
    ) -> Answer:
        moved, top = None, None
        if schedule.query.limit:
            moved, top = shard.state.diff_top(question.key, schedule, result.identities())
        answer = Answer(question, result_parts(head, result, self._part_bytes, moved), top=top)
        if question.key is None:
            answer.exported = result[: schedule.export_patterns]
            answer.window_end = view.spans[-1][1] if view.spans and view.spans[-1] else None
        if table := shard.tables.get(schedule.id):
            answer.table_records = table.update(result, self._part_bytes)
        if top:  # last, when nothing can fail any more
            shard.state.remember_top(top)
        return answer

    def _failed(self, question: Question, head: Head, code: ErrorCode, message: str) -> Answer:
        if question.is_scheduled and code != "internal":
            key = "" if question.key is None else f" for the key {question.key!r}"
            log.warning("the schedule %r failed%s: %s", question.id, key, message)
        return Answer(question, [error_part(head, code, message, self._part_bytes)], "error")
