"""CSV as people save it: rows of trimmed cells, and columns found by name."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice
from typing import NamedTuple

from consumer.reading.text import BadFile, Chunk, TextFile

DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas"}
QUOTED = re.compile(r'"[^"]*"')
EXCEL_DELIMITER_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
BLOCK_ROWS = 1000
SAMPLE_LINES = 2000
MOST_LINES_ABOVE_HEADER = 50

Block = tuple[Sequence[int], list[list[str]]]  # the numbers of lines, and their rows or columns
Row = tuple[int, list[str]]  # the number of its line, and its cells


class Header(NamedTuple):
    delimiter: str
    line: int
    cells: list[str]
    places: list[int]
    """Of the columns that were asked for, in the order of asking."""


class Table:
    """`sample` is the start of the file, to settle its form from. `rows` can be read once."""

    def __init__(self, file: TextFile, chunks: Iterator[Chunk], delimiter: str | None) -> None:
        self.file = file
        self.sample: list[str] = []
        while len(self.sample) < SAMPLE_LINES and (chunk := next(chunks, None)):
            self.sample += chunk.lines
        # However a pipe cuts the text, the sample is the same.
        self._later = chain([self.sample[SAMPLE_LINES:]], (chunk.lines for chunk in chunks))
        del self.sample[SAMPLE_LINES:]
        self.delimiter = delimiter
        if self.sample and (stated := EXCEL_DELIMITER_LINE.fullmatch(self.sample[0])):
            self.delimiter = delimiter or stated[1]
            self.sample[0] = "\n"

    def delimiters_by_line(self) -> Iterator[tuple[int, set[str]]]:
        """For each line of the sample that isn't blank, the delimiters outside its quotes."""
        text = QUOTED.sub(lambda cell: "x" + "x\nx" * cell[0].count("\n"), "".join(self.sample))
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                yield number, {mark for mark in DELIMITERS if mark in line.strip()}

    def find_header(self, names: Sequence[str]) -> Header | None:
        """The first line that has all these columns, whatever their case and the delimiter."""
        wanted = [_folded(name) for name in names]
        for number, line in enumerate(self.sample[:MOST_LINES_ABOVE_HEADER], 1):
            for delimiter in [self.delimiter] if self.delimiter else reversed(DELIMITERS):
                cells = _cells(line, delimiter)
                folded = [_folded(cell) for cell in cells]
                if not set(wanted) <= set(folded):
                    continue
                if twice := [name for name in wanted if folded.count(name) > 1]:
                    raise self.file.fault(number, f"two columns are called {twice[0]!r}")
                return Header(delimiter, number, cells, [folded.index(name) for name in wanted])
        return None

    def require_header(self, names: Sequence[str]) -> Header:
        if header := self.find_header(names):
            return header
        lines = [(n, line.strip()) for n, line in enumerate(self.sample, 1) if line.strip()][:5]
        if not lines:
            raise BadFile(f"{self.file.name} is empty: it has no header")
        widths = [sum(map(line.count, DELIMITERS)) for _, line in lines]
        number, likely = lines[[2 * width >= max(widths) for width in widths].index(True)]
        raise BadFile(
            f"{self.file.name} has no header with the columns {', '.join(map(repr, names))}: "
            f"line {number} is {likely[:200]!r}. Check the names, "
            f"and {self.file.option('delimiter')}"
        )

    def rows(self, delimiter: str, after: int = 0) -> Iterator[Block]:
        """The rows below line `after`, blank ones too. Cells are not yet trimmed at their ends."""
        chunks = chain([self.sample[after:]], self._later)
        lines = chain.from_iterable(_tight_quotes(chunk, delimiter) for chunk in chunks)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        while True:
            first = after + reader.line_num + 1
            rows: list[list[str]] = []
            try:
                rows.extend(islice(reader, BLOCK_ROWS))  # keeps what it got before an error
            except csv.Error as error:
                cause = f"a quote is not closed, or is not doubled inside a quoted cell ({error})"
                raise self.file.fault(_starts(first, rows)[-1], cause) from None
            if not rows:
                return
            numbers = range(first, after + reader.line_num + 1)
            yield numbers if len(numbers) == len(rows) else _starts(first, rows)[:-1], rows

    def columns(self, header: Header) -> Iterator[Block]:
        """The named columns, trimmed, below the header. Joined exports' headers come out blank."""
        names = [header.cells[place] for place in header.places]
        for lines, rows in self.rows(header.delimiter, header.line):
            if set(map(len, rows)) != {len(header.cells)}:
                self._pad(lines, rows, header)
            columns = [[cells[place].strip() for cells in rows] for place in header.places]
            if names[0] in columns[0]:
                for place, cells in enumerate(zip(*columns, strict=True)):
                    for column in columns if list(cells) == names else ():
                        column[place] = ""
            yield lines, columns

    def _pad(self, lines: Sequence[int], rows: list[list[str]], header: Header) -> None:
        width = len(header.cells)
        for line, cells in zip(lines, rows, strict=True):
            if "".join(cells[width:]).strip():
                raise self.file.fault(
                    line,
                    f"{len(cells)} cells under a header of {width}: "
                    f"put quotes around a cell that holds {header.delimiter!r}",
                )
            cells += [""] * (width - len(cells))

    def sample_rows(self, delimiter: str) -> list[Row]:
        """The sample's lines that aren't blank, each as its cells that aren't."""
        rows = (
            (number, [cell for cell in _cells(line, delimiter) if cell])
            for number, line in enumerate(self.sample, 1)
        )
        return [row for row in rows if row[1]]


def _starts(first: int, rows: list[list[str]]) -> list[int]:
    """The line on which each row starts, and the next would. A quoted cell may span several."""
    return list(accumulate((1 + "".join(cells).count("\n") for cells in rows), initial=first))


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []  # `rows` reports it, with its line
    return [cell.strip() for cell in cells]


def _tight_quotes(lines: list[str], delimiter: str) -> Iterable[str]:
    """Without spaces after a cell's closing quote, which a strict reader refuses."""
    if '" ' not in "".join(lines):
        return lines
    mark = re.escape(delimiter)
    loose = re.compile(rf'(?:^|(?<={mark})) *+("(?:[^"]|"")*+") *+(?={mark}|$)')
    return (loose.sub(r"\1", line) if '" ' in line else line for line in lines)
