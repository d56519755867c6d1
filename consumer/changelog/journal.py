"""A journal entry: one commit's edits, as a line of JSON that indexes the bytes after it."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from typing import Any, NamedTuple

import orjson

from consumer.changelog.rows import Name


class StoredEdit(NamedTuple):
    """A row as the journal has it: JSON fields, text, and the numbers of its trees."""

    name: Name
    fields: Any
    text: bytes | bytearray = b""
    appends: bool = False
    trees: Sequence[int] = ()


def encode(edits: Iterable[StoredEdit], deleted: Iterable[Name]) -> bytes:
    index: list[object] = [(name,) for name in deleted]
    contents: list[bytes | bytearray] = []
    for name, fields, text, appends, trees in edits:
        # Copied, because orjson's output keeps a buffer of a kilobyte or more however short it is.
        fields = bytes(memoryview(orjson.dumps(fields)))
        index.append((name, len(fields), len(text), appends, trees))
        contents += (fields, text)
    return b"".join([orjson.dumps(index), b"\n", *contents])


def replay(entries: Iterable[bytes]) -> Iterator[StoredEdit]:
    """The rows that these entries leave, each whole."""
    rows: dict[Name, StoredEdit] = {}
    for entry in entries:
        stream = BytesIO(entry)
        for listed, *content in orjson.loads(stream.readline()):
            name = tuple(listed)
            if not content:
                rows.pop(name, None)
                continue
            field_bytes, text_bytes, appends, trees = content
            fields = orjson.loads(stream.read(field_bytes))
            text: bytes | bytearray = stream.read(text_bytes)
            if appends and name in rows:
                whole = rows[name].text
                whole = whole if isinstance(whole, bytearray) else bytearray(whole)
                whole += text
                text = whole
            rows[name] = StoredEdit(name, fields, text, trees=trees)
    for name in list(rows):
        yield rows.pop(name)
