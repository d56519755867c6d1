"""OpenTelemetry logs and spans, as the Collector's Kafka exporter writes them.

A message becomes a list of flat records. Each has the attributes of its resource, its scope and
itself, and then its own fields. A name that several of these have keeps all its values.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from consumer.batches.texts import Texts
from consumer.decoding.buffers import Scratch, joined
from consumer.decoding.document import Document
from consumer.decoding.filters import where_condition
from consumer.decoding.formats import otlp_json, otlp_protobuf
from consumer.decoding.formats.base import Converted, Format, Headers
from consumer.decoding.formats.otlp_fields import MAX_VALUE_DEPTH, TIME_FIELD
from consumer.decoding.formats.transcoding import Output, Transcoder
from consumer.decoding.matching import MEMBERS, SINGLE
from consumer.decoding.selection import Found, Goal, Selector
from consumer.decoding.tokens import LIST, TOKEN
from consumer.settings.input import InputSettings
from consumer.settings.paths import JsonPath

NOT_OTLP = "not OTLP logs or spans, in Protobuf or JSON"
JSON_STARTS = list(b"{ \t\r")  # a newline is what Protobuf starts with
BODY = "body"


class Otlp(Format):
    keeps_repeated_keys = True

    def __init__(self, settings: InputSettings) -> None:
        paths = [*settings.fields.values(), settings.items or ""]
        self._body_is_field = any(map(_is_in_body, paths))
        where = where_condition(settings)
        self._with_body = self._body_is_field or any(
            map(_is_in_body, where.fields if where else ())
        )
        self._transcoder, self._tape = Transcoder(NOT_OTLP), Scratch(TOKEN)
        self._stack = np.empty((MAX_VALUE_DEPTH, 4), np.int64)
        self._exports = _layer(
            ("resourceLogs",), "resourceLogs", "resourceSpans", ("resourceSpans",)
        )
        self._resources = _layer(("resource", "attributes"), "scopeLogs", "scopeSpans")
        self._scopes = _layer(("scope", "attributes"), "logRecords", "spans")
        self._steps = {name: JsonPath(path).steps for name, path in otlp_json.PATHS.items()}
        if not self._with_body:
            del self._steps[BODY]
        self._records = Selector([Goal(steps, SINGLE) for steps in self._steps.values()])

    def shape(self, settings: InputSettings) -> InputSettings:
        fields = settings.fields or ({} if settings.items else {"*": "*"})
        ignore = (
            (*settings.ignore, BODY) if self._with_body > self._body_is_field else settings.ignore
        )
        own = {"records": "$[*]", "time": TIME_FIELD, "time_unit": "ns"}
        return settings.model_copy(update=own | {"fields": fields, "ignore": ignore})

    def load(self) -> None:
        list(self.convert(joined([b"", b"{}"]), None))

    def convert(self, values: Texts, headers: Headers) -> Iterator[Converted]:
        is_json = np.isin(values.data[values.starts], JSON_STARTS)
        changes = (np.flatnonzero(np.diff(is_json)) + 1).tolist()
        for first, end in pairwise([0, *changes, len(values)]):
            yield from (self._from_json if is_json[first] else self._from_protobuf)(
                values[first:end]
            )

    def wrapped(self, record: Any, milliseconds: int) -> Any:
        log = {"timeUnixNano": str(milliseconds * 10**6), "attributes": _pairs(record)}
        return {"resourceLogs": [{"scopeLogs": [{"logRecords": [log]}]}]}

    def _from_protobuf(self, values: Texts) -> Iterator[Converted]:
        def write(first: int, output: Output) -> None:
            fields = np.zeros((otlp_protobuf.TAGS, 2), np.int64)
            work = otlp_protobuf.Work(values.data, fields, self._stack, self._with_body)
            otlp_protobuf.write_messages(work, values.starts[first:], values.ends[first:], output)

        return self._transcoder.run(values.data, len(values), write)

    def _from_json(self, values: Texts) -> Iterator[Converted]:
        document = Document(values, self._tape)
        exports = self._exports.find(document, document.roots)
        resources = self._resources.find(document, exports.tokens)
        scopes = self._scopes.find(document, resources.tokens)
        parts = self._records.find(document, scopes.tokens).singles
        records = np.zeros(len(scopes.hits), otlp_json.RECORD)
        for name, steps in self._steps.items():
            records[name] = parts[steps]
        records["scope"] = _attributes(scopes)[scopes.records]
        records["resource"] = _attributes(resources)[resources.records[scopes.records]]
        bounds = scopes.bounds[resources.bounds[exports.bounds]]
        is_export = np.any([document.kinds(each) == LIST for each in exports.singles.values()], 0)
        work = otlp_json.Work(document.text, document.tape, records, self._stack)

        def write(first: int, output: Output) -> None:
            otlp_json.write_messages(work, bounds[first:], output)

        first = 0
        for texts, problems in self._transcoder.run(values.data, len(values), write):
            others = np.flatnonzero(~is_export[first : first + len(texts)]).tolist()
            yield Converted(texts, problems | dict.fromkeys(others, NOT_OTLP))
            first += len(texts)


def _is_in_body(path: str) -> bool:
    return path.removeprefix("$.").replace("[", ".").partition(".")[0] == BODY


def _layer(*parts: str | tuple[str, ...]) -> Selector:
    """Finds the members of the lists that are named, and the value at each tuple of steps."""
    return Selector([Goal((p,), MEMBERS) if isinstance(p, str) else Goal(p, SINGLE) for p in parts])


def _attributes(found: Found) -> Any:
    return next(iter(found.singles.values()))


def _pairs(fields: dict[str, Any]) -> list[Any]:
    return [{"key": key, "value": _any_value(value)} for key, value in fields.items()]


def _any_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {"kvlistValue": {"values": _pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(_any_value, value))}}
    return {"stringValue" if isinstance(value, str) else "doubleValue": value}
