"""A result as JSON: in chunks that fit a message, and as what identifies each row."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from miner.errors import LimitExceeded
from miner.jit.compiling import Array
from miner.results.columns import Columns
from miner.results.writer import RowWriter

_BATCH_BYTES = 1 << 21


def most_bytes(columns: Columns) -> int:
    """A quick upper bound on the size of the JSON."""
    return int(RowWriter(columns).most_bytes.sum()) + 1


def json_chunks(columns: Columns, max_bytes: int) -> Iterator[bytes]:
    """JSON arrays of the rows, each as long as fits."""
    pending: list[bytes] = []
    room = max_bytes - 1  # a row's comma pays for one bracket
    for text, ends in rows_as_json(columns):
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
                advice = "examples" if "examples" in columns.fields else "max_length"
                raise LimitExceeded(f"one pattern is over {max_bytes:,} bytes: lower {advice}")
            yield _as_array(pending)
            pending, room = [], max_bytes - 1
    if pending:
        yield _as_array(pending)


def identities(columns: Columns, fields: Sequence[str]) -> list[bytes]:
    """Each row's JSON with only these fields. For one field, it is just that field's value."""
    before, after = (len(f'{{"{fields[0]}":'), len("},")) if len(fields) == 1 else (0, len(","))
    chosen = columns._replace(fields={field: columns.fields[field] for field in fields})
    return [
        text[start + before : end - after].tobytes()
        for text, ends in rows_as_json(chosen)
        for start, end in pairwise([0, *ends.tolist()])
    ]


def rows_as_json(columns: Columns) -> Iterator[tuple[Array, Array]]:
    """Batches of JSON objects, each followed by a comma, with where each ends."""
    writer = RowWriter(columns)
    bounds, first, used = writer.most_bytes.cumsum(), 0, 0
    while first < len(bounds):
        stop = max(first + 1, int(np.searchsorted(bounds, used + _BATCH_BYTES)))
        yield writer.write(slice(first, stop))
        first, used = stop, int(bounds[stop - 1])


def _as_array(rows: list[bytes]) -> bytes:
    return b"".join([b"[", *rows[:-1], memoryview(rows[-1])[:-1], b"]"])
