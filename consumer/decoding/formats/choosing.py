"""The format that `[input]` names. Some are extras, and slow to import."""

from consumer.decoding.formats.base import Format
from consumer.settings.input import InputSettings


def format_for(settings: InputSettings, topic: str) -> Format:
    if settings.format == "json":
        return Format()
    from consumer.decoding.formats.registry import JsonSchema, Registry

    registry = Registry(settings, topic)
    if settings.format == "avro":
        from consumer.decoding.formats.avro import Avro

        return Avro(registry)
    return JsonSchema(registry)
