"""Avro, through Schema Registry. Each schema becomes a program for `avro_kernel`."""

from collections.abc import Iterator
from typing import Any, cast

import fastavro
import numpy as np
import orjson
from confluent_kafka.schema_registry import Schema
from confluent_kafka.schema_registry.avro import AvroSerializer

from consumer.batches.texts import Texts
from consumer.decoding.buffers import PADDING, joined
from consumer.decoding.formats import avro_kernel as actions
from consumer.decoding.formats.avro_kernel import STEP, Program, write_messages
from consumer.decoding.formats.base import Converted, Headers
from consumer.decoding.formats.registry import (
    NEWEST_OF_TOPIC,
    Registry,
    RegistryFormat,
    Serializer,
)
from consumer.decoding.formats.transcoding import Output, Transcoder
from consumer.decoding.tokens import MAX_DEPTH
from miner.jit.compiling import Array

END = 0
ANY_LENGTH = -1
PRIMITIVES = {
    "boolean": actions.BOOLEAN,
    "int": actions.LONG,
    "long": actions.LONG,
    "float": actions.FLOAT,
    "double": actions.DOUBLE,
    "string": actions.STRING,
    "bytes": actions.BYTES,
    "fixed": actions.BYTES,
}
TIMES = {"date": (actions.DATE, 1)} | {
    f"{name}-{unit}": (action, per_second)
    for name, action in (
        ("time", actions.TIME),
        ("timestamp", actions.TIMESTAMP),
        ("local-timestamp", actions.LOCAL_TIMESTAMP),
    )
    for unit, per_second in (("millis", 10**3), ("micros", 10**6), ("nanos", 10**9))
}


class Avro(RegistryFormat[int]):
    """A schema's reader is its first step in the one program."""

    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self._compiler = _Compiler()
        self._program = self._compiler.program()
        self._transcoder = Transcoder(self.unreadable("its bytes don't fit its schema"))
        self._stack = np.empty(MAX_DEPTH, np.int64)

    def load(self) -> None:
        list(self._transcoded(joined([b""]), np.full(1, END)))

    def reader(self, schema: Schema, name: bytes) -> int:
        named: dict[str, Any] = {}
        for _, text in self.registry.references(schema, set()):
            fastavro.parse_schema(orjson.loads(text), named, _ignore_default_error=True)
        parsed = orjson.loads(str(schema.schema_str))
        parsed = fastavro.parse_schema(parsed, named, _ignore_default_error=True)
        entry = self._compiler.add(parsed, named)
        self._program = self._compiler.program()
        return entry

    def serializer(self) -> Serializer:
        return cast(Serializer, AvroSerializer(self.registry.client, conf=NEWEST_OF_TOPIC))

    def convert(self, values: Texts, headers: Headers) -> Iterator[Converted]:
        bodies, choices, readers, unknown = self.unframed(values, headers)
        first = 0
        for texts, damaged in self._transcoded(
            bodies, np.array([r or END for r in readers])[choices]
        ):
            yield Converted(texts, {n: unknown.get(first + n, why) for n, why in damaged.items()})
            first += len(texts)

    def _transcoded(self, bodies: Texts, entries: Array) -> Iterator[Converted]:
        def write(first: int, output: Output) -> None:
            rest, program = bodies[first:], self._program
            write_messages(
                rest.data, rest.starts, rest.ends, entries[first:], program, self._stack, output
            )

        return self._transcoder.run(bodies.data, len(bodies), write)


class _Compiler:
    """Takes schemas as fastavro parses them, with full names."""

    def __init__(self) -> None:
        self._steps = [[actions.NOTHING, 0, 0, END, 0, 0]]
        self._text = bytearray()
        self._named: dict[str, Any] = {}
        self._records: dict[str, int] = {}

    def program(self) -> Program:
        steps = np.array(self._steps, np.int32).view(STEP).ravel()
        return Program(steps, np.frombuffer(self._text + bytes(PADDING), np.uint8))

    def add(self, schema: Any, named: dict[str, Any]) -> int:
        self._named, self._records = named, {}
        return self._value(schema, b"", END)

    def _value(self, schema: Any, text: bytes, then: int, into: int | None = None) -> int:
        """The step that writes `text` and a value, and leads to `then`. `into` is its place."""
        place = self._reserve(1) if into is None else into
        if isinstance(schema, str):
            schema = self._named.get(schema, {"type": schema})
        match schema if isinstance(schema, list) else schema["type"]:
            case list(branches):
                choices = self._choose(place, text, len(branches))
                for choice, branch in zip(choices, branches, strict=True):
                    self._value(branch, b"", then, choice)
            case "enum":
                choices = self._choose(place, text, len(schema["symbols"]))
                for choice, symbol in zip(choices, schema["symbols"], strict=True):
                    self._set(choice, actions.NOTHING, orjson.dumps(symbol), then)
            case "record" | "error":
                self._set(place, actions.CALL, text + b"{", then, self._record(schema))
            case "array" | "map" as kind:
                member, last = self._reserve(1), self._reserve(1)
                if kind == "array":
                    brackets, each = b"[]", self._value(schema["items"], b"", member)
                else:
                    value = self._value(schema["values"], b":", member)
                    brackets, each = b"{}", self._value("string", b"", value)
                self._set(place, actions.BEGIN, text + brackets[:1], member)
                self._set(member, actions.MEMBER, b"", last, each)
                self._set(last, actions.NOTHING, brackets[1:], then)
            case "null":
                self._set(place, actions.NOTHING, text + b"null", then)
            case _:
                action, number, scale = _scalar(schema)
                self._set(place, action, text, then, number, scale)
        return place

    def _record(self, schema: Any) -> int:
        """The first of a step for each field and one that returns, which all its uses share."""
        if schema["name"] not in self._records:
            fields = schema["fields"]
            first = self._records[schema["name"]] = self._reserve(len(fields) + 1)
            for place, field in enumerate(fields, first):
                key = b"," * (place > first) + orjson.dumps(field["name"]) + b":"
                self._value(field["type"], key, place + 1, place)
            self._set(first + len(fields), actions.RETURN, b"}", END)
        return self._records[schema["name"]]

    def _choose(self, place: int, text: bytes, count: int) -> range:
        first = self._reserve(count)
        self._set(place, actions.CHOOSE, text, first, count)
        return range(first, first + count)

    def _reserve(self, count: int) -> int:
        self._steps += [self._steps[END]] * count
        return len(self._steps) - count

    def _set(
        self, place: int, action: int, text: bytes, then: int, number: int = 0, scale: int = 0
    ) -> None:
        start = len(self._text)
        self._text += text
        self._steps[place] = [action, start, len(self._text), then, number, scale]


def _scalar(schema: Any) -> tuple[int, int, int]:
    """A step's action, number and scale. Avro ignores a logical type that doesn't fit."""
    action, logical = PRIMITIVES[schema["type"]], schema.get("logicalType")
    length = schema["size"] if schema["type"] == "fixed" else ANY_LENGTH
    if schema["type"] == "fixed" and not 0 <= length < 2**31:
        raise ValueError(f"a fixed type can't have the size {length}")
    if action == actions.LONG and logical in TIMES:
        return *TIMES[logical], 0
    if action == actions.BYTES and logical == "uuid" and length == 16:
        return actions.UUID, length, 0
    scale = schema.get("scale", 0)
    if action == actions.BYTES and logical == "decimal" and scale in range(actions.MAX_SCALE + 1):
        return actions.DECIMAL, length, scale
    return action, length, 0
