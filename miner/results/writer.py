"""Writes columns as JSON objects, without making a Python object for each row."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import orjson

from miner.jit.compiling import Array, inlined, kernel
from miner.jit.vectors import TEXT_LANES, copy_text
from miner.panes.baskets import TAB
from miner.results.columns import Column, Columns, ItemLists, Items

_COMMA, _OPEN, _CLOSE = b",[]"
_NUMBER_BYTES = 25  # the longest float, and a comma


class _Texts(NamedTuple):
    """Text n is `text[bounds[n] : bounds[n + 1]]`. The text goes on for TEXT_LANES more bytes."""

    text: Array
    bounds: Array


class _Field(NamedTuple):
    most_bytes: Array | int
    """For each row of the answer, or for all alike."""
    write: Callable[[slice, Array, Array], None]
    """Given rows of the answer, `cells` and `bounds`: writes their values from `bounds[0]` on."""


class RowWriter:
    """Writes a batch of rows one field at a time, and then weaves the fields into objects."""

    def __init__(self, columns: Columns) -> None:
        self._fields = [_field(column, columns.order) for column in columns.fields.values()]
        first, *others = (b',"%b":' % name.encode() for name in columns.fields)
        self._labels = _texts([b"{" + first[1:], *others, b"},"])
        self.most_bytes = np.full(len(columns.order), self._labels.bounds[-1])
        """For each row of the answer."""
        for field in self._fields:
            self.most_bytes += field.most_bytes

    def write(self, rows: slice) -> tuple[Array, Array]:
        """These rows of the answer, each followed by a comma, and where each ends."""
        size, count = int(self.most_bytes[rows].sum()) + TEXT_LANES, rows.stop - rows.start
        cells, out = np.empty((2, size), np.uint8)
        bounds, ends = np.zeros(len(self._fields) * count + 1, np.int64), np.empty(count, np.int64)
        for number, field in enumerate(self._fields):
            field.write(rows, cells, bounds[number * count :][: count + 1])
        _weave(_Texts(cells, bounds), self._labels, out, ends)
        return out, ends


def _field(column: Column, order: Array) -> _Field:
    if isinstance(column, ItemLists):
        names, lists = _quoted(column.names), column.lists
        sizes = lists.lengths.take(order).astype(np.int64) * (_widest(names) + 1) + 2
        return _Field(sizes, lambda rows, *out: _write_lists(*lists.take(order[rows]), names, *out))
    if isinstance(column, Items):
        names, places = _quoted(column.names), column.places.take(order).astype(np.int64)
        return _Field(_widest(names), lambda rows, *out: _write_texts(places[rows], names, *out))
    if isinstance(column, list):
        texts = _texts([orjson.dumps(column[row]) for row in order.tolist()])
        each = np.arange(len(order))
        return _Field(
            np.diff(texts.bounds), lambda rows, *out: _write_texts(each[rows], texts, *out)
        )

    def write_numbers(rows: slice, cells: Array, bounds: Array) -> None:
        listed = orjson.dumps(column.take(order[rows]), option=orjson.OPT_SERIALIZE_NUMPY)
        _write_numbers(np.frombuffer(listed, np.uint8), cells, bounds)

    return _Field(_NUMBER_BYTES, write_numbers)


def _quoted(names: bytes) -> _Texts:
    ends = (np.frombuffer(names, np.uint8) == TAB).nonzero()[0]
    text = np.frombuffer(b'"' + names.replace(b"\t", b'""') + bytes(TEXT_LANES), np.uint8)
    return _Texts(text, np.concatenate(([0], ends + np.arange(2, len(ends) + 2))))


def _texts(texts: Sequence[bytes]) -> _Texts:
    text = np.frombuffer(b"".join([*texts, bytes(TEXT_LANES)]), np.uint8)
    return _Texts(text, np.cumsum([0, *map(len, texts)]))


def _widest(texts: _Texts) -> int:
    return int((texts.bounds[1:] - texts.bounds[:-1]).max(initial=0))


@kernel
def _write_lists(
    items: Array, starts: Array, lengths: Array, names: _Texts, cells: Array, bounds: Array
) -> None:
    at = bounds[0]
    for row in range(len(starts)):
        cells[at] = _OPEN
        for item in items[starts[row] :][: lengths[row]]:
            at = _append(names, item, cells, at + 1)
            cells[at] = _COMMA
        at += lengths[row] == 0
        cells[at] = _CLOSE
        at = bounds[row + 1] = at + 1


@kernel
def _write_texts(places: Array, texts: _Texts, cells: Array, bounds: Array) -> None:
    for row in range(len(places)):
        bounds[row + 1] = _append(texts, places[row], cells, bounds[row])


@kernel
def _write_numbers(listed: Array, cells: Array, bounds: Array) -> None:
    """Copy the numbers of a JSON array, without its commas."""
    at, row = bounds[0], 1
    for byte in listed[1 : len(listed) - 1]:
        cells[at], bounds[row] = byte, at
        at, row = at + (byte != _COMMA), row + (byte == _COMMA)
    bounds[row] = at


@kernel
def _weave(cells: _Texts, labels: _Texts, out: Array, ends: Array) -> None:
    """`cells` has every row's first field, then every row's second, and so on."""
    at, fields = 0, len(labels.bounds) - 2
    for row in range(len(ends)):
        for field in range(fields):
            at = _append(cells, field * len(ends) + row, out, _append(labels, field, out, at))
        at = ends[row] = _append(labels, fields, out, at)


@inlined
def _append(texts: _Texts, number: int, out: Array, at: int) -> int:
    size = texts.bounds[number + 1] - texts.bounds[number]
    copy_text(texts.text, texts.bounds[number], size, out, at)
    return int(at + size)
