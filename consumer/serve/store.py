"""The schedules' results in memory: the newest whole, and the first rows of earlier ones."""

import threading
import uuid
from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from itertools import count, islice
from typing import Any, NamedTuple

import msgspec
import orjson

from consumer.client import PublishedResult
from consumer.client.result import Fields
from consumer.settings import Schedule

HISTORY_RESULTS = 120
HISTORY_ROWS = 50
MOST_BYTES = 256 * 1024 * 1024
MOST_KEYS_LISTED = 200
OBJECT_BYTES = 64  # what Python adds to each piece of JSON that is kept
SERIES_BYTES = 8192  # a parsed head, and the containers around it


class _Item(msgspec.Struct, gc=False):
    item: str


_split = msgspec.json.Decoder(list[msgspec.Raw]).decode
_items = msgspec.json.Decoder(list[_Item]).decode


class Summary(NamedTuple):
    """A result's head and first rows, as JSON."""

    number: int
    """Later results have higher ones."""
    head: bytes
    rows: list[bytes]
    nbytes: int

    @classmethod
    def of(cls, result: PublishedResult, number: int) -> "Summary":
        head = result.head | {"number": number, "published": result.published}
        for name in result.parts[0].lists.keys() - {"patterns"}:
            moved = _first(result, name)
            head[name] = orjson.Fragment(b"[%b]" % b",".join(moved))
        text, rows = orjson.dumps(head)[:-1], _first(result, "patterns")
        return cls(number, text, rows, sum(len(piece) + OBJECT_BYTES for piece in (text, *rows)))

    def json(self, rows: int) -> bytes:
        return b'%b,"patterns":[%b]}' % (self.head, b",".join(self.rows[:rows]))


class Partners:
    """A `partners` result, by item."""

    def __init__(self, result: PublishedResult) -> None:
        self._head = result.head | {"part": 1, "parts": 1}
        self._rows: dict[str, list[bytes]] = defaultdict(list)
        for part in result.parts:
            patterns = part.lists["patterns"]
            for row, fields in zip(_split(patterns), _items(patterns), strict=True):
                self._rows[fields.item].append(bytes(row))
        self.nbytes = result.nbytes + len(result) * OBJECT_BYTES

    def json(self, item: str) -> bytes:
        """The result message, with this item's rows alone."""
        rows = self._rows.get(item, [])
        patterns = orjson.Fragment(b"[%b]" % b",".join(rows))
        notes = {} if rows else {"notes": [f"The window has no partner for {item!r}."]}
        return orjson.dumps(self._head | notes | {"total": len(rows), "patterns": patterns})


class Series(NamedTuple):
    """One schedule's results for one key."""

    newest: PublishedResult
    partners: Partners | None
    """Of the newest result that succeeded."""
    history: tuple[Summary, ...]

    @property
    def nbytes(self) -> int:
        whole = self.newest.nbytes + (self.partners.nbytes if self.partners else 0)
        return SERIES_BYTES + whole + sum(summary.nbytes for summary in self.history)


class ResultStore:
    """Safe for any thread. Past `MOST_BYTES` it forgets the keys that have been quiet longest."""

    def __init__(self, schedules: Iterable[Schedule]) -> None:
        self._in_settings = {
            each.id: each.model_dump(mode="json", exclude_unset=True) for each in schedules
        }
        self._added: dict[str, Fields] | None = None
        self._removed: set[str] = set()
        self._series: OrderedDict[tuple[str, str | None], Series] = OrderedDict()
        self._keys: dict[str, dict[str | None, None]] = {}
        self._nbytes = 0
        self._later, self._earlier = count(1), count(-1, -1)
        self._changing = threading.Lock()
        self.generation = uuid.uuid4().hex
        """Changes whenever a history gains anything but a newest result."""

    def find(self, id: str, key: str | None) -> Series | None:
        return self._series.get((id, key))

    def missing(self) -> set[str]:
        """The schedules that are known to run, and have no result here."""
        with self._changing:
            return self._known().keys() - self._keys.keys()

    def schedules(self) -> list[Fields]:
        """Each in the shape of `[[schedule]]`, as far as it is known, and with its `keys`."""
        with self._changing:
            known = self._known()
            for id in sorted(self._keys.keys() - known.keys()):
                newest = self._series[id, next(iter(self._keys[id]))].newest
                known[id] = {"id": id, "query": newest.head["query"]}
            return [
                schedule
                | {"keys": list(islice(self._keys.get(id, ()), MOST_KEYS_LISTED))}
                | {"is_removable": id not in self._in_settings}
                for id, schedule in known.items()
            ]

    def add(self, result: PublishedResult) -> None:
        """Take the newest result of the output topic. One thread calls this."""
        if (added := result.head.get("schedules")) is not None:
            self._set_added(added)
        if result.head["trigger"] != "schedule" or result.id in self._removed:
            return
        before = self.find(str(result.id), result.key)
        if before and before.newest.head["query"] != result.head["query"]:
            before, self.generation = None, uuid.uuid4().hex
        partners = _partners(result) or (before.partners if before else None)
        history = (*(before.history if before else ()), Summary.of(result, next(self._later)))
        with self._changing:
            self._put(Series(result, partners, history[-HISTORY_RESULTS:]))

    def add_earlier(self, result: PublishedResult) -> None:
        """Take a result that is older than all those taken so far."""
        id = str(result.id)
        with self._changing:
            if (added := result.head.get("schedules")) is not None and self._added is None:
                self._added = {schedule["id"]: schedule for schedule in added}
            has_gone = self._added is not None and id not in self._known() | self._keys
            if result.head["trigger"] != "schedule" or has_gone or self._nbytes >= MOST_BYTES:
                return
            series = self.find(id, result.key) or Series(result, _partners(result), ())
            is_same_query = series.newest.head["query"] == result.head["query"]
            if is_same_query and len(series.history) < HISTORY_RESULTS:
                summary = Summary.of(result, next(self._earlier))
                self._put(series._replace(history=(summary, *series.history)))
                self.generation = uuid.uuid4().hex

    def _known(self) -> dict[str, Any]:
        return self._in_settings | (self._added or {})

    def _set_added(self, schedules: list[Fields]) -> None:
        with self._changing:
            before, self._added = self._added or {}, {each["id"]: each for each in schedules}
            # A result that was being mined when its schedule was removed may still come.
            self._removed = before.keys() - self._added.keys()
            for id in self._keys.keys() - self._known().keys():
                for key in list(self._keys[id]):
                    self._drop(id, key)

    def _put(self, series: Series) -> None:
        name = str(series.newest.id), series.newest.key
        before = self._series.get(name)
        self._nbytes += series.nbytes - (before.nbytes if before else 0)
        self._series[name] = series
        self._series.move_to_end(name)
        self._keys.setdefault(name[0], {})[name[1]] = None
        while self._nbytes > MOST_BYTES:
            keyed = (other for other in self._series if other[1] is not None and other != name)
            if (quietest := next(keyed, None)) is None:
                break
            self._drop(*quietest)

    def _drop(self, id: str, key: str | None) -> None:
        self._nbytes -= self._series.pop((id, key)).nbytes
        del self._keys[id][key]
        if not self._keys[id]:
            del self._keys[id]


def _first(result: PublishedResult, name: str) -> list[bytes]:
    lists = (_split(part.lists[name]) for part in result.parts)
    return list(islice((bytes(row) for rows in lists for row in rows), HISTORY_ROWS))


def _partners(result: PublishedResult) -> Partners | None:
    is_partners = not result.error and result.head["query"]["kind"] == "partners"
    return Partners(result) if is_partners else None
