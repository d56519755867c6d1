"""The way back: baskets as records that the same `[input]` settings read."""

import time
import uuid
from collections.abc import Sequence
from typing import Any

import orjson

import miner
from consumer.reading.decoder import Decoded, Decoder
from consumer.reading.paths import JsonPath
from consumer.reading.times import TimeReader
from consumer.settings import InputSettings


class Unwritable(ValueError):
    """The basket at `place` in its batch would not come back as it went."""

    def __init__(self, place: int, reason: str) -> None:
        super().__init__(reason)
        self.place = place


class Encoder:
    """Writes what a `Decoder` with the same settings reads, and checks that it does."""

    def __init__(self, settings: InputSettings, topic: str) -> None:
        self._plain = not settings.meaning()
        items = settings.items or (None if settings.fields else "$.items[*]")
        self._items = JsonPath(items) if items else None
        self._fields = {name: JsonPath(path) for name, path in settings.fields.items()}
        self._required = [(JsonPath(path), values[:1]) for path, values in settings.where.items()]
        self._time = JsonPath(settings.time) if settings.time else None
        self._times = TimeReader(settings.time_unit, settings.time_format, settings.time_zone)
        has_id_path = settings.basket_id and settings.basket_id != "key"
        self._basket_id = JsonPath(str(settings.basket_id)) if has_id_path else None
        self._reader = Decoder(settings.model_copy(update={"format": "json"}), topic, warn=False)
        self._registry = None
        if settings.format != "json":
            from consumer.reading.registry import Registry  # an extra, and slow to import

            self._registry = Registry(settings, topic)

    def basket_ids(self, decoded: Decoded) -> list[str]:
        """The batch's own, or new ones that keep each basket apart from all others."""
        if decoded.basket_ids is not None:
            return decoded.basket_ids
        batch = uuid.uuid4().hex[:16]
        return [f"{batch}-{place}" for place in range(len(decoded.baskets))]

    def as_json(self, decoded: Decoded) -> list[bytes]:
        """A JSON value for each basket, and `b""` where there is none."""
        if self._plain:  # a packed basket is JSON text already, with a tab after each item
            return [
                basket and b'{"items":["%b"]}' % basket[:-1].replace(b"\t", b'","')
                for basket in decoded.baskets
            ]
        times = decoded.times or [time.time_ns() // 1_000_000] * len(decoded.baskets)
        parts = zip(decoded.baskets, times, self.basket_ids(decoded), strict=True)
        values = [
            basket and orjson.dumps(self._record(miner.unpack(basket), when, basket_id))
            for basket, when, basket_id in parts
        ]
        self._check(decoded.baskets, values)
        return values

    def on_the_wire(self, values: Sequence[bytes]) -> Sequence[bytes]:
        """JSON values in the topic's format."""
        if not self._registry:
            return values
        written = []
        for place, value in enumerate(values):
            try:
                written.append(value and self._registry.serialize(value))
            except ValueError as error:
                raise Unwritable(place, str(error)) from None
        return written

    def _record(self, items: list[str], when: int, basket_id: str) -> Any:
        by_field: dict[str, list[str]] = {}
        others = []
        for item in items:
            name, _, value = item.partition("=")
            if value and name in self._fields:
                by_field.setdefault(name, []).append(value)
            else:
                others.append(item)
        record = self._items.put(None, others) if self._items else {}
        for path, values in self._required:
            record = path.put(record, values)
        for name, field_values in by_field.items():
            record = self._fields[name].put(record, field_values)
        if self._time:
            record = self._time.put(record, [self._times.write(when)])
        return self._basket_id.put(record, [basket_id]) if self._basket_id else record

    def _check(self, baskets: list[bytes], values: list[bytes]) -> None:
        read = self._reader.decode(values).baskets
        for place, (sent, got) in enumerate(zip(baskets, read, strict=True)):
            if sent != got and set(miner.unpack(sent)) != set(miner.unpack(got)):
                raise Unwritable(
                    place,
                    f"[input] would read the basket {miner.unpack(sent)[:5]} back as "
                    f"{miner.unpack(got)[:5]}: give JSON Lines in the topic's own shape",
                )
