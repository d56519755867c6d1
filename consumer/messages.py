"""The messages on the control and output topics.

The models define the JSON Schemas and read messages. Results are written without them, from the
miner's own JSON, because one may hold a million patterns.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import orjson
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from consumer.settings import Schedule, Settings
from miner import BadQuery, LimitExceeded, Query

if TYPE_CHECKING:
    from miner import Result

SCHEMA = 1
MAX_ID_LENGTH = 256
MAX_KEY_BYTES = 1024
PART_FRAME_BYTES = 160  # a part's own fields, around its head and its list
NO_PATTERNS = {"part": 1, "parts": 1, "total": 0, "patterns": ()}

Head = dict[str, Any]
Trigger = Literal["request", "schedule"]
ErrorCode = Literal[
    "bad_request", "unknown_key", "limit_exceeded", "overloaded", "crashed", "internal"
]
# An integer is its text. Other numbers are refused: one of over 64 bits arrives rounded.
Name = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]


class Message(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, frozen=True)


class BadRequest(BadQuery):
    """A request that is refused, with what could be read of it."""

    def __init__(self, problem: str, body: Mapping[str, Any], query: Query | None = None) -> None:
        super().__init__(problem)
        self.id = _short_text(body.get("id"), MAX_ID_LENGTH)
        self.key = _short_text(body.get("key"), MAX_KEY_BYTES)
        self.ordered, self.query = body.get("ordered") is not False, query


class Request(Message):
    """A message on the control topic."""

    model_config = ConfigDict(extra="forbid")

    id: Name = Field(min_length=1, max_length=MAX_ID_LENGTH)
    """Comes back as the result's `id` and Kafka key."""
    key: Name | None = Field(None, max_length=MAX_KEY_BYTES)
    """Picks the window when `per_key` is on."""
    query: Query | None = None
    """A request has one of `query`, `schedule` and `unschedule`."""
    weights: dict[str, Weight] | None = None
    """For a weighted what-if: weights that replace the worker's in this request alone."""
    ordered: bool = True
    """False lets the answer come before those of earlier requests."""
    schedule: Schedule | None = None
    """A schedule to add, or to put in place of the one that was added with its id."""
    unschedule: Name | None = Field(None, min_length=1, max_length=MAX_ID_LENGTH)
    """The id of an added schedule to remove."""

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if [self.query, self.schedule, self.unschedule].count(None) != 2:
            raise ValueError('a request has one of "query", "schedule" and "unschedule"')
        if self.weights and not (self.query and self.query.kind == "weighted"):
            raise ValueError("weights: only a weighted query takes them")
        if self.schedule and self.schedule.table:
            raise ValueError("schedule.table: only the settings file can name a topic")
        return self

    @classmethod
    def parse(cls, value: bytes, settings: Settings) -> Self:
        """A control message as a worker with these settings takes it. Raises `BadRequest`."""
        limit = settings.limits.request_bytes
        too_large = f"the request has {len(value):,} bytes; limits.request_bytes is {limit:,}"
        try:
            body = orjson.loads(value)
        except orjson.JSONDecodeError as error:
            problem = too_large if len(value) > limit else f"the request is not JSON: {error}"
            raise BadRequest(problem, {}) from None
        if not isinstance(body, dict):
            raise BadRequest('a request is a JSON object with an "id" and a "query"', {})
        if len(value) > limit:
            raise BadRequest(too_large, body)
        try:
            request = cls.model_validate(body)
        except ValidationError as error:
            raise BadRequest(describe_invalid(error), body) from None
        if refusal := request.problem(settings):
            raise BadRequest(refusal, body, request.query)
        return request

    def problem(self, settings: Settings) -> str | None:
        """Why a worker with these settings refuses it, if it does."""
        if not self.query:
            id = self.schedule.id if self.schedule else self.unschedule
            if any(schedule.id == id for schedule in settings.schedule):
                return f"the schedule {id!r} is in the settings file: change it there"
            return None if self.key is None else 'a schedule is for every key: leave "key" out'
        if settings.window.per_key and not self.key:
            return 'this worker keeps a window for each key: name one with "key"'
        if not settings.window.per_key and self.key is not None:
            return 'this worker has one window for the whole topic: leave "key" out'
        return None


class WindowDescription(Message):
    """Which baskets a result speaks of."""

    first_pane: int | None
    """Null, like `last_pane`, until a pane has been sealed."""
    last_pane: int | None
    baskets: int
    """In the whole window, also when the query has `last_panes`."""
    pending: int
    """Baskets in panes that are still open."""
    start: str | None
    """ISO 8601, UTC. Time panes: where the window starts. Count panes: its oldest basket."""
    end: str | None
    """Time panes: where the window ends, not included. Count panes: its newest basket."""
    offsets: dict[str, tuple[int, int]] | None
    """For count panes with a basket a message: each input partition's half-open range."""


class Mined(Message):
    """The part of the window that a query used."""

    first_pane: int | None
    last_pane: int | None
    start: str | None
    end: str | None
    baskets: int
    """N: those in these panes that meet the query's `where`."""
    target_baskets: int | None = None
    """This and `baseline_baskets` are there for a query with two sides."""
    baseline_baskets: int | None = None


class WeightsUsed(Message):
    """Which weights a weighted result used."""

    file: str | None = None
    file_sha256: str | None = None
    """Of the weights as read, so the same for files that differ only in form."""
    topic: str | None = None
    offsets: dict[str, int] | None = None
    """The topic's records before these offsets were applied."""
    default: float | None = None
    overrides: dict[str, float] | None = None
    """The request's own weights."""


class ResultError(Message):
    code: ErrorCode
    message: str


class ResultMessage(Message):
    """A message on the output topic: a result, or one part of a large one."""

    schema_version: Literal[1] = Field(alias="schema")
    id: str | None
    """The request's or the schedule's. Null when a request had none that could be read."""
    trigger: Trigger
    status: Literal["ok", "error"]
    key: str | None
    query: dict[str, Any] | None
    window: WindowDescription | None
    mined: Mined | None = None
    notes: list[str] | None = None
    """Sentences on what would otherwise pass for "nothing found"."""
    schedule: dict[str, Any] | None = None
    """This or `unschedule` repeats a request's, in its answer."""
    unschedule: str | None = None
    schedules: list[str] | None = None
    """In such an answer: the ids of the added schedules that now run."""
    weights: WeightsUsed | None = None
    unweighted_items: int | None = None
    """For `weighted`: how many of the window's items had no weight and were left out."""
    error: ResultError | None = None
    part: int
    """From 1 to `parts`. Join the lists of all parts, in order."""
    parts: int
    total: int
    """Patterns in all parts together."""
    patterns: list[dict[str, Any]]
    entered: list[Any] | None = None
    """For a schedule with `top_k`: the patterns that its last result did not have."""
    left: list[Any] | None = None
    """And those that only its last result had."""
    timing_ms: dict[str, float]
    """`queued`, from due or sent until mining began, and `mining`."""


def result_head(
    id: str | None,
    trigger: Trigger,
    key: str | None = None,
    query: Query | None = None,
    window: Mapping[str, Any] | None = None,
    queued_seconds: float = 0.0,
    mining_seconds: float = 0.0,
) -> Head:
    """The fields that every part of a result repeats."""
    return {
        "schema": SCHEMA,
        "id": id,
        "trigger": trigger,
        "status": "ok",
        "key": key,
        "query": query and query.model_dump(mode="json", exclude_unset=True),
        "window": window,
        "timing_ms": {
            "queued": round(queued_seconds * 1000, 3),
            "mining": round(mining_seconds * 1000, 3),
        },
    }


def result_parts(
    head: Head,
    result: "Result",
    part_bytes: int,
    moved: Mapping[str, Sequence[bytes]] | None = None,
) -> list[bytes]:
    """A result as messages of at most `part_bytes`. `moved` has further lists, of JSON values."""
    head = head | {"notes": result.notes}
    if result.unweighted_items is not None:
        head = head | {"unweighted_items": result.unweighted_items}
    room = part_bytes - len(orjson.dumps(head)) - PART_FRAME_BYTES
    lists: dict[str, Iterable[bytes]] = {"patterns": result.json_chunks(room)}
    lists |= {name: _chunks(values, room) for name, values in (moved or {}).items()}

    parts: list[dict[str, bytes]] = [{}]
    for name, chunks in lists.items():
        for chunk in chunks:
            if name in parts[-1] or sum(map(len, parts[-1].values())) + len(chunk) > room:
                parts.append({})
            parts[-1][name] = chunk

    messages = []
    for index, part in enumerate(parts):
        place = {"part": index + 1, "parts": len(parts), "total": len(result)}
        # Spliced by hand: orjson's output keeps a buffer several times its size.
        pieces = [orjson.dumps(head | place)[:-1]]
        pieces += [b',"%b":%b' % (name.encode(), part.pop(name, b"[]")) for name in lists]
        messages.append(b"".join([*pieces, b"}"]))
    return messages


def schedules_part(head: Head, request: Request, added: list[dict[str, Any]]) -> bytes:
    """The one message that answers `schedule` or `unschedule`."""
    change = request.model_dump(mode="json", include={"schedule", "unschedule"}, exclude_unset=True)
    return orjson.dumps(head | change | {"schedules": [each["id"] for each in added]} | NO_PATTERNS)


def error_part(head: Head, code: ErrorCode, message: str, part_bytes: int) -> bytes:
    """The one message of a refused or failed query."""
    error = {"code": code, "message": message[:1000]}
    body = head | {"status": "error", "error": error} | NO_PATTERNS
    if len(whole := orjson.dumps(body)) <= part_bytes:
        return whole
    return orjson.dumps(body | {"query": None, "window": None, "weights": None})


def describe_invalid(error: ValidationError) -> str:
    """What is wrong with a request, each problem after the field that has it."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
        for problem in error.errors()[:5]
    ).replace("Value error, ", "")


def _short_text(value: Any, limit: int) -> str | None:
    text = str(value) if type(value) in (str, int) else ""
    return text if 0 < len(text) <= limit else None


def _chunks(values: Sequence[bytes], room: int) -> Iterator[bytes]:
    """JSON values as JSON arrays of at most `room` bytes."""
    start, size = 0, 1
    for index, value in enumerate(values):
        if len(value) + 2 > room:
            raise LimitExceeded("one pattern is larger than a message: set max_length")
        if size + len(value) + 1 > room:
            yield b"[%b]" % b",".join(values[start:index])
            start, size = index, 1
        size += len(value) + 1
    if values:
        yield b"[%b]" % b",".join(values[start:])
