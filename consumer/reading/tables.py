"""CSV as people save it: rows of trimmed cells, and columns found by name."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from consumer.reading.text import BadFile, Chunk, TextFile

DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas"}
QUOTED = re.compile(r'"[^"]*"')
EXCEL_DELIMITER_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
SAMPLE_LINES = 2000
MOST_LINES_ABOVE_HEADER = 50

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
        lines = [(n, line) for n, line in enumerate(self.sample[:5], 1) if line.strip()]
        if not lines:
            raise BadFile(f"{self.file.name} is empty: it has no header")
        number, widest = max(lines, key=lambda line: sum(map(line[1].count, DELIMITERS)))
        raise BadFile(
            f"{self.file.name} has no header with the columns {', '.join(map(repr, names))}: "
            f"line {number} is {widest.strip()[:200]!r}. Check the names, "
            f"and {self.file.option('delimiter')}"
        )

    def rows(self, delimiter: str, after: int = 0) -> Iterator[Row]:
        """The rows below line `after`, blank ones too. Cells are not yet trimmed at their ends."""
        chunks = chain([self.sample[after:]], self._later)
        lines = chain.from_iterable(_tight_quotes(chunk, delimiter) for chunk in chunks)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        line = after + 1
        try:
            for cells in reader:
                yield line, cells
                line = after + reader.line_num + 1
        except csv.Error as error:
            cause = f"a quote is not closed, or is not doubled inside a quoted cell ({error})"
            raise self.file.fault(line, cause) from None

    def columns(self, header: Header) -> Iterator[Row]:
        """The named cells of each row below the header that isn't blank, trimmed."""
        width = max(place for place, cell in enumerate(header.cells) if cell) + 1
        names = [header.cells[place] for place in header.places]
        places = header.places
        for line, cells in self.rows(header.delimiter, header.line):
            if len(cells) != len(header.cells):
                if "".join(cells[len(header.cells) :]).strip():
                    raise self.file.fault(
                        line,
                        f"{len(cells)} cells under a header of {width}: "
                        f"put quotes around a cell that holds {header.delimiter!r}",
                    )
                cells += [""] * (width - len(cells))
            named = [cells[place].strip() for place in places]
            if named != names and any(named):  # joined exports repeat their header
                yield line, named

    def sample_rows(self, delimiter: str) -> list[Row]:
        """The sample's lines that aren't blank, each as its cells that aren't."""
        rows = (
            (number, [cell for cell in _cells(line, delimiter) if cell])
            for number, line in enumerate(self.sample, 1)
        )
        return [row for row in rows if row[1]]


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
