"""The file formats whose items are cells: .dat, CSV with a basket a row, CSV with an item a row."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, count, pairwise, starmap
from operator import ne

from consumer.reading.tables import DELIMITERS, Table
from consumer.reading.text import BadFile, Chunk, TextFile
from consumer.reading.times import TimeReader

MOST_TITLE_ROWS = 5
SPMF_COMMENT = ("@", "#", "%")
SPMF_ITEM_NAME = re.compile(r"@ITEM=([^=]+)=(.*\S)\s*")
SPMF_OTHER_KIND = re.compile(r"\s-1\s+-2\s*$|^[\d ]+:[\d.]+:[\d. ]+$")


@dataclass
class Rows:
    """A batch of item lists, each with the line on which it starts."""

    lines: Sequence[int]
    items: list[list[str]]
    basket_ids: list[str] | None = None
    times: list[int] | None = None
    keys: list[str] | None = None


@dataclass(frozen=True)
class Columns:
    """The headers of a file with an item a row."""

    basket: str
    items: Sequence[str]
    time: Sequence[str] = field(default_factory=tuple)
    key: str | None = None


def dat_rows(
    file: TextFile, chunks: Iterable[Chunk], skipped: Counter[str], stated: bool
) -> Iterator[Rows]:
    """FIMI and SPMF: a basket a line, with spaces between items. SPMF's names replace numbers.

    Unless the format was `stated`, a comma or a semicolon is a sign that it is the wrong one.
    """
    names: dict[str, str] = {}
    for first, lines in chunks:
        text = "".join(lines)
        if any(mark in text for mark in SPMF_COMMENT):
            for place, line in enumerate(lines):
                if line.lstrip().startswith(SPMF_COMMENT):
                    if named := SPMF_ITEM_NAME.fullmatch(line.lstrip()):
                        names[named[1]] = named[2].strip()
                    skipped["comment"] += 1
                    lines[place] = ""
        if not stated and ("," in text or ";" in text):
            _refuse_lines(file, first, lines, re.compile("[,;]"), _CSV_OR_DAT)
        if "-2" in text or ":" in text:
            _refuse_lines(file, first, lines, SPMF_OTHER_KIND, _NOT_TRANSACTIONS)
        numbers = [number for number, line in enumerate(lines, first) if line.strip()]
        items = [words for line in lines if (words := line.split())]
        if names:
            items = [[names.get(word, word) for word in words] for words in items]
        yield Rows(numbers, items)


_CSV_OR_DAT = (
    "it has a comma or a semicolon. Pass --format csv if those separate the items, "
    "or --format dat if spaces do"
)
_NOT_TRANSACTIONS = "this is one of SPMF's sequence or utility formats, not a list of items"


def _refuse_lines(
    file: TextFile, first: int, lines: list[str], sign: re.Pattern[str], cause: str
) -> None:
    for number, line in enumerate(lines, first):
        if sign.search(line):
            raise file.fault(number, cause)


def basket_rows(table: Table, header: bool | None) -> Iterator[Rows]:
    """CSV with a basket a row, ragged or padded."""
    delimiter = table.delimiter or _only_delimiter(table)
    sample = table.sample_rows(delimiter)
    if header is None:
        _refuse_header(table, sample)
    for lines, rows in table.rows(delimiter, after=sample[0][0] if header and sample else 0):
        items = [list(map(str.strip, cells)) for cells in rows]
        filled = list(map(any, items))
        yield Rows(list(compress(lines, filled)), list(compress(items, filled)))


def _only_delimiter(table: Table) -> str:
    used: dict[str, int] = {}
    for line, marks in table.delimiters_by_line():
        for mark in sorted(marks):
            used.setdefault(mark, line)
        if len(used) > 1:
            kinds = " and ".join(DELIMITERS[mark] for mark in used)
            raise table.file.fault(
                line, f"the file has both {kinds}: say which separate items with --delimiter"
            )
    if used:
        return next(iter(used))
    for line, cells in table.sample_rows(","):
        if "," in cells[0] or "|" in cells[0]:
            raise table.file.fault(
                line,
                f"every row is a single cell, as {cells[0][:60]!r} is. If that is several items, "
                "take off its quotes or give its --delimiter; if it is one, pass --delimiter ,",
            )
    return ","


def _refuse_header(table: Table, sample: list[tuple[int, list[str]]]) -> None:
    """Mining a header, or a table with an item a row, would give a wrong answer in silence.

    A header is the first row of full width, and none of its cells recurs, though other cells do.
    """
    uses = Counter(cell for _, cells in sample for cell in set(cells))
    width = max((len(cells) for _, cells in sample), default=0)
    for line, cells in sample[:MOST_TITLE_ROWS]:
        if any(uses[cell] > 1 for cell in cells):
            return
        if len(cells) == width > 1 and max(uses.values()) > 1:
            raise table.file.fault(
                line,
                f"{', '.join(cells)[:80]!r} looks like a header. For an item a row, name the "
                "columns with --basket-column and --item-column; for a basket a row, pass "
                "--header to skip it or --no-header to mine it",
            )


def item_rows(table: Table, columns: Columns, times: TimeReader) -> Iterator[Rows]:
    """CSV with an item a row. Neighbours that agree on basket, time and key become one list."""
    names = [*columns.items, columns.basket, *columns.time, *filter(None, [columns.key])]
    has_ids = has_items = False
    for lines, cells in table.columns(table.require_header(names)):
        lines, items, labels = _runs(lines, cells, len(columns.items))
        has_ids, has_items = has_ids or any(cells[len(columns.items)]), has_items or bool(items)
        if "" in labels[0]:
            cause = f"the row has an item, but nothing under {columns.basket!r}"
            raise table.file.fault(lines[labels[0].index("")], cause)
        rows = Rows(lines, items, basket_ids=labels[0], keys=labels[-1] if columns.key else None)
        if columns.time:
            rows.times = _times(table.file, lines, labels[1 : 1 + len(columns.time)], times)
        yield rows
    if has_ids and not has_items:
        raise BadFile(f"{table.file.name} has nothing under {columns.items[0]!r}")


def _runs(
    lines: Sequence[int], columns: list[list[str]], of_items: int
) -> tuple[list[int], list[list[str]], list[list[str]]]:
    """For each run of rows with the same labels: its line and items, and the labels by column."""
    if "" in columns[0]:  # a total, a footnote or a blank row has nothing to count
        filled = list(map(any, zip(*columns[:of_items], strict=True)))
        lines = list(compress(lines, filled))
        columns = [list(compress(column, filled)) for column in columns]
    labels = columns[of_items:]
    marks = labels[0] if len(labels) == 1 else list(zip(*labels, strict=True))
    starts = list(compress(count(), map(ne, marks, [None, *marks])))
    spans = list(starmap(slice, pairwise([*starts, len(lines)])))
    items = [columns[0][span] for span in spans]
    for column in columns[1:of_items]:
        items = [some + column[span] for some, span in zip(items, spans, strict=True)]
    firsts = [[column[start] for start in starts] for column in labels]
    return [lines[start] for start in starts], items, firsts


def _times(
    file: TextFile, lines: Sequence[int], columns: list[list[str]], reader: TimeReader
) -> list[int]:
    times = []
    for line, *cells in zip(lines, *columns, strict=True):
        try:
            times.append(reader.read(" ".join(cells)))
        except ValueError as error:
            raise file.fault(line, str(error)) from None
    return times
