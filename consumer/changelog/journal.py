"""A journal entry: one commit's edits, as a JSON index and then plain lines."""

from collections.abc import Iterable, Iterator, Sequence

import orjson

from consumer.windows.rows import Edit

Numbered = tuple[Edit, Sequence[int]]
"""An edit, and the numbers that its trees are stored under."""


def encode(edits: Iterable[Numbered]) -> bytes:
    index: list[object] = []
    text = [b""]
    for (name, fields, lines, kept, _), trees in edits:
        if fields is None:
            index.append((name,))
        else:
            index.append((name, kept, len(lines), trees))
            text.append(fields)
            text += lines
    text[0] = orjson.dumps(index)
    return b"\n".join(text)


def decode(entry: bytes) -> Iterator[Numbered]:
    text = entry.split(b"\n")
    start = 1
    for name, *content in orjson.loads(text[0]):
        if not content:
            yield Edit(tuple(name), None), ()
            continue
        kept, count, trees = content
        yield Edit(tuple(name), text[start], text[start + 1 : start + 1 + count], kept), trees
        start += 1 + count
