"""What a format is."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from consumer.batches.texts import Texts
from consumer.decoding.buffers import joined
from consumer.settings.input import InputSettings

Headers = Sequence[Any] | None
"""For each message, its headers as the Kafka client gives them."""


class Converted(NamedTuple):
    """The JSON of consecutive messages, as `joined` lays it out, and why some have none."""

    texts: Texts
    problems: dict[int, str]


class Format:
    """Plain JSON, which needs nothing done."""

    reads_headers = False
    keeps_repeated_keys = False

    def shape(self, settings: InputSettings) -> InputSettings:
        """The settings that read the JSON which `convert` gives."""
        return settings

    def load(self) -> None:
        """Compile or load its kernels."""

    def convert(self, values: Texts, headers: Headers) -> Iterator[Converted]:
        """All the values, in order, in parts of a bounded size. Raises nothing but `Outage`."""
        yield Converted(values, {})

    def wrapped(self, record: Any, milliseconds: int) -> Any:
        """The JSON of a message that holds just this record."""
        return record

    def write(self, message: bytes) -> bytes:
        """A message's JSON, as it goes on the wire. Raises ValueError if it doesn't fit."""
        return message


def one_by_one(convert: Callable[[int], bytes], problems: dict[int, str], size: int) -> Converted:
    """For a format that a library reads. `convert` takes a place, and may raise ValueError."""
    texts = [b""] * size
    for place in range(size):
        if place not in problems:
            try:
                texts[place] = convert(place)
            except ValueError as error:
                problems[place] = str(error)
    return Converted(joined(texts), problems)
