"""One schedule's results in memory: the newest whole, and the first rows of earlier ones."""

from collections import defaultdict
from itertools import islice
from typing import NamedTuple

import msgspec
import orjson

from consumer.client import PublishedResult

HISTORY_ROWS = 50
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


def _first(result: PublishedResult, name: str) -> list[bytes]:
    lists = (_split(part.lists[name]) for part in result.parts)
    return list(islice((bytes(row) for rows in lists for row in rows), HISTORY_ROWS))


def partners_of(result: PublishedResult) -> Partners | None:
    is_partners = not result.error and result.head["query"]["kind"] == "partners"
    return Partners(result) if is_partners else None
