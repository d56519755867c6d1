"""Files as the page's source: their last window answers the queries, with no Kafka."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from consumer.client import PublishedResult, Refused
from consumer.messages import Request
from consumer.serve.source import Facts, Status
from consumer.serve.store import ResultStore
from consumer.settings import LimitSettings
from miner import BadQuery, LimitExceeded, Query

QUERIES_AT_ONCE = 4

Mine = Callable[[Query, int], Sequence[bytes]]
"""Gives the parts of a query's result message on one window, within so many bytes."""


class FileSource:
    """Give it each window in turn, and then serve it. The worker's default limits apply."""

    settings = None
    status = Status("running")

    def __init__(self, facts: Facts, id: str, query: Query) -> None:
        """`query` stands in for a schedule with this id: it is answered for every window."""
        self.facts = facts
        self.results = ResultStore([])
        self._limits = LimitSettings()
        self.request_bytes = self._limits.request_bytes
        self._id, self._query = id, query
        self._mine: Mine | None = None
        self._turns = threading.Semaphore(QUERIES_AT_ONCE)

    @property
    def has_window(self) -> bool:
        return self._mine is not None

    def add_window(self, mine: Mine) -> None:
        self._mine = mine
        message = self._mined(self._query).json(id=self._id, trigger="schedule")
        self.results.add(PublishedResult.from_messages([message]))

    def running(self) -> AbstractContextManager[None]:
        return nullcontext()

    def answer(self, request: Request) -> PublishedResult:
        if request.query is None or request.key is not None or request.weights:
            raise Refused("bad_request", 'for files, a request has only "id" and "query"')
        with self._turns:
            return self._mined(self._limits.applied_to(request.query))

    def _mined(self, query: Query) -> PublishedResult:
        assert self._mine
        try:
            return PublishedResult.from_messages(self._mine(query, self._limits.result_bytes))
        except BadQuery as error:
            raise Refused("bad_request", str(error)) from None
        except LimitExceeded as error:
            raise Refused("limit_exceeded", str(error)) from None
