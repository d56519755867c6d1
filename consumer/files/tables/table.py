"""What every table gives: its first rows, its header, and its cells by column or by row."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from consumer.files.source import BadFile, File

LINE, CELL = "\0line", "cell"  # no header holds a NUL
SAMPLE_ROWS = 2000
MOST_ROWS_ABOVE_HEADER = 50


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Trimmed."""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class Header(NamedTuple):
    line: int
    cells: list[str]
    places: list[int]
    """Of the columns that were asked for, in the order of asking."""

    def place_of(self, name: str) -> int | None:
        names = list(map(folded, self.cells))
        return names.index(folded(name)) if folded(name) in names else None


class Table(ABC):
    """`columns` or `cells` can be read once. Until then, finding the header may settle its form."""

    file: File
    has_decimal_points = True
    """Whether a number such as 1.250 is certain to have a decimal point."""

    @abstractmethod
    def sample(self) -> list[Row]:
        """The first rows that aren't blank."""

    @abstractmethod
    def cells(self, after: int = 0) -> Iterator[pl.DataFrame]:
        """`LINE` and `CELL`, `trimmed`, for each cell below the row that starts on line `after`."""

    @abstractmethod
    def _columns(self, header: Header, places: Sequence[int]) -> Iterator[pl.DataFrame]:
        """`LINE`, and the columns at these places, `trimmed`, each under its place's number."""

    def columns(self, header: Header, places: Sequence[int]) -> Iterator[pl.DataFrame]:
        """`LINE` and these columns under their headers, `trimmed`.

        Where exports were joined end to end, their headers are left out.
        """
        names = {str(place): header.cells[place] for place in places}
        first = next(iter(names))
        for frame in self._columns(header, list(map(int, names))):
            if not self.file.binary and (frame[first] == names[first]).any():
                frame = frame.remove(pl.col(p).eq_missing(name) for p, name in names.items())
            yield frame.rename(names)

    def find_header(self, names: Sequence[str]) -> Header | None:
        """The first row that has all these columns, whatever their case."""
        wanted = list(map(folded, names))
        for line, cells in self.sample()[:MOST_ROWS_ABOVE_HEADER]:
            found = list(map(folded, cells))
            if set(wanted) <= set(found):
                if twice := [name for name in wanted if found.count(name) > 1]:
                    raise self.file.fault(line, f"two columns are called {twice[0]!r}")
                return Header(line, cells, [found.index(name) for name in wanted])
        return None

    def require_header(self, names: Sequence[str]) -> Header:
        """With no names, the header is the first row that is too wide to be a title."""
        if names and (header := self.find_header(names)):
            return header
        if not (rows := self.sample()):
            raise BadFile(f"{self.file.name} is empty: it has no header")
        width = max(len(row.filled) for row in rows[:MOST_ROWS_ABOVE_HEADER])
        likely = next(row for row in rows if 2 * len(row.filled) > width or _lacks_only_index(row))
        if not names:
            return Header(*likely, [])
        raise BadFile(
            f"{self.file.name} has no header with the columns {', '.join(map(repr, names))}: "
            f"{self._described(likely)}"
        )

    def require_one_delimiter(self) -> None:  # noqa: B027 - only CSV has a choice
        """Raises BadFile if, with no header to go by, the cells could be cut in several ways."""

    def _described(self, header: Row) -> str:
        return f"it has {', '.join(header.filled)[:400]!r}"


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    """With no space around any text, and null for a blank one."""
    texts = pl.col(pl.String)
    return frame.with_columns(texts.str.strip_chars()).with_columns(
        pl.when(texts != "").then(texts)
    )


def folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _lacks_only_index(row: Row) -> bool:
    return len(row.cells) > 1 and not row.cells[0] and all(row.cells[1:])
