"""CSV, Excel and Parquet behind one interface, `table.Table`. Importing it loads Polars."""

import signal
from collections.abc import Iterator

from consumer.files.source import Block, File
from consumer.files.tables.delimited import CsvTable
from consumer.files.tables.excel import ExcelTable
from consumer.files.tables.parquet import ParquetTable
from consumer.files.tables.table import Table

# Importing Polars makes system calls resume after Ctrl-C, so a wait for a pipe would never end.
signal.siginterrupt(signal.SIGINT, True)


def open_table(
    file: File,
    delimiter: str | None = None,
    sheet: str | None = None,
    pieces: Iterator[Block] | None = None,
) -> Table:
    """`pieces` is the file's text, if the caller has begun to read it."""
    if file.binary == "parquet":
        return ParquetTable(file)
    if file.binary == "excel":
        return ExcelTable(file, sheet)
    delimiter = delimiter or ("\t" if file.suffix == ".tsv" else None)
    return CsvTable(file, file.lines(pieces or file.pieces()), delimiter)
