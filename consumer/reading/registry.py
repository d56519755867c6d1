"""Avro and JSON Schema records, through Schema Registry and confluent-kafka's own codecs."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any

import orjson

from consumer.errors import BadSettings, Failure, Outage
from consumer.settings import InputSettings

try:
    from confluent_kafka.schema_registry import SchemaRegistryClient, topic_subject_name_strategy
    from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
    from confluent_kafka.schema_registry.error import SchemaRegistryError
    from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
    from confluent_kafka.serialization import MessageField, SerializationContext
except ImportError:
    raise BadSettings(
        "input.format needs the Schema Registry client: pip install 'panemine[registry]'"
    ) from None

# The caller waits and tries again, and goes on polling meanwhile.
CLIENT_DEFAULTS = {"timeout": 5, "max.retries": 0}
NUMERIC_PROPERTIES = ("timeout", "retries", ".ms", ".sec", "capacity")
# The registry's own codes for "no such subject, version or schema". A 404 from anything else means
# that the URL is wrong, which is no fault of the record.
NOT_REGISTERED = {40401, 40402, 40403}
# Newer clients would otherwise ask the registry for the subject's name.
BY_TOPIC: dict[str, Any] = {"subject.name.strategy": topic_subject_name_strategy}
NO_SUBJECT: dict[str, Any] = {"subject.name.strategy": lambda context, name: None}  # the id will do
LOOKUPS = ("get_schema", "get_schema_by_guid", "get_version", "get_latest_version")


class Registry:
    """Raises `Outage` when the registry can't answer, and `ValueError` when a record is bad."""

    def __init__(self, settings: InputSettings, topic: str) -> None:
        self._format = settings.format
        self._secrets = settings.secrets()
        self._context = SerializationContext(topic, MessageField.VALUE)
        try:
            self._client = SchemaRegistryClient(CLIENT_DEFAULTS | _typed(settings.registry))
        except (ValueError, TypeError, OSError) as error:
            raise BadSettings(f"input.registry: {self._redacted(error)}") from None
        # Only here can a failure of the registry be told from a failure of the record.
        for lookup in LOOKUPS:
            setattr(self._client, lookup, self._guarded(getattr(self._client, lookup)))
        self._deserializer: Any
        if self._format == "avro":
            self._deserializer = AvroDeserializer(self._client, conf=NO_SUBJECT)
        else:  # the producer has validated the record, and doing so again is slow
            self._deserializer = JSONDeserializer(
                None, None, self._client, NO_SUBJECT | {"validate": False}, json_decode=orjson.loads
            )

    def deserialize(self, value: bytes | None) -> Any:
        if value is None:
            raise ValueError("a tombstone")
        try:
            return self._deserializer(value, None)
        except Outage:
            raise
        except Exception as error:  # damaged bytes can raise nearly anything in the codecs
            why = self._redacted(error)
            raise ValueError(f"not {self._format} from Schema Registry: {why}") from None

    def serialize(self, value: bytes) -> bytes:
        """A JSON value, written with the newest schema of the topic's subject."""
        try:
            return bytes(self._serializer(orjson.loads(value), self._context))
        except Failure:
            raise
        except Exception as error:
            raise ValueError(
                f"it can't be written with the schema of {self._context.topic}-value: "
                + self._redacted(error)
            ) from None

    @cached_property
    def _serializer(self) -> Any:
        newest = BY_TOPIC | {"auto.register.schemas": False, "use.latest.version": True}
        if self._format == "avro":
            return AvroSerializer(self._client, conf=newest)
        return JSONSerializer(None, self._client, conf=newest)

    def _guarded(self, lookup: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(lookup)
        def guarded(*arguments: Any, **options: Any) -> Any:
            try:
                return lookup(*arguments, **options)
            except Exception as error:
                if isinstance(error, SchemaRegistryError) and error.error_code in NOT_REGISTERED:
                    raise
                why = self._redacted(error)
                raise Outage(f"Schema Registry failed: check input.registry ({why})") from None

        return guarded

    def _redacted(self, error: Exception) -> str:
        text = " ".join(str(error).split()) or type(error).__name__
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text[:300]


def _typed(properties: dict[str, Any]) -> dict[str, Any]:
    """The environment gives only text, and the client wants its numbers as numbers."""
    return {
        name: float(value) if name.endswith(NUMERIC_PROPERTIES) else value
        for name, value in properties.items()
    }
