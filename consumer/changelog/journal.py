"""A journal entry: one commit's edits, as a line of JSON that indexes the bytes after it."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO

import orjson

from consumer.windows.rows import Edit

Numbered = tuple[Edit, Sequence[int]]
"""An edit, and the numbers that its trees are stored under."""


def encode(edits: Iterable[Numbered]) -> bytes:
    index: list[object] = []
    contents: list[bytes] = []
    for (name, fields, text, appends, _), trees in edits:
        if fields is None:
            index.append((name,))
        else:
            index.append((name, len(fields), len(text), appends, trees))
            contents += (fields, text)
    return b"".join([orjson.dumps(index), b"\n", *contents])


def decode(entry: bytes) -> Iterator[Numbered]:
    stream = BytesIO(entry)
    for name, *content in orjson.loads(stream.readline()):
        if content:
            field_bytes, text_bytes, appends, trees = content
            fields, text = stream.read(field_bytes), stream.read(text_bytes)
            yield Edit(tuple(name), fields, text, appends), trees
        else:
            yield Edit(tuple(name), None), ()
