"""Message values in, packed baskets out, a batch at a time.

Each stage first tries the whole batch at once, and looks at single records only when that fails.
"""

import json
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, TypeVar

import orjson

import miner  # by name, so that numba loads at the first batch and not with the command line
from consumer.reading.fields import Fields, Filter, as_text, describe_paths, unions
from consumer.reading.paths import JsonPath
from consumer.reading.times import TimeReader
from consumer.settings import InputSettings

Value = TypeVar("Value")
Parse = Callable[[Any], Any]

log = logging.getLogger(__name__)

ITEMS = itemgetter("items")
RECORDS_KEPT_FOR_WARNING = 20
LONG_INTEGER = re.compile(rb"\d{19}")
REGISTRY_MAGIC = b"\x00"


@dataclass
class Decoded:
    """One entry for each record. A basket is `b""` exactly where it is skipped or unreadable."""

    baskets: list[bytes]
    skipped: dict[int, str] = field(default_factory=dict)
    """By place in the batch: `tombstone`, `filtered` or `empty`."""
    unreadable: dict[int, str] = field(default_factory=dict)
    """By place in the batch: a sentence that says why."""
    times: list[int] | None = None
    """In epoch milliseconds, when the settings name a time field."""
    basket_ids: list[str] | None = None
    """When the settings name a field for them."""

    def refuse(self, place: int, reason: str) -> None:
        """Take a record's basket away, unless the record has been dealt with already."""
        self.baskets[place] = b""
        if place not in self.skipped:
            self.unreadable.setdefault(place, reason)

    def skip(self, place: int, reason: str) -> None:
        self.baskets[place] = b""
        if place not in self.unreadable:
            self.skipped.setdefault(place, reason)


class Decoder:
    """Reads one topic's values as `[input]` describes them. Not for sharing between threads."""

    def __init__(self, settings: InputSettings, topic: str, *, warn: bool = True) -> None:
        self._topic = topic
        self._parse: Parse = orjson.loads
        if LONG_INTEGER.search(f"{settings.where}{settings.where_not}".encode()):
            self._parse = _loads_long_integers
        if settings.format != "json":
            from consumer.reading.registry import Registry  # an extra, and slow to import

            self._parse = Registry(settings, topic).deserialize
        self._items = JsonPath(settings.items) if settings.items else None
        self._fields = Fields(settings.fields) if settings.fields else None
        self._filter = Filter(settings.where, settings.where_not)
        self._time = JsonPath(settings.time) if settings.time else None
        self._times = TimeReader(settings.time_unit, settings.time_format, settings.time_zone)
        has_id_path = settings.basket_id and settings.basket_id != "key"
        self._basket_id = JsonPath(str(settings.basket_id)) if has_id_path else None
        self._fruitless: list[Any] = []
        self._watching = warn
        self._records_to_warn_at = 1

    def decode(self, values: Sequence[bytes | None]) -> Decoded:
        """Never raises on data. After an `Outage` of the registry, call it again."""
        return self.decode_with_records(values)[0]

    def decode_with_records(self, values: Sequence[bytes | None]) -> tuple[Decoded, list[Any]]:
        """Also gives each parsed value, or None where there is none."""
        decoded, records = self._read(values, self._parse)
        unreadable = (values[place] or b"" for place in decoded.unreadable)
        if self._parse is orjson.loads and any(map(LONG_INTEGER.search, unreadable)):
            decoded, records = self._read(values, _loads_long_integers)
        if self._watching:
            self._watch_first_records(records, decoded)
        return decoded, records

    def _read(self, values: Sequence[bytes | None], parse: Parse) -> tuple[Decoded, list[Any]]:
        decoded = Decoded([b""] * len(values))
        records = _parsed(values, parse, decoded)
        self._fill(decoded, records)
        return decoded, records

    def _fill(self, decoded: Decoded, records: list[Any]) -> None:
        for place in self._filter.rejects(records):
            decoded.skip(place, "filtered")
        item_lists = self._item_lists(records, decoded)
        for place in decoded.skipped.keys() | decoded.unreadable.keys():
            item_lists[place] = ()
        decoded.baskets, refused = miner.pack(item_lists)
        for place, reason in refused.items():
            decoded.refuse(place, reason)
        if not all(decoded.baskets):
            for place in [place for place, basket in enumerate(decoded.baskets) if not basket]:
                decoded.skip(place, "empty")
        if path := self._time:
            decoded.times = _column(
                path, records, decoded, self._times.read_plain, self._times.read, 0
            )
        if path := self._basket_id:
            decoded.basket_ids = _column(path, records, decoded, _plain_ids, _basket_id, "")

    def _item_lists(self, records: list[Any], decoded: Decoded) -> list[Any]:
        if self._fields:
            lists = self._fields.items(records)
            return unions(lists, self._items.lists(records)) if self._items else lists
        if self._items:
            return list(self._items.lists(records))
        return _default_lists(records, decoded)

    def _watch_first_records(self, records: list[Any], decoded: Decoded) -> None:
        """Warn while nothing has given a basket: at once, and again as the evidence grows."""
        if any(decoded.baskets):
            self._watching, self._fruitless = False, []
            return
        self._fruitless += records[:RECORDS_KEPT_FOR_WARNING]
        if len(self._fruitless) < self._records_to_warn_at:
            return
        log.warning(
            "the first records of %s gave no basket (%s). Check [input]; the fields found are: %s",
            self._topic,
            next(iter((decoded.unreadable or decoded.skipped).values())),
            describe_paths(self._fruitless),
        )
        self._watching = len(self._fruitless) < RECORDS_KEPT_FOR_WARNING
        self._records_to_warn_at = RECORDS_KEPT_FOR_WARNING


def _parsed(values: Sequence[bytes | None], parse: Parse, decoded: Decoded) -> list[Any]:
    records: list[Any] = []
    unread = iter(values)
    while True:
        try:
            records.extend(map(parse, unread))  # keeps what it got before an error
            return records
        except ValueError as error:
            place = len(records)
            records.append(None)
            if (value := values[place]) is None:
                decoded.skip(place, "tombstone")
            else:
                decoded.refuse(place, _why_unparsed(value, error))


def _loads_long_integers(value: bytes) -> Any:
    """orjson rounds an integer past 64 bits to a float. Here it is its digits, as text."""
    record = orjson.loads(value)
    if LONG_INTEGER.search(value):
        with suppress(RecursionError):
            return json.loads(value, parse_int=lambda text: text if text[18:] else int(text))
    return record


def _why_unparsed(value: bytes, error: ValueError) -> str:
    if not isinstance(error, orjson.JSONDecodeError):
        return str(error)
    if value.startswith(REGISTRY_MAGIC):
        return "not JSON: it starts as Schema Registry records do, so check input.format"
    return f"not JSON: {error.msg}, at character {error.pos + 1}"


def _default_lists(records: list[Any], decoded: Decoded) -> list[Any]:
    try:
        lists = records.copy() if type(records[0]) is list else list(map(ITEMS, records))
        if list(map(type, lists)).count(list) == len(lists):
            return lists
    except (LookupError, TypeError):
        pass
    lists = [record.get("items", 0) if type(record) is dict else record for record in records]
    for place, items in enumerate(lists):
        if items is None:
            decoded.skip(place, "empty")
        elif type(items) is not list:
            decoded.refuse(place, 'not a list, and has none under "items": set input.items')
    return lists


def _column(
    path: JsonPath,
    records: list[Any],
    decoded: Decoded,
    read_plain: Callable[[Sequence[Any]], list[Value] | None],
    read: Callable[[Any], Value],
    blank: Value,
) -> list[Value]:
    """The value at `path` of each record that has a basket, and `blank` for the rest."""
    values = path.values(records)
    if found := read_plain(values):
        for place in decoded.skipped.keys() | decoded.unreadable.keys():
            found[place] = blank
        return found
    found = [blank] * len(records)
    for place, value in enumerate(values):
        if decoded.baskets[place]:
            try:
                found[place] = read(value)
            except ValueError as error:
                decoded.refuse(place, f"{path.text}: {error}")
    return found


def _plain_ids(values: Sequence[Any]) -> list[str] | None:
    if not values or not set(map(type, values)) <= {str, int}:
        return None
    ids = list(map(str, values))
    return ids if all(ids) and max(map(len, ids)) <= miner.MAX_ITEM_BYTES else None


def _basket_id(value: Any) -> str:
    text = value if type(value) is str else as_text(value)
    if value is None or text == "":
        raise ValueError("the basket id is missing")
    if text is None or isinstance(value, bool | float):
        raise ValueError("the basket id is not text or an integer")
    if len(text) > miner.MAX_ITEM_BYTES:
        raise ValueError(f"the basket id is longer than {miner.MAX_ITEM_BYTES:,} characters")
    return text
