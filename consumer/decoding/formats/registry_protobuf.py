"""Protobuf through Schema Registry, where indexes after the schema's id choose one of its types."""

import base64
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import orjson
from confluent_kafka.schema_registry import Schema
from google.protobuf import message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import Message

from consumer.batches.texts import Texts
from consumer.decoding.formats.base import Converted, Headers, one_by_one
from consumer.decoding.formats.protobuf import as_json, from_json
from consumer.decoding.formats.registry import BY_GUID, BY_ID, RegistryFormat, Serializer

# The registry doesn't send these imports, and Python's packages have them.
PACKAGE_OF = {
    "google/protobuf/": "",
    "google/type/": "",
    "confluent/": "confluent_kafka.schema_registry.",
}


class Types(NamedTuple):
    at: Callable[[tuple[int, ...]], type[Message]]
    """Takes the index of a type in the file, and then of any in that type."""
    header_indexes: bytes


class RegistryProtobuf(RegistryFormat[Types]):
    def reader(self, schema: Schema, name: bytes) -> Types:
        pool = DescriptorPool()
        for file_name, text in self.registry.references(schema, set()):
            _add(pool, _parsed(file_name, text))
        file = _parsed("the schema", str(schema.schema_str))
        _add(pool, file)

        @cache
        def type_at(indexes: tuple[int, ...]) -> type[Message]:
            types, full_name = file.message_type, file.package
            for index in indexes:
                types, full_name = types[index].nested_type, f"{full_name}.{types[index].name}"
            return message_factory.GetMessageClass(
                pool.FindMessageTypeByName(full_name.lstrip("."))
            )

        return Types(type_at, name[BY_GUID if name[0] else BY_ID :])

    def serializer(self) -> Serializer:
        newest = self.registry.client.get_latest_version(self.registry.subject, "serialized")
        name = int(newest.schema_id or 0).to_bytes(BY_ID)
        first_type = self.reader(newest.schema, name).at((0,))
        return lambda record, _: name + b"\0" + from_json(first_type, orjson.dumps(record))

    def convert(self, values: Texts, headers: Headers) -> Iterator[Converted]:
        framed = self.unframed(values, headers)
        bodies = framed.bodies.tolist()
        readers: list[Any] = [framed.readers[choice] for choice in framed.choices.tolist()]

        def convert(place: int) -> bytes:
            types = readers[place]
            rest = iter(body := types.header_indexes + bodies[place])
            try:
                indexes = tuple([_index(rest) for _ in range(_index(rest))]) or (0,)
                message_type = types.at(indexes)
            except (StopIteration, IndexError):
                raise ValueError(self.unreadable("it names no type of its schema")) from None
            return as_json(message_type, body[1:] if not body[0] else bytes(rest))

        yield one_by_one(convert, framed.problems, len(bodies))


def _index(data: Iterator[int]) -> int:
    """A zigzag varint that is not negative, of at most three bytes."""
    number = 0
    for shift in (0, 7, 14):
        byte = next(data)
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number >> 1
    raise IndexError


def _parsed(name: str, text: str) -> FileDescriptorProto:
    file = FileDescriptorProto.FromString(base64.b64decode(text))
    file.name = name
    return file


def _add(pool: DescriptorPool, file: FileDescriptorProto) -> None:
    """Add a file, after those of its imports that the registry takes for granted."""
    for name in file.dependency:
        try:
            pool.FindFileByName(name)
        except KeyError:
            for folder, package in PACKAGE_OF.items():
                if name.startswith(folder):
                    module = package + name.removesuffix(".proto").replace("/", ".") + "_pb2"
                    serialized = import_module(module).DESCRIPTOR.serialized_pb
                    _add(pool, FileDescriptorProto.FromString(serialized))
    pool.Add(file)
