"""The format that `[input]` names. Each is imported when it is needed, as some are extras."""

from consumer.decoding.formats.base import Format
from consumer.errors import BadSettings
from consumer.settings.input import InputSettings


def format_for(settings: InputSettings, topic: str) -> Format:
    try:
        return _format_for(settings, topic)
    except ImportError:
        extra = "registry" if settings.registry else "protobuf"
        raise BadSettings(
            f"input.format {settings.format} needs an extra: pip install 'panemine[{extra}]'"
        ) from None


def _format_for(settings: InputSettings, topic: str) -> Format:
    if settings.format == "json":
        return Format()
    if settings.format == "otlp":
        from consumer.decoding.formats.otlp import Otlp

        return Otlp(settings)
    if settings.descriptor_file and settings.message_type:
        from consumer.decoding.formats.protobuf import Protobuf

        return Protobuf(settings.descriptor_file, settings.message_type)
    from consumer.decoding.formats.registry import JsonSchema, Registry

    registry = Registry(settings, topic)
    if settings.format == "avro":
        from consumer.decoding.formats.avro import Avro

        return Avro(registry)
    if settings.format == "protobuf":
        from consumer.decoding.formats.registry_protobuf import RegistryProtobuf

        return RegistryProtobuf(registry)
    return JsonSchema(registry)
