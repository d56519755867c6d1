"""Protobuf, in the library's own JSON mapping, with a descriptor file for its schema."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

import orjson
from google.protobuf import json_format, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError, Message

from consumer.batches.texts import Texts
from consumer.decoding.formats.base import Converted, Format, Headers, one_by_one
from consumer.errors import BadSettings


class Protobuf(Format):
    def __init__(self, descriptor_file: Path, message_type: str) -> None:
        pool = DescriptorPool()
        try:
            files = FileDescriptorSet.FromString(descriptor_file.read_bytes()).file
            for file in files:
                pool.Add(file)
        except OSError as error:
            raise BadSettings(
                f"input.descriptor_file {descriptor_file}: {error.strerror}"
            ) from None
        except (DecodeError, TypeError) as error:
            raise BadSettings(
                f"input.descriptor_file {descriptor_file} is not what "
                f"`protoc --include_imports -o FILE` writes: {error}"
            ) from None
        try:
            self._type = message_factory.GetMessageClass(pool.FindMessageTypeByName(message_type))
        except KeyError:
            names = [
                f"{f.package}.{m.name}".lstrip(".") for f in files[::-1] for m in f.message_type
            ]
            raise BadSettings(
                f"input.message_type: {descriptor_file} has no {message_type}, "
                f"but has {', '.join(names[:10]) or 'none'}"
            ) from None

    def convert(self, values: Texts, headers: Headers) -> Iterator[Converted]:
        bodies = values.tolist()
        yield one_by_one(lambda place: as_json(self._type, bodies[place]), {}, len(bodies))

    def write(self, message: bytes) -> bytes:
        return from_json(self._type, message)


def as_json(message_type: type[Message], body: bytes) -> bytes:
    """Fields keep the names of the .proto file, and a plain one that is unset has its default."""
    try:
        fields = json_format.MessageToDict(
            message_type.FromString(body),
            always_print_fields_with_no_presence=True,
            preserving_proto_field_name=True,
            descriptor_pool=cast(DescriptorPool, message_type.DESCRIPTOR.file.pool),
        )
        return orjson.dumps(fields)
    except (DecodeError, json_format.Error, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"not a {message_type.DESCRIPTOR.full_name}: {error!s:.300}") from None


def from_json(message_type: type[Message], message: bytes) -> bytes:
    try:
        return json_format.Parse(message, message_type()).SerializeToString()
    except json_format.ParseError as error:
        name, why = message_type.DESCRIPTOR.full_name, " ".join(str(error).split())
        raise ValueError(f"it can't be written as a {name}: {why:.300}") from None
