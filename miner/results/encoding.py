"""Writes a table as JSON, without making a Python object for each pattern."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import orjson

from miner.errors import LimitExceeded
from miner.jit.compiling import Array, inlined, kernel
from miner.jit.vectors import TEXT_LANES, copy_text
from miner.panes.baskets import TAB
from miner.results.table import Table

_COMMA = ord(",")
_BATCH_BYTES = 1 << 21
_FIELD_BYTES = 48  # the most that a label and a number take together
_NO_CONSEQUENTS = np.zeros(0, np.uint32)


class _Texts(NamedTuple):
    """Text n is `text[bounds[n] : bounds[n + 1]]`."""

    text: Array
    bounds: Array


def most_bytes(table: Table) -> int:
    """A quick upper bound on the size of the table's JSON."""
    name_bytes = int(np.diff(_quoted_names(table).bounds).max(initial=0)) + 1
    items = int(table.patterns.lengths.take(table.order).sum()) + len(table.order)
    return items * name_bytes + len(table.order) * _FIELD_BYTES * (len(table.columns) + 1)


def json_chunks(table: Table, max_bytes: int) -> Iterator[bytes]:
    """JSON arrays of the table's rows, each as long as fits."""
    pending: list[bytes] = []
    room = max_bytes - 1  # a row's comma pays for one bracket
    for text, ends in rows_as_json(table, table.columns):
        start = 0
        while True:
            fitting = int(np.searchsorted(ends, start + room, side="right"))
            end = int(ends[fitting - 1]) if fitting else 0
            if end > start:
                pending.append(text[start:end].tobytes())
                room, start = room - (end - start), end
            if fitting == len(ends):
                break
            if not pending:
                raise LimitExceeded(f"one pattern is over {max_bytes:,} bytes: lower max_length")
            yield _as_array(pending)
            pending, room = [], max_bytes - 1
    if pending:
        yield _as_array(pending)


def identities(table: Table) -> list[bytes]:
    """Each row's JSON without its numbers; for a pattern, just the array of its items."""
    before, after = (len(b'{"items":'), len(b"},")) if table.consequents is None else (0, len(b","))
    return [
        text[start + before : end - after].tobytes()
        for text, ends in rows_as_json(table, {})
        for start, end in pairwise([0, *ends.tolist()])
    ]


def rows_as_json(table: Table, columns: dict[str, Array]) -> Iterator[tuple[Array, Array]]:
    """Batches of JSON objects, each followed by a comma, with where each ends."""
    if not len(table.order):
        return
    names = _quoted_names(table)
    if table.consequents is None:
        opening = [b'{"items":[', b"]"]
    else:
        opening = [b'{"antecedent":[', b'],"consequent":']
    labels = _texts([*opening, *(b',"%b":' % name.encode() for name in columns), b"},"])
    name_bytes = int(np.diff(names.bounds).max()) + 1
    sizes = (table.patterns.lengths.take(table.order).astype(np.int64) + 1) * name_bytes
    bounds = np.cumsum(sizes + _FIELD_BYTES * (len(columns) + 1))
    first, used = 0, 0
    while first < len(bounds):
        stop = max(first + 1, int(np.searchsorted(bounds, used + _BATCH_BYTES)))
        rows, size = table.order[first:stop], int(bounds[stop - 1]) - used
        numbers = _texts([_as_list(column.take(rows)) for column in columns.values()])
        consequents = _NO_CONSEQUENTS if table.consequents is None else table.consequents.take(rows)
        text, ends = np.empty(size + TEXT_LANES, np.uint8), np.empty(len(rows), np.int64)
        _write(*table.patterns.take(rows), consequents, names, labels, numbers, text, ends)
        yield text, ends
        first, used = stop, used + size


def _quoted_names(table: Table) -> _Texts:
    packed = table.packed_names()
    ends = (np.frombuffer(packed, np.uint8) == TAB).nonzero()[0]
    text = np.frombuffer(b'"' + packed.replace(b"\t", b'""') + bytes(TEXT_LANES), np.uint8)
    return _Texts(text, np.concatenate(([0], ends + np.arange(2, len(ends) + 2))))


def _as_array(rows: list[bytes]) -> bytes:
    return b"".join([b"[", *rows[:-1], memoryview(rows[-1])[:-1], b"]"])


def _as_list(numbers: Array) -> bytes:
    """Each number, followed by a comma."""
    return orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b","


def _texts(texts: Sequence[bytes]) -> _Texts:
    text = np.frombuffer(b"".join([*texts, bytes(TEXT_LANES)]), np.uint8)
    return _Texts(text, np.cumsum([0, *map(len, texts)]))


@kernel
def _write(
    items: Array,
    starts: Array,
    lengths: Array,
    consequents: Array,
    names: _Texts,
    labels: _Texts,
    numbers: _Texts,
    out: Array,
    ends: Array,
) -> None:
    """`numbers` has a text for each column, and its bounds move on as that is read."""
    at, columns = 0, len(numbers.bounds) - 1
    for row in range(len(ends)):
        at = _append(labels, 0, out, at)
        for item in items[starts[row] :][: lengths[row]]:
            at = _append(names, item, out, at) + 1
            out[at - 1] = _COMMA
        at = _append(labels, 1, out, at - 1)
        if len(consequents):
            at = _append(names, consequents[row], out, at)
        for column in range(columns):
            at = _append(labels, 2 + column, out, at)
            source = numbers.bounds[column]
            while numbers.text[source] != _COMMA:
                out[at] = numbers.text[source]
                at, source = at + 1, source + 1
            numbers.bounds[column] = source + 1
        at = ends[row] = _append(labels, 2 + columns, out, at)


@inlined
def _append(texts: _Texts, number: int, out: Array, at: int) -> int:
    size = texts.bounds[number + 1] - texts.bounds[number]
    copy_text(texts.text, texts.bounds[number], size, out, at)
    return int(at + size)
