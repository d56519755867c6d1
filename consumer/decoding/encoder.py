"""The way back: baskets as records that the same `[input]` settings read."""

import math
import time
import uuid
from collections.abc import Sequence
from dataclasses import replace
from decimal import MAX_PREC, Decimal, localcontext
from typing import Any

import numpy as np
import orjson

import miner
from consumer.batches.batch import NO_TIME, Batch
from consumer.batches.outcomes import Outcome
from consumer.batches.texts import Texts
from consumer.decoding.decoder import Decoder
from consumer.decoding.filters import where_condition
from consumer.decoding.formats.choosing import format_for
from consumer.decoding.times import TimeReader
from consumer.settings.input import FROM_KEY, InputSettings
from consumer.settings.paths import JsonPath, Steps, is_pattern


class Unwritable(ValueError):
    """The basket at `place` in its batch would not come back as it went."""

    def __init__(self, place: int, reason: str) -> None:
        super().__init__(reason)
        self.place = place


class Encoder:
    """Writes what a `Decoder` with the same settings reads, and checks that it does."""

    def __init__(self, settings: InputSettings, topic: str) -> None:
        self._settings, self._format = settings, format_for(settings, topic)
        is_otlp = settings.format == "otlp"
        items = settings.items or (None if settings.fields or is_otlp else "$.items[*]")
        self._items = JsonPath(items).steps if items else None
        named = {name: path for name, path in settings.fields.items() if not is_pattern(name)}
        self._fields = {name: JsonPath(path).steps for name, path in named.items()}
        self._takes_any_field = len(named) < len(settings.fields) or (is_otlp and not named)
        where = where_condition(settings)
        self._required = [
            (self._fields.get(name) or JsonPath(name).steps, _as_json_value(value))
            for name, value in (where.required_values() if where else ())
        ]
        if isinstance(settings.where, dict):  # its values have types, which a schema may need
            self._required += [(JsonPath(p).steps, each[0]) for p, each in settings.where.items()]
        self._times = TimeReader(settings.time_unit, settings.time_format, settings.time_zone)
        self._reader = Decoder(settings.as_text(), topic, warn=False)

    def with_ids(self, batch: Batch) -> Batch:
        """Where the settings need ids that the batch lacks, each record gets ones of its own."""
        lacking = [
            column
            for column, path in (
                ("basket_ids", self._settings.basket_id),
                ("ids", self._settings.id),
            )
            if path and getattr(batch, column) is None
        ]
        if not lacking:
            return batch
        stem = uuid.uuid4().hex[:16].encode()
        ids: Any = Texts.of([b"%b-%d" % (stem, place) for place in range(len(batch))])
        return replace(batch, **dict.fromkeys(lacking, ids))

    def as_json(self, batch: Batch) -> list[bytes]:
        """A JSON value for each basket, and `b""` for any other record. No time means now."""
        is_basket = batch.outcomes == Outcome.BASKET
        ends = np.where(is_basket, batch.baskets.ends, batch.baskets.starts)
        lines = Texts(batch.baskets.data, batch.baskets.starts, ends).lines()
        baskets = lines.split(b"\n")[:-1]
        if not self._settings.meaning() and b"\x1f" not in lines:  # they are JSON text already
            return [b and b'{"items":["%b"]}' % b[:-1].replace(b"\t", b'","') for b in baskets]
        batch = self.with_ids(batch)
        times = np.where(batch.times == NO_TIME, time.time_ns() // 1_000_000, batch.times).tolist()
        values = [
            basket and orjson.dumps(self._message(batch, place, basket, times[place]))
            for place, basket in enumerate(baskets)
        ]
        self._check(baskets, values)
        return values

    def on_the_wire(self, values: Sequence[bytes]) -> Sequence[bytes]:
        """JSON values in the topic's format."""
        written = []
        for place, value in enumerate(values):
            try:
                written.append(value and self._format.write(value))
            except ValueError as error:
                raise Unwritable(place, str(error)) from None
        return written

    def _message(self, batch: Batch, place: int, basket: bytes, when: int) -> Any:
        settings, record = self._settings, self._record(basket)
        if settings.time:
            record = put(record, JsonPath(settings.time).steps, [self._times.write(when)])
        for path, ids in ((settings.basket_id, batch.basket_ids), (settings.id, batch.ids)):
            if path and path != FROM_KEY and ids is not None:
                record = put(record, JsonPath(path).steps, [ids.item(place).decode()])
        if settings.records:
            return put(None, JsonPath(settings.records).steps, [record])
        return self._format.wrapped(record, when)

    def _record(self, basket: bytes) -> Any:
        by_field: dict[Steps, list[str]] = {}
        items, amounts = [], []
        for packed in basket.split(b"\t")[:-1]:
            text, *factors = packed.split(b"\x1f")
            item = orjson.loads(b'"%b"' % text)
            name, _, value = item.partition("=")
            if value and (name in self._fields or self._takes_any_field):
                by_field.setdefault(self._fields.get(name, (name,)), []).append(value)
            else:
                items.append(item)
                amounts.append(_as_factors(factors, len(self._settings.amount)))
        record = {} if self._items is None else put(None, self._items, items)
        for row, path in enumerate(self._settings.amount):
            record = put(record, JsonPath(path).steps, [factors[row] for factors in amounts])
        for steps, required in self._required:
            record = put(record, steps, [required])
        for steps, values in by_field.items():
            record = put(record, steps, values)
        return record

    def _check(self, baskets: list[bytes], values: list[bytes]) -> None:
        read = self._reader.decode(values)
        for place, sent in enumerate(baskets):
            got = read.baskets.item(place) if read.outcomes[place] == Outcome.BASKET else b""
            if sent != got and set(miner.unpack(sent)) != set(miner.unpack(got)):
                why = "" if read.details is None else read.details[place]
                raise Unwritable(
                    place,
                    f"[input] would read the basket {miner.unpack(sent)[:5]} back as "
                    f"{miner.unpack(got)[:5]}{f' ({why})' if why else ''}: "
                    "give JSON Lines in the topic's own shape",
                )


def put(node: Any, steps: Steps, values: Sequence[Any]) -> Any:
    """`node`, or a new one for None, changed so that the path finds `values` in it."""
    if not steps:
        return values[0] if len(values) == 1 else list(values)
    step, rest = steps[0], steps[1:]
    if isinstance(step, str):
        node = node if isinstance(node, dict) else {}
        node[step] = put(node.get(step), rest, values)
        return node
    node = node if isinstance(node, list) else []
    if step is None:
        node += [None] * (len(values) - len(node))
        for place, value in enumerate(values):
            node[place] = put(node[place], rest, [value])
    else:
        node += [None] * (max(step + 1, -step) - len(node))
        node[step] = put(node[step], rest, values)
    return node


def _as_factors(factors: list[bytes], wanted: int) -> list[orjson.Fragment | None]:
    """As many as the settings have paths for, with the same product."""
    if not (factors and wanted):
        return [None] * wanted
    if len(factors) != wanted:
        with localcontext(prec=MAX_PREC):
            product = math.prod(Decimal(factor.decode()) for factor in factors)
        factors = [str(product).encode()] + [b"1"] * (wanted - 1)
    return [orjson.Fragment(factor) for factor in factors]


def _as_json_value(value: str | Decimal) -> object:
    return value if isinstance(value, str) else orjson.Fragment(str(value))
