"""Avro, through Schema Registry."""

import io
from collections.abc import Iterator
from typing import Any

import orjson

from consumer.batches.texts import Texts
from consumer.decoding.formats.base import Converted, Headers, one_by_one
from consumer.decoding.formats.registry import NEWEST_OF_TOPIC, RegistryFormat, Schema, Serializer


class Avro(RegistryFormat[Any]):
    def reader(self, schema: Schema, name: bytes) -> Any:
        import fastavro

        named: dict[str, Any] = {}
        for _, text in self.registry.references(schema, set()):
            fastavro.parse_schema(orjson.loads(text), named)
        return fastavro.parse_schema(orjson.loads(str(schema.schema_str)), named)

    def serializer(self) -> Serializer:
        from confluent_kafka.schema_registry.avro import AvroSerializer

        return AvroSerializer(self.registry.client, conf=NEWEST_OF_TOPIC)

    def convert(self, values: Texts, headers: Headers) -> Iterator[Converted]:
        import fastavro

        bodies, choices, readers, problems = self.unframed(values, headers)

        def convert(place: int) -> bytes:
            try:
                body, schema = io.BytesIO(bodies.item(place)), readers[choices[place]]
                return orjson.dumps(fastavro.schemaless_reader(body, schema, None), default=str)
            except Exception as error:
                raise ValueError(self.unreadable(self.registry.described(error))) from None

        yield one_by_one(convert, problems, len(values))
