"""How the core remembers: a table of named rows, which the changelog keeps for it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import orjson

from miner import PaneTree

Name = tuple[Any, ...]
"""A row's kind, then whatever tells it from others of the kind: text, integers or None."""


class Row(NamedTuple):
    fields: bytes
    """JSON."""
    text: bytearray
    """Lines, such as packed baskets. An edit can add to them without repeating them."""
    trees: Sequence[PaneTree]


class Edit(NamedTuple):
    """A row's new content. Nothing in it changes afterwards, so it may cross threads."""

    name: Name
    fields: bytes | None
    """None deletes the row."""
    text: bytes = b""
    appends: bool = False
    """Whether the text follows the row's old text, or replaces it."""
    trees: Sequence[PaneTree] = ()


Rows = Mapping[Name, Row]


def put(name: Name, fields: object, trees: Sequence[PaneTree] = ()) -> Edit:
    return Edit(name, to_fields(fields), trees=trees)


def delete(name: Name) -> Edit:
    return Edit(name, None)


def to_fields(fields: object) -> bytes:
    # Copied, because orjson's output keeps a buffer of a kilobyte or more however short it is.
    return bytes(memoryview(orjson.dumps(fields, default=tuple)))


def to_lines(lines: Iterable[bytes]) -> bytes:
    return b"\n".join([*lines, b""])


def lines_of(row: Row | Edit) -> list[bytes]:
    return bytes(row.text).split(b"\n")[:-1]


def rows_of(rows: Rows, kind: str) -> Iterator[tuple[Name, Any, Row]]:
    """Each row of a kind: the rest of its name, its parsed fields, and the row."""
    for name, row in rows.items():
        if name[0] == kind:
            yield name[1:], orjson.loads(row.fields), row


def fields_of(rows: Rows, name: Name, missing: Any) -> Any:
    return orjson.loads(rows[name].fields) if name in rows else missing
