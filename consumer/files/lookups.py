"""Small tables that settings name, and that are read whole: weights and catalogs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from consumer.errors import BadSettings
from consumer.files.source import BadFile, File
from miner.frames.columns import BadRow

if TYPE_CHECKING:
    from consumer.files.tables.table import Header, Table

Rows = list[tuple[int, list[str]]]
"""Each row's line and its trimmed cells."""


@contextmanager
def open_lookup(
    path: Path, encoding: str, delimiter: str | None, options: str
) -> Iterator["Table"]:
    """A fault in such a file is a fault in the settings. `options` is as for `File`."""
    from consumer.files.tables import open_table  # loads Polars

    try:
        with File(path, encoding, options) as file:
            yield open_table(file, delimiter)
    except BadFile as error:
        raise BadSettings(str(error)) from None


def rows_of(table: "Table", header: "Header", places: Sequence[int]) -> Rows:
    """The cells at these places, of each row that has any. Their headers must differ."""
    from miner.frames.cells import as_text

    rows: Rows = []
    for frame in table.columns(header, places):
        try:
            texts = [as_text(frame[header.cells[place]]).fill_null("") for place in places]
        except BadRow as error:
            raise table.file.fault(0, error.cause) from None
        for line, *cells in zip(frame.to_series(), *texts, strict=True):
            if any(cells):
                rows.append((line, cells))
    return rows
