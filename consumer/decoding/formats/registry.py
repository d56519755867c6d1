"""Schema Registry: which schema each message names, and what that schema is."""

from collections.abc import Callable, Iterator
from functools import wraps
from itertools import zip_longest
from typing import Any, Generic, NamedTuple, TypeVar, cast
from uuid import UUID

import numpy as np
import orjson
from confluent_kafka.schema_registry import (
    Schema,
    SchemaRegistryClient,
    topic_subject_name_strategy,
)
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.serialization import MessageField, SerializationContext

from consumer.batches.texts import Texts
from consumer.decoding.formats.base import Converted, Format, Headers
from consumer.errors import BadSettings, Failure, Outage
from consumer.secrets import redact
from consumer.settings.input import InputSettings
from miner.jit.compiling import Array

Reader = TypeVar("Reader")
Serializer = Callable[[Any, SerializationContext], bytes | None]

# The caller waits and tries again, and goes on polling meanwhile.
CLIENT_DEFAULTS = {"timeout": 5, "max.retries": 0}
NUMERIC_PROPERTIES = ("timeout", "retries", ".ms", ".sec", "capacity")
# The registry's own codes for "no such subject, version or schema". A 404 from anything else means
# that the URL is wrong, which is no fault of the record.
NOT_REGISTERED = {40401, 40402, 40403}
LOOKUPS = ("get_schema", "get_schema_by_guid", "get_version", "get_latest_version")
SCHEMA_TYPES = {"avro": "AVRO", "json-schema": "JSON", "protobuf": "PROTOBUF"}
NEWEST_OF_TOPIC: dict[str, Any] = {
    "subject.name.strategy": topic_subject_name_strategy,  # or the client asks the registry
    "auto.register.schemas": False,
    "use.latest.version": True,
}
HEADER = "__value_schema_id"
BY_ID, BY_GUID = 5, 17  # the length of a magic byte with the id or GUID that it announces


class Registry:
    """A look-up raises `Outage` if the registry can't answer, and ValueError if it says no."""

    def __init__(self, settings: InputSettings, topic: str) -> None:
        self.format, self.subject = settings.format, f"{topic}-value"
        self.context = SerializationContext(topic, MessageField.VALUE)
        self._secrets = settings.secrets()
        self._form = "serialized" if self.format == "protobuf" else None
        try:
            self.client = SchemaRegistryClient(CLIENT_DEFAULTS | _typed(settings.registry))
        except (ValueError, TypeError, OSError) as error:
            raise BadSettings(f"input.registry: {self.described(error)}") from None
        # Only here can a failure of the registry be told from a failure of the record.
        for lookup in LOOKUPS:
            setattr(self.client, lookup, self._guarded(getattr(self.client, lookup)))

    def schema(self, name: bytes) -> Schema:
        """`name` is a magic byte, and then an id or a GUID."""
        if name[0]:
            schema = self.client.get_schema_by_guid(str(UUID(bytes=name[1:BY_GUID])), self._form)
        else:
            # An id means something only in a context, which the subject tells. Producers that name
            # subjects after their records use another subject.
            number = int.from_bytes(name[1:BY_ID])
            try:
                schema = self.client.get_schema(number, self.subject, self._form)
            except ValueError:
                schema = self.client.get_schema(number, None, self._form)
        if (found := schema.schema_type or "AVRO") != SCHEMA_TYPES[self.format]:
            raise ValueError(f"its schema is of type {found}: check input.format")
        return schema

    def references(self, schema: Schema, seen: set[str]) -> Iterator[tuple[str, str]]:
        """The name and text of each schema that it needs, each after those that it needs itself."""
        for reference in schema.references or ():
            if (name := str(reference.name)) not in seen:
                seen.add(name)
                subject, version = str(reference.subject), reference.version or 1
                needed = self.client.get_version(subject, version, True, self._form).schema
                yield from self.references(needed, seen)
                yield name, str(needed.schema_str)

    def described(self, error: Exception) -> str:
        return redact(" ".join(str(error).split()) or type(error).__name__, self._secrets)[:300]

    def _guarded(self, lookup: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(lookup)
        def guarded(*arguments: Any, **options: Any) -> Any:
            try:
                return lookup(*arguments, **options)
            except Exception as error:
                why = self.described(error)
                if isinstance(error, SchemaRegistryError) and error.error_code in NOT_REGISTERED:
                    raise ValueError(why) from None
                raise Outage(f"Schema Registry failed: check input.registry ({why})") from None

        return guarded


class Framed(NamedTuple, Generic[Reader]):
    """Message n, unless it has a problem, is `bodies[n]`, for `readers[choices[n]]` to read."""

    bodies: Texts
    choices: Array
    readers: list[Reader | None]
    problems: dict[int, str]


class RegistryFormat(Format, Generic[Reader]):
    """Messages that name their schema, in a header or before the value."""

    reads_headers = True

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._readers: dict[bytes, Reader] = {}
        self._serializer: Serializer | None = None

    def reader(self, schema: Schema, name: bytes) -> Reader:
        """Called once for each schema. What a header has after the id is at the end of `name`."""
        raise NotImplementedError

    def serializer(self) -> Serializer:
        """Writes a parsed record with the newest schema of the topic's subject."""
        raise NotImplementedError

    def write(self, message: bytes) -> bytes:
        try:
            self._serializer = self._serializer or self.serializer()
            return self._serializer(orjson.loads(message), self.registry.context) or b""
        except Failure:
            raise
        except Exception as error:
            raise ValueError(
                f"it can't be written with the schema of {self.registry.subject}: "
                + self.registry.described(error)
            ) from None

    def unreadable(self, why: object) -> str:
        return f"not {self.registry.format} from Schema Registry: {why}"

    def unframed(self, values: Texts, headers: Headers) -> Framed[Reader]:
        names, choices, skips = _schema_names(values, headers)
        readers: list[Reader | None] = []
        problems: dict[int, str] = {}
        for choice, name in enumerate(names):
            try:
                readers.append(self._reader_for(name))
            except Outage:
                raise
            except Exception as error:  # a strange schema can raise nearly anything in a library
                readers.append(None)
                why = self.unreadable(self.registry.described(error))
                problems |= dict.fromkeys(np.flatnonzero(choices == choice).tolist(), why)
        bodies = Texts(values.data, values.starts + skips, values.ends)
        return Framed(bodies, choices, readers, problems)

    def _reader_for(self, name: bytes) -> Reader:
        if name not in self._readers:
            if not name or name[0] > 1 or len(name) < (BY_GUID if name[0] else BY_ID):
                raise ValueError(f"it has no schema id, at its start or in the header {HEADER}")
            self._readers[name] = self.reader(self.registry.schema(name), name)
        return self._readers[name]


class JsonSchema(RegistryFormat[None]):
    """The producer has validated each record, and doing so again is slow."""

    def reader(self, schema: Schema, name: bytes) -> None:
        return None

    def serializer(self) -> Serializer:
        from confluent_kafka.schema_registry.json_schema import JSONSerializer

        return cast(Serializer, JSONSerializer(None, self.registry.client, conf=NEWEST_OF_TOPIC))

    def convert(self, values: Texts, headers: Headers) -> Iterator[Converted]:
        framed = self.unframed(values, headers)
        yield Converted(framed.bodies, framed.problems)


def _schema_names(values: Texts, headers: Headers) -> tuple[list[bytes], Array, Array]:
    """The distinct names, each message's place among them, and the length of its prefix."""
    magic = values.data[values.starts]
    skips = np.select([magic == 0, magic == 1], [BY_ID, BY_GUID])
    skips[skips > values.lengths] = 0
    names: list[Any] = [pairs and dict(pairs).get(HEADER) for pairs in headers or ()]
    if all(names) and names:
        skips[:] = 0
    elif any(names) or not (skips == BY_ID).all():
        skips[[place for place, name in enumerate(names) if name]] = 0
        prefixes = Texts(values.data, values.starts, values.starts + skips).tolist()
        names = [name or prefix for name, prefix in zip_longest(names, prefixes)]
    else:
        ids = values.data[values.starts[:, None] + np.arange(1, BY_ID)].view(">u4")
        distinct, choices = np.unique(ids.ravel(), return_inverse=True)
        return [number.to_bytes(BY_ID) for number in distinct.tolist()], choices, skips
    places = {name: place for place, name in enumerate(dict.fromkeys(names))}
    return list(places), np.fromiter(map(places.get, names), np.int64, len(names)), skips


def _typed(properties: dict[str, Any]) -> dict[str, Any]:
    """The environment gives only text, and the client wants its numbers as numbers."""
    return {
        name: float(value) if name.endswith(NUMERIC_PROPERTIES) else value
        for name, value in properties.items()
    }
