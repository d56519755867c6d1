"""CSV as people save it."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np
import polars as pl

from consumer.files.source import Block, File
from consumer.files.tables.quoting import NEWLINE, Rows, are_unquoted, strict_rows
from consumer.files.tables.table import CELL, LINE, SAMPLE_ROWS, Header, Row, Table, trimmed

DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas"}
SAMPLE_CHARACTERS = 1024 * 1024
PADDING = b' \t\v\f"'
QUOTED = re.compile(r'"[^"]*"')
EXCEL_DELIMITER_LINE = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)


class CsvTable(Table):
    def __init__(self, file: File, blocks: Iterator[Block], delimiter: str | None) -> None:
        self.file = file
        start, lines, size = [], 0, 0
        while lines < SAMPLE_ROWS and size <= SAMPLE_CHARACTERS and (block := next(blocks, None)):
            start.append(block.text)
            size += len(block.text)
            lines += block.text.count("\n")
        # However a pipe cuts the text, the sample is the same.
        text = "".join(start)
        sampled = min(SAMPLE_ROWS, text.count("\n", 0, SAMPLE_CHARACTERS) + 1)
        *self._lines, self._rest = text.split("\n", sampled)
        self._later = blocks
        if self._lines and (stated := EXCEL_DELIMITER_LINE.fullmatch(self._lines[0])):
            delimiter, self._lines[0] = delimiter or stated[1], ""
        self._is_stated = delimiter is not None
        self._use(delimiter or self._commonest_delimiter())

    def sample(self) -> list[Row]:
        return self._sample

    def find_header(self, names: Sequence[str]) -> Header | None:
        others = () if self._is_stated else [*reversed(DELIMITERS), "|", self._delimiter]
        header = super().find_header(names)
        for delimiter in others:
            if header:
                break
            self._use(delimiter)
            header = super().find_header(names)
        return header

    def require_one_delimiter(self) -> None:
        if self._is_stated:
            return
        used: dict[str, None] = {}
        for line, marks in self._delimiters_by_line():
            used |= dict.fromkeys(sorted(marks))
            if len(used) > 1:
                kinds = " and ".join(DELIMITERS[mark] for mark in used)
                cause = f"the file has both {kinds}: say which separate items with --delimiter"
                raise self.file.fault(line, cause)
        for row in () if used else self._sample:
            if "," in (cell := row.filled[0]) or "|" in cell:
                raise self.file.fault(
                    row.line,
                    f"every row is a single cell, as {cell[:60]!r} is. If that is several items, "
                    "take off its quotes or give its --delimiter; if it is one, pass --delimiter ,",
                )

    def cells(self, after: int = 0) -> Iterator[pl.DataFrame]:
        return (self._tidied(cells_of(rows, self._byte), rows) for rows in self._rows(after))

    def _columns(self, header: Header, places: Sequence[int]) -> Iterator[pl.DataFrame]:
        for rows in self._rows(header.line):
            try:
                frame = _read(rows.data, self._byte, len(header.cells))
            except pl.exceptions.ComputeError:
                self._refuse_excess(rows, len(header.cells))
                frame = _read(rows.data, self._byte, len(header.cells), cut=True)
            chosen = frame.select(pl.Series(LINE, rows.lines), *map(str, places))
            yield self._tidied(chosen, rows)

    def _refuse_excess(self, rows: Rows, width: int) -> None:
        cells = cells_of(rows, self._byte).with_columns(size=pl.len().over(LINE))
        is_excess = pl.int_range(pl.len()).over(LINE) >= width
        for line, _, size in cells.filter(is_excess, pl.col(CELL).str.strip_chars() != "").rows():
            raise self.file.fault(
                line,
                f"{size} cells under a header of {width}: "
                f"put quotes around a cell that holds {self._delimiter!r}",
            )

    def _rows(self, after: int) -> Iterator[Rows]:
        if after:  # the row that starts there may take several lines
            after = next((row.line - 1 for row in self._sample if row.line > after), self._sampled)
        start = Block(after + 1, "\n".join([*self._lines[after:], self._rest]))
        blocks = (
            Block(first, text.replace(self._delimiter, self._byte))
            for first, text in chain([start], self._later)
            if text
        )
        return strict_rows(self.file, blocks, self._byte)

    def _tidied(self, frame: pl.DataFrame, rows: Rows) -> pl.DataFrame:
        if self._byte != self._delimiter:
            restored = pl.col(pl.String).str.replace_all(self._byte, self._delimiter, literal=True)
            frame = frame.with_columns(restored)
        marks = PADDING.replace(self._byte.encode(), b"")
        is_bare = rows.data.isascii() and not any(mark in rows.data for mark in marks)
        return frame if is_bare else trimmed(frame)

    def _use(self, delimiter: str) -> None:
        self._delimiter = delimiter
        self._byte = delimiter if delimiter.isascii() else "\0"  # Polars takes only one byte
        self.has_decimal_points = delimiter == ","
        lines = (line + "\n" for line in self._lines)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        self._sample: list[Row] = []
        self._sampled = 0
        with suppress(csv.Error):  # `strict_rows` reports it, with its line
            for cells in reader:
                if (row := Row(self._sampled + 1, [cell.strip() for cell in cells])).filled:
                    self._sample.append(row)
                self._sampled = reader.line_num

    def _commonest_delimiter(self) -> str:
        """Decimal commas put commas on every line of a semicolon file, but not the reverse."""
        lines = [marks for _, marks in self._delimiters_by_line() if marks]
        used = (mark for mark in DELIMITERS if 2 * sum(mark in m for m in lines) > len(lines))
        return next(used, ",")

    def _delimiters_by_line(self) -> Iterator[tuple[int, set[str]]]:
        """For each line of the sample, the delimiters outside its quotes."""
        text = "\n".join(self._lines)
        text = QUOTED.sub(lambda cell: "x" + "x\nx" * cell[0].count("\n"), text)
        for number, line in enumerate(text.split("\n"), 1):
            yield number, {mark for mark in DELIMITERS if mark in line.strip()}

    def _described(self, header: Row) -> str:
        return (
            f"line {header.line} is {self._lines[header.line - 1].strip()[:200]!r}. "
            f"Check the names, and {self.file.option('delimiter')}"
        )


def cells_of(rows: Rows, delimiter: str, quoted: bool = True) -> pl.DataFrame:
    """`LINE` and `CELL`. Rows may be of any lengths, so each cell is first put on its own line."""
    data = np.frombuffer(rows.data, np.uint8).copy()
    ends = np.flatnonzero((data == ord(delimiter)) | (data == NEWLINE))
    if quoted and b'"' in rows.data:
        ends = ends[are_unquoted(data, ends)]
    sizes = np.diff(np.flatnonzero(data[ends] == NEWLINE), prepend=-1)
    data[ends] = NEWLINE
    cells = _read(data.tobytes(), delimiter, 1, quoted=quoted)["0"]
    return pl.DataFrame({LINE: np.repeat(rows.lines, sizes), CELL: cells})


def _read(
    data: bytes, delimiter: str, width: int, cut: bool = False, quoted: bool = True
) -> pl.DataFrame:
    """Under a header of our own, a row for each row, blank ones too."""
    return pl.read_csv(
        delimiter.join(map(str, range(width))).encode() + b"\n" + data,
        separator=delimiter,
        quote_char='"' if quoted else None,
        infer_schema=False,
        truncate_ragged_lines=cut,
    )
