"""How a record becomes a basket, and how a weights file is read."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from consumer.reading.paths import JsonPath
from consumer.settings.section import Section

TimeUnit = Literal["s", "ms", "us", "ns"]
Scalar = str | bool | int | float

SECRET_PROPERTY = re.compile(r"password|secret|token$|user\.info")
PASSWORD_IN_URL = re.compile(r"://[^/:@]*:([^/]+)@")


def _path(text: str) -> str:
    JsonPath(text)
    return text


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
        name = JsonPath(path).name
        if named.setdefault(name, path) != path:
            raise ValueError(f"two fields are called {name}: give a table of name = path")
    return named


def _listed(values: object) -> object:
    return values if isinstance(values, list | tuple) else [values]


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"there is no text encoding called {name!r}") from None
    return name


def _delimiter(text: str) -> str:
    delimiter = "\t" if text in ("tab", r"\t") else text
    if len(delimiter) != 1 or delimiter in '"\r\n ':
        raise ValueError("a delimiter is 'tab', or one character other than a quote or a space")
    return delimiter


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone, as Europe/London is") from None
    return name


AnyPath = Annotated[str, AfterValidator(_path)]
SinglePath = Annotated[str, AfterValidator(_single_path)]
Choices = Annotated[tuple[Scalar, ...], Field(min_length=1), BeforeValidator(_listed)]
Encoding = Annotated[str, AfterValidator(_encoding)]
Delimiter = Annotated[str, AfterValidator(_delimiter)]
Zone = Annotated[str, AfterValidator(_zone)]


class InputSettings(Section):
    """The `[input]` table."""

    format: Literal["json", "avro", "json-schema"] = "json"
    """How values are encoded. `avro` and `json-schema` go through Schema Registry."""
    registry: dict[str, Scalar] = Field({}, repr=False)
    """The Schema Registry client's properties: `url`, `basic.auth.user.info` and so on."""
    items: AnyPath | None = None
    """The path of the items. Unset, the value is a list of items, or has one under `items`."""
    fields: Annotated[dict[str, AnyPath], BeforeValidator(_named)] = Field({})
    """Paths whose values become `field=value` items: a list, or a table of name = path."""
    where: dict[AnyPath, Choices] = Field({})
    """Read only the records in which each of these paths has its value, or one of its list."""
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

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if (self.basket_id is None) != (self.basket_gap_seconds is None):
            raise ValueError("set both basket_id and basket_gap_seconds, or neither")
        if self.format != "json" and "url" not in self.registry:
            raise ValueError(f"format {self.format} needs registry.url")
        if self.format == "json" and self.registry:
            raise ValueError('with a registry, set format to "avro" or "json-schema"')
        if self.time is None and (self.time_unit or self.time_format or self.time_zone):
            raise ValueError("time_unit, time_format and time_zone need time, the path of a field")
        if self.time_unit and self.time_format:
            raise ValueError("set time_unit or time_format, not both")
        return self

    def meaning(self) -> dict[str, Any]:
        """The settings that decide what a stored basket means. Its encoding on the wire doesn't."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"format", "registry"})

    def secrets(self) -> list[str]:
        """The values that must never be shown."""
        found = []
        for name, value in self.registry.items():
            if SECRET_PROPERTY.search(name):
                found += [str(value), str(value).partition(":")[2]]
            for password in PASSWORD_IN_URL.findall(str(value)):
                found += [password, unquote(password)]
        return [secret for secret in dict.fromkeys(found) if secret]


class WeightsFile(Section):
    """The part of `[weights]` that describes its file."""

    file: Path | None = None
    """A CSV file of item and weight, read at the start."""
    item_column: str | None = None
    """The header of the items. Needed, with `weight_column`, past two columns."""
    weight_column: str | None = None
    """The header of the weights."""
    delimiter: Delimiter | None = None
    """Between cells. Unset, it is the comma, semicolon or tab that the file uses."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a file whose numbers leave it open, as 1,250 does."""
    encoding: Encoding = "utf-8"
    """The file's text encoding."""
