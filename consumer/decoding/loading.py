"""Compiles the kernels of every format, for an image that should never have to."""

from consumer.decoding.decoder import Decoder
from consumer.settings.input import InputSettings


def load_kernels() -> None:
    """Needs the `registry` extra, and connects to nothing."""
    orders = {"items": "items", "amount": "price", "id": "id", "where": "a = 1"}
    avro = {"format": "avro", "registry": {"url": "http://localhost"}}
    for table in (orders | avro, {"format": "otlp"}):
        Decoder(InputSettings.model_validate(table), "any").load()
