"""A result as it comes off the output topic."""

from collections.abc import Iterator, Sequence
from dataclasses import MISSING, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, overload

import msgspec
import orjson

from consumer.messages import Mined
from miner import row_type
from miner.frames import outputs

if TYPE_CHECKING:
    import pandas
    import polars

Fields = dict[str, Any]

LISTS = ("patterns", "entered", "left")
REQUIRED = {"id", "key", "trigger", "query", "window", "timing_ms", "part", "parts", "patterns"}

_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Part:
    """One message of a result. Only its head is parsed: the lists stay JSON until they are used.

    Raises ValueError for a message that is not a result.
    """

    def __init__(self, value: bytes) -> None:
        members = _members(value)
        if not members.keys() >= REQUIRED:
            raise ValueError("not a result")
        self.value = value
        self.lists = {name: memoryview(members.pop(name)) for name in LISTS if name in members}
        self.head: Fields = {name: orjson.loads(bytes(raw)) for name, raw in members.items()}

    def list(self, name: str) -> list[Any]:
        return orjson.loads(self.lists.get(name, b"null")) or []


class PublishedResult(Sequence[Any]):
    """The same rows as the miner's `Result`, in order, and what the worker said about them."""

    def __init__(self, parts: Sequence[Part], published: float | None = None) -> None:
        self.parts = parts
        self.head = parts[0].head
        """The result message's fields, apart from its lists."""
        self.published = published
        """When the worker sent it, in seconds since the epoch."""

    @classmethod
    def from_messages(cls, values: Sequence[bytes]) -> Self:
        return cls([Part(value) for value in values])

    @property
    def id(self) -> str | None:
        """The request's or the schedule's."""
        return self.head["id"]  # type: ignore[no-any-return]

    @property
    def key(self) -> str | None:
        return self.head["key"]  # type: ignore[no-any-return]

    @property
    def error(self) -> Fields | None:
        """The `code` and `message` of a query that failed."""
        return self.head.get("error")

    @property
    def notes(self) -> list[str]:
        return self.head.get("notes") or []

    @property
    def mined(self) -> Mined | None:
        """The panes and baskets that the query used."""
        mined = self.head.get("mined")
        return Mined(**mined) if mined else None

    @property
    def baskets(self) -> int:
        """How many were mined."""
        return self.mined.baskets if self.mined else 0

    @property
    def nbytes(self) -> int:
        return sum(len(part.value) for part in self.parts)

    @cached_property
    def message(self) -> Fields:
        """The whole result message, with its parts joined."""
        return orjson.loads(self.json())  # type: ignore[no-any-return]

    def json(self, **replaced: Any) -> bytes:
        """The one message that it would be with no limit on size, with these fields replaced."""
        if len(self.parts) == 1 and not replaced:
            return self.parts[0].value
        lists = {name: orjson.Fragment(self._joined(name)) for name in self.parts[0].lists}
        return orjson.dumps(self.head | {"part": 1, "parts": 1} | lists | replaced)

    def __len__(self) -> int:
        return int(self.head["total"])

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        found = self.message["patterns"][index]
        return list(map(self._row, found)) if isinstance(index, slice) else self._row(found)

    def __iter__(self) -> Iterator[Any]:
        for part in self.parts:
            yield from map(self._row, part.list("patterns"))

    def __repr__(self) -> str:
        found = self.error["code"] if self.error else f"{len(self):,} rows"
        return f"<PublishedResult {self.id!r}: {found} in {self.baskets:,} baskets>"

    def to_dict(self) -> dict[str, list[Any]]:
        """Each field of the rows, as a list."""
        rows = self.message["patterns"]
        required = (field.name for field in fields(self._row_type) if field.default is MISSING)
        names = rows[0] if rows else required
        return {name: [_frozen(row[name]) for row in rows] for name in names}

    def to_pandas(self) -> "pandas.DataFrame":
        return outputs.to_pandas(self.to_dict())

    def to_polars(self) -> "polars.DataFrame":
        return outputs.to_polars(self.to_dict())

    @cached_property
    def _row_type(self) -> type[Any]:
        return row_type((self.head["query"] or {}).get("kind", "frequent"))

    def _row(self, row: Fields) -> Any:
        return self._row_type(**{name: _frozen(value) for name, value in row.items()})

    def _joined(self, name: str) -> bytes:
        insides = (part.lists[name][1:-1] for part in self.parts)
        return b"[%b]" % b",".join(filter(None, insides))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
