"""Cuts JSON text into its values: one a line, or the members of an array of any size."""

from collections.abc import Iterable, Iterator
from itertools import compress, count
from typing import NamedTuple

import numpy as np

from consumer.files import source
from consumer.files.source import Block, File

NEWLINE, QUOTE = b'\n"'
DEPTH_CHANGE = np.zeros(256, np.int8)
DEPTH_CHANGE[list(b"[{")], DEPTH_CHANGE[list(b"]}")] = 1, -1


class JsonValues(NamedTuple):
    lines: list[int]
    """On which each starts."""
    values: list[bytes]


def json_lines(blocks: Iterable[Block]) -> Iterator[JsonValues]:
    for first, text in blocks:
        values = list(map(bytes.strip, text.encode().splitlines()))
        yield JsonValues(list(compress(count(first), values)), list(filter(None, values)))


def json_documents(file: File, pieces: Iterable[Block], in_array: bool) -> Iterator[JsonValues]:
    """The outermost lists and objects or, with `in_array`, those just inside them.

    Only brackets and quotes are looked at here. Each value is parsed by the decoder.
    """
    level = int(in_array)
    between = np.zeros(256, np.bool_)
    between[list(b" \t\n" + b"[]," * in_array + "\ufeff".encode())] = True
    data, line, depth = b"", 1, 0  # what follows the last whole value, and where that is
    for _, text in pieces:
        data += text.encode()
        codes = np.frombuffer(data.replace(b"\\\\", b"..").replace(b'\\"', b".."), np.uint8)
        is_unquoted = np.cumsum(codes == QUOTE, dtype=np.uint8) % 2 == 0
        changes = DEPTH_CHANGE[codes] * is_unquoted
        depths = depth + np.cumsum(changes, dtype=np.int32)
        closes = (changes < 0) & (depths == level)
        newlines = np.flatnonzero(codes == NEWLINE)
        if (strays := (depths < 0) | ((depths <= level) & ~closes & ~between[codes])).any():
            at = int(strays.argmax())
            found = data[at : at + 20].decode(errors="ignore")
            raise file.fault(
                line + int(newlines.searchsorted(at)),
                f"expected a list or an object, not {found!r}. "
                "If each line is a record, pass --format jsonl",
            )
        ends = np.flatnonzero(closes) + 1
        starts = np.flatnonzero((changes > 0) & (depths == level + 1))[: len(ends)]
        if len(ends):
            values = list(map(data.__getitem__, map(slice, starts.tolist(), ends.tolist())))
            yield JsonValues((line + newlines.searchsorted(starts)).tolist(), values)
            data, line, depth = data[ends[-1] :], line + int(newlines.searchsorted(ends[-1])), level
        if len(data) > source.LONGEST_LINE:
            raise file.fault(line, f"a value of over {source.LONGEST_LINE:,} bytes")
    if depth + DEPTH_CHANGE[np.frombuffer(data, np.uint8)].sum() or b'"' in data:
        raise file.fault(line, "the JSON that follows is not closed: the file may be cut short")
