"""A file's baskets on their way to `mine` or `feed`, and the joining of those that share an id."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import repeat

from consumer.errors import Failure
from consumer.reading.decoder import Decoded

BATCH_BASKETS = 500

JOINED = """
    SELECT min(line), CAST(group_concat(basket, '') AS BLOB), max(time), id, key FROM parts
    GROUP BY key, id ORDER BY max(time), min(line)
"""


@dataclass
class Batch:
    """Each list has an entry for each record."""

    lines: Sequence[int]
    decoded: Decoded
    keys: list[str] | None = None
    values: list[bytes] | None = None
    """The lines themselves, where they are records as `[input]` describes them."""


def joined_by_id(batches: Iterable[Batch]) -> Iterator[Batch]:
    """One basket for each id, at its last item's time, in the order of times and then of lines.

    An export may scatter a basket's rows anywhere, so they are sorted on disk, in bounded memory.
    """
    has_times = has_keys = False
    try:
        with closing(sqlite3.connect("")) as database:  # a temporary file
            database.execute("CREATE TABLE parts (line, basket, time, id, key)")
            for batch in batches:
                decoded = batch.decoded
                has_times, has_keys = decoded.times is not None, batch.keys is not None
                times, keys = decoded.times or repeat(0), batch.keys or repeat("")
                ids = decoded.basket_ids or ()
                parts = zip(batch.lines, decoded.baskets, times, ids, keys, strict=False)
                database.executemany(
                    "INSERT INTO parts VALUES (?, ?, ?, ?, ?)", (part for part in parts if part[1])
                )
            joined = database.execute(JOINED)
            while rows := joined.fetchmany(BATCH_BASKETS):
                lines, baskets, times, ids, keys = map(list, zip(*rows, strict=True))
                decoded = Decoded(baskets, times=times if has_times else None, basket_ids=ids)
                yield Batch(lines, decoded, keys if has_keys else None)
    except sqlite3.OperationalError as error:
        raise Failure(f"can't sort the rows in the temporary folder: {error}") from None
