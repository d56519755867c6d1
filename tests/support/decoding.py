"""Decoding records in a line, and reading the batch as plain lists."""

import json
from dataclasses import dataclass

from consumer.batches.outcomes import Outcome
from consumer.decoding.decoder import Decoder
from consumer.settings import InputSettings
from miner import unpack


@dataclass
class FakeMessage:
    """Has the methods of the Kafka client's `Message`."""

    _value: bytes | None
    _key: bytes | None = None
    _headers: list | None = None
    _partition: int = 0
    _offset: int = 0
    _time: int = 1000

    def value(self):
        return self._value

    def key(self):
        return self._key

    def headers(self):
        return self._headers

    def partition(self):
        return self._partition

    def offset(self):
        return self._offset

    def timestamp(self):
        return 1, self._time


def as_value(record):
    return record if record is None or isinstance(record, bytes) else json.dumps(record).encode()


def decode(*records, **shape):
    decoder = Decoder(InputSettings(**shape), "orders", warn=False)
    return decoder.decode(list(map(as_value, records)))


def outcomes(batch):
    """For each record: its sorted items, why it was refused, or the name of another outcome."""
    return [_outcome(batch, place) for place in range(len(batch))]


def refused(batch):
    places = (batch.outcomes >= Outcome.UNREADABLE).nonzero()[0].tolist()
    return {place: batch.details[place] for place in places}


def _outcome(batch, place):
    outcome = Outcome(batch.outcomes[place])
    if outcome == Outcome.BASKET:
        return sorted(unpack(batch.baskets.item(place)))
    return batch.details[place] if outcome >= Outcome.UNREADABLE else outcome.reason


def damaged(chance, value):
    """With a byte changed, added or dropped, or cut short."""
    at = chance.randrange(len(value))
    byte = bytes([chance.choice([chance.randrange(256), *b'"\\,:[]{}0.e-u\x00\x80\xed'])])
    return value[:at] + chance.choice(
        [byte + value[at + 1 :], byte + value[at:], value[at + 1 :], b""]
    )
