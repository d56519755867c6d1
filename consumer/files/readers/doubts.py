"""Signs, in a table's first rows, that reading it as asked would give a wrong answer in silence."""

import re
from collections import Counter
from itertools import zip_longest

from consumer.files.options import FileOptions
from consumer.files.source import File
from consumer.files.tables.table import Header, Row
from miner.frames.cells import FALSE, TRUE
from miner.frames.layouts import list_separator

MOST_TITLE_ROWS = 5
FLAGS = {*TRUE, *FALSE, "0", "1", "0.0", "1.0"} - {""}
NUMBERED = re.compile(r"\D*\d+\)?")  # item1, Item 2, V3
NUMBER = re.compile(r"[+-]?[\d.,]+")
CODE_FENCE = "``` is the edge of a Markdown code block, not an item: delete this line"
AS_IT_IS = "If each row is a basket of these very items, pass --layout items"


def refuse_other_layouts(file: File, rows: list[Row], options: FileOptions) -> None:
    """`rows` are to be read as a basket a row."""
    if not rows:
        return
    _refuse_fence(file, rows)
    if not options.layout:
        _refuse_flags(file, rows)
        _refuse_lists(file, rows)
    if options.header is None:
        _refuse_header(file, rows)
        _refuse_title(file, rows)
        _refuse_remarks(file, rows)
    if options.header and not options.layout:
        _refuse_attributes(file, rows[0], rows[1:])


def refuse_false_header(file: File, header: Header, rows: list[Row]) -> None:
    """Every column is to be read, so each needs a header, and that must be no row of data."""
    _refuse_fence(file, rows)
    below = [row for row in rows if row.line > header.line and row.cells != header.cells]
    columns = [set(cells) - {""} for cells in _columns(below)]
    named = list(zip(header.cells, columns, strict=False))
    if 2 * sum(name in cells for name, cells in named) > len(header.cells):
        cause = "this looks like a row of data: pass --no-header if it is, or --header if it is not"
        raise file.fault(header.line, cause)
    for place, (name, cells) in enumerate(named):
        if place and cells and not name:
            cause = f"column {place + 1} has no header: give it one, or delete the rows above it"
            raise file.fault(header.line, cause)
    if len(below) > MOST_TITLE_ROWS:
        words = [cells for cells in _columns(below) if cells[0]]
        if all(
            not NUMBER.fullmatch(first)
            and all(map(NUMBER.fullmatch, filter(None, rest)))
            and any(rest)
            for first, *rest in words
        ):
            cause = "this looks like a row of units: delete it, or pass --header to read it"
            raise file.fault(below[0].line, cause)


def _refuse_fence(file: File, rows: list[Row]) -> None:
    if rows[0].filled[0].startswith("```"):
        raise file.fault(rows[0].line, CODE_FENCE)


def _refuse_flags(file: File, rows: list[Row]) -> None:
    """Several columns of nothing but true and false, or 0 and 1."""
    columns = _columns(rows[1:])
    values = [{cell.lower() for cell in cells} - {""} for cells in columns]
    places = [place for place, found in enumerate(values) if found and found <= FLAGS]
    flags = [[row.cells[p].lower() for p in places if p < len(row.cells)] for row in rows]
    flags = [[cell for cell in cells if cell] for cells in flags]
    has_header = len(flags[0]) > 1 and FLAGS.isdisjoint(flags[0]) and len(rows) > 2
    if len(places) > 1 and (has_header or any(len(set(cells)) < len(cells) for cells in flags)):
        shown = " and ".join(map(repr, sorted(set().union(*(values[p] for p in places)))[:2]))
        raise file.fault(
            rows[0].line,
            f"{len(places)} columns hold only flags such as {shown}. Pass --layout one-hot if the "
            f"headers are the items, or --layout attributes for column=value. {AS_IT_IS}",
        )


def _refuse_lists(file: File, rows: list[Row]) -> None:
    if len(rows[0].cells) < 2 or any(len(row.cells) != len(rows[0].cells) for row in rows):
        return
    for name, cells in zip(rows[0].cells, _columns(rows[1:]), strict=False):
        if separator := list_separator(cells):
            raise file.fault(
                rows[0].line,
                f"the cells under {name[:40]!r} look like lists: pass "
                f"{file.option('item_column', name[:40] or '...')} "
                f"{file.option('item_separator', separator)}. {AS_IT_IS}",
            )


def _refuse_header(file: File, rows: list[Row]) -> None:
    """A header is the first row of full width, and none of its cells recurs, though others do."""
    uses = Counter(cell for row in rows for cell in set(row.filled))
    width = max(len(row.filled) for row in rows)
    for row in rows[:MOST_TITLE_ROWS]:
        if any(uses[cell] > 1 for cell in row.filled):
            return
        named = len(row.filled) + (not row.cells[0])  # pandas leaves its index unnamed
        if named >= width > 1 and max(uses.values()) > 1:
            raise file.fault(
                row.line,
                f"{', '.join(row.filled)[:80]!r} looks like a header. For an item a row, name the "
                "columns with --basket-column and --item-column; for a basket a row, pass "
                "--header to skip it or --no-header to mine it; for other tables, see --layout",
            )


def _refuse_title(file: File, rows: list[Row]) -> None:
    """A title is short, is set off by the only blank row, and none of its cells recurs."""
    gaps = [n for n in range(1, len(rows)) if rows[n].line > rows[n - 1].line + 1]
    if len(gaps) != 1 or gaps[0] > MOST_TITLE_ROWS or len(rows) < 3 * gaps[0] + 2:
        return
    if any(len(row.filled) > 2 for row in rows[: gaps[0]]):
        return
    above = {cell for row in rows[: gaps[0]] for cell in row.filled}
    below = Counter(cell for row in rows[gaps[0] :] for cell in set(row.filled))
    if above.isdisjoint(below) and max(below.values()) > 1 and "\n" not in "".join(above):
        raise file.fault(
            rows[0].line,
            f"{', '.join(rows[0].filled)[:80]!r} looks like a title: delete it, "
            "or pass --header to skip one row or --no-header to mine it",
        )


def _refuse_remarks(file: File, rows: list[Row]) -> None:
    """A comment line, or the only sentence in a file of numbers."""
    worded = [row for row in rows if not all(map(NUMBER.fullmatch, row.filled))]
    is_alone = len(worded) == 1 and len(rows) > 2 * MOST_TITLE_ROWS
    for row in worded:
        first, *others = row.filled
        if first.startswith("# ") or (is_alone and " " in first and not others):
            cause = f"{first[:80]!r} looks like a remark: delete it, or pass --no-header to mine it"
            raise file.fault(row.line, cause)


def _refuse_attributes(file: File, header: Row, rows: list[Row]) -> None:
    """Under real names, equal cells of two columns mean two things."""
    if not rows or all(map(NUMBERED.fullmatch, header.filled)):
        return
    filled = sum(len(row.filled) for row in rows)
    has_holes = any("" in row.cells[: len(row.filled)] for row in rows)
    if filled < len(rows) * len(header.filled) and not has_holes:
        return  # baskets of different lengths
    under: dict[str, str] = {}
    for name, cells in zip(header.cells, _columns(rows), strict=False):
        for cell in filter(None, cells):
            if under.setdefault(cell, name) != name:
                raise file.fault(
                    header.line,
                    f"{cell[:40]!r} is under both {under[cell][:40]!r} and {name[:40]!r}. Pass "
                    "--layout attributes to keep the columns apart, --layout one-hot if the cells "
                    f"are counts, or --basket-column and --item-column. {AS_IT_IS}",
                )


def _columns(rows: list[Row]) -> list[tuple[str, ...]]:
    return list(zip_longest(*(row.cells for row in rows), fillvalue=""))
