"""How a record becomes a basket."""

from collections.abc import Iterator
from datetime import date, datetime, time
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

import orjson
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    field_validator,
    model_validator,
)

from consumer.secrets import secrets_in
from consumer.settings.paths import JsonPath, is_pattern
from consumer.settings.section import Section, flattened
from miner import Condition
from miner.limits import MAX_FACTORS
from miner.times import with_zone

TimeUnit = Literal["s", "ms", "us", "ns"]
Scalar = str | bool | int | float

FROM_KEY = "key"
STARTS = ("earliest", "latest", "window")


def _path(text: str) -> str:
    JsonPath(text)
    return text


def _path_or_pattern(text: str) -> str:
    return text if is_pattern(text) else _path(text)


def _condition(text: str) -> str:
    for name in Condition(text).fields:
        JsonPath(name)
    return text


def _dotted(table: object) -> object:
    """TOML reads `http.path = 1` as nested tables, and the environment gives a table as JSON."""
    if isinstance(table, str) and table.startswith("{"):
        table = orjson.loads(table)
    return dict(flattened(table)) if isinstance(table, dict) else table


def _single_path(text: str) -> str:
    if not JsonPath(text).singular:
        raise ValueError(f"{text} can match several values: take the wildcard out")
    return text


def _named(fields: object) -> object:
    """A list of paths is short for a table in which each is named after its steps."""
    if not isinstance(fields, list | tuple) or not all(isinstance(path, str) for path in fields):
        return fields
    named: dict[str, str] = {}
    for path in fields:
        name = path if is_pattern(path) else JsonPath(path).name
        if named.setdefault(name, path) != path:
            raise ValueError(f"two fields are called {name}: give a table of name = path")
    return named


def _listed(values: object) -> object:
    return values if isinstance(values, list | tuple) else [values]


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone, as Europe/London is") from None
    return name


AnyPath = Annotated[str, AfterValidator(_path)]
SinglePath = Annotated[str, AfterValidator(_single_path)]
Choices = Annotated[tuple[Scalar, ...], Field(min_length=1), BeforeValidator(_listed)]
PathOrPattern = Annotated[str, AfterValidator(_path_or_pattern)]
ConditionText = Annotated[str, AfterValidator(_condition)]
Filter = Annotated[
    Annotated[ConditionText, Tag("condition")] | Annotated[dict[AnyPath, Choices], Tag("table")],
    Discriminator(lambda value: "condition" if isinstance(value, str) else "table"),
    BeforeValidator(_dotted),
]
Zone = Annotated[str, AfterValidator(_zone)]


class InputSettings(Section):
    """The `[input]` table."""

    format: Literal["json", "avro", "json-schema", "protobuf", "otlp"] = "json"
    """How values are encoded. `otlp` is OpenTelemetry logs or spans, in Protobuf or JSON."""
    registry: dict[str, Scalar] = Field({}, repr=False)
    """The Schema Registry client's properties: `url`, `basic.auth.user.info` and so on."""
    descriptor_file: Path | None = None
    """For `protobuf` with no registry: what `protoc --include_imports -o` writes."""
    message_type: str | None = None
    """With `descriptor_file`: the full name of the values' type, such as `shop.Order`."""
    start: Literal["earliest", "latest", "window"] | datetime = "earliest"
    """Where a new `name` starts: `earliest`, `latest`, a time, or `window` for one window back."""
    records: AnyPath | None = None
    """Where a message holds many records: their path. The other paths then start at each."""
    items: AnyPath | None = None
    """The path of the items. Unset, the value is a list of items, or has one under `items`."""
    amount: Annotated[tuple[AnyPath, ...], BeforeValidator(_listed)] = Field(
        (), max_length=MAX_FACTORS
    )
    """Beside `items`: the paths whose product is each item's amount, such as price and quantity."""
    fields: Annotated[dict[str, PathOrPattern], BeforeValidator(_named)] = Field({})
    """What gives `field=value` items: paths, `*` for all, `http.*`, or a table of name = path."""
    ignore: Annotated[tuple[PathOrPattern, ...], BeforeValidator(_listed)] = ()
    """Fields to leave out, with all below them. A `*` stands for any text."""
    where: Filter = Field({})
    """Read only the records that meet this condition, or in which these paths have these values."""
    where_not: dict[AnyPath, Choices] = Field({})
    """Skip the records in which any of these paths has its value, or one of its list."""
    time: SinglePath | None = None
    """The path of the record's time. Unset, the Kafka timestamp is used."""
    time_unit: TimeUnit | None = None
    """What a time that is a number, or a string of digits, counts since the epoch."""
    time_format: str | None = None
    """A `strptime` format, for times that are not ISO 8601."""
    time_zone: Zone | None = None
    """The zone of times that state no offset: UTC unless set."""
    basket_id: SinglePath | None = None
    """For one item a message: the path of the basket's id, or `key` for the message key."""
    basket_gap_seconds: float | None = Field(None, ge=0.001, le=366 * 86_400)
    """With `basket_id`: a basket closes after this much event time with no item for it."""
    id: SinglePath | None = None
    """The path of the record's id, or `key`. A later record with the same id replaces it."""
    delete_where: ConditionText | None = None
    """With `id`: a record that meets this condition removes the one that had its id."""

    @field_validator("start", mode="plain", json_schema_input_type=str)
    @classmethod
    def _word_or_time(cls, start: object) -> object:
        if start in STARTS:
            return start
        try:
            if isinstance(start, date) and not isinstance(start, datetime):
                start = datetime.combine(start, time())
            moment = start if isinstance(start, datetime) else datetime.fromisoformat(str(start))
        except ValueError:
            choices = ", ".join(STARTS)
            raise ValueError(f"give {choices}, or a time like 2024-05-01T12:00:00Z") from None
        return with_zone(moment)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for problem in (*self._format_problems(), *self._shape_problems()):
            raise ValueError(problem)
        return self

    def _format_problems(self) -> Iterator[str]:
        if self.descriptor_file or self.message_type:
            if self.format != "protobuf" or self.registry:
                yield "descriptor_file and message_type are for protobuf with no registry"
            if not (self.descriptor_file and self.message_type):
                yield "set both descriptor_file and message_type, or neither"
        elif self.format in ("json", "otlp"):
            if self.registry:
                yield 'with a registry, set format to "avro", "json-schema" or "protobuf"'
        elif "url" not in self.registry:
            other = " or descriptor_file" if self.format == "protobuf" else ""
            yield f"format {self.format} needs registry.url{other}"
        if self.format == "otlp" and (self.records or self.time):
            yield "with otlp, each span or log record has its own time: unset records and time"

    def _shape_problems(self) -> Iterator[str]:
        if (self.basket_id is None) != (self.basket_gap_seconds is None):
            yield "set both basket_id and basket_gap_seconds, or neither"
        if self.time is None and (self.time_unit or self.time_format or self.time_zone):
            yield "time_unit, time_format and time_zone need time, the path of a field"
        if self.time_unit and self.time_format:
            yield "set time_unit or time_format, not both"
        if self.ignore and not self.fields and self.format != "otlp":
            yield 'ignore needs fields, such as ["*"]'
        if self.delete_where and not self.id:
            yield "delete_where needs id, to say what is removed"
        if self.id == FROM_KEY and (self.records or self.format == "otlp"):
            yield "the records of a message share its key, so id must be a path"
        if self.id and self.id == self.basket_id:
            yield "with basket_id, id is the line item's own, or each line would replace the last"
        for name, path in self.fields.items():
            if name != path and is_pattern(path):
                JsonPath(path)
        for path in self.amount:
            if not self.items:
                yield "amount needs items"
            elif not _is_beside(JsonPath(path), JsonPath(self.items)):
                yield f"amount {path} is not beside items {self.items}: give it the same [*] steps"

    @property
    def has_own_time(self) -> bool:
        """Whether a record's time is in it, rather than the Kafka timestamp."""
        return bool(self.time) or self.format == "otlp"

    def as_text(self) -> Self:
        """The settings for the same records as JSON text, which is how files hold them."""
        return self if self.format == "otlp" else self.model_copy(update={"format": "json"})

    def meaning(self) -> dict[str, Any]:
        """The settings that decide what a stored basket means. Its encoding on the wire doesn't."""
        unrelated = {"format", "registry", "descriptor_file", "message_type", "start"}
        meaning = self.model_dump(mode="json", exclude_defaults=True, exclude=unrelated)
        return meaning | ({"format": "otlp"} if self.format == "otlp" else {})

    def secrets(self) -> list[str]:
        """The values that must never be shown."""
        return secrets_in(self.registry)


def _is_beside(factor: JsonPath, items: JsonPath) -> bool:
    """In the item's own line, once in the record, or in a list that runs parallel to the items'."""
    are_lists = all(None not in path.steps[:-1] for path in (factor, items))
    return factor.stem in ((), items.stem) or are_lists
