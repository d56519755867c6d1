"""What the page and the HTTP interface stand in front of."""

from contextlib import AbstractContextManager
from typing import Literal, NamedTuple, Protocol

from consumer.client import PublishedResult
from consumer.messages import Request
from consumer.serve.store import ResultStore
from consumer.settings import Settings

State = Literal["starting", "running", "no_worker", "no_broker", "failed"]


class Status(NamedTuple):
    state: State
    detail: str = ""


class Facts(NamedTuple):
    """What the page must know to offer the questions that have an answer."""

    name: str
    command: list[str]
    """The words that start the command for the same question."""
    is_live: bool
    per_key: bool
    panes: int
    pane_seconds: float | None
    has_amounts: bool
    has_weights: bool
    catalog_columns: list[str]


class Source(Protocol):
    facts: Facts
    results: ResultStore
    request_bytes: int

    @property
    def status(self) -> Status: ...

    @property
    def settings(self) -> Settings | None:
        """The worker's, if there is one."""

    def running(self) -> AbstractContextManager[None]:
        """Keeps `results` and `status` current until the block ends."""

    def answer(self, request: Request) -> PublishedResult:
        """Blocks, and may be called from many threads. Raises `Failure` if there is no answer."""
