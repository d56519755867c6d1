"""A sheet of a workbook, with each cell as text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from consumer.errors import BadSettings
from consumer.files.source import BadFile, File
from consumer.files.tables.table import (
    CELL,
    LINE,
    SAMPLE_ROWS,
    Header,
    Row,
    Table,
    folded,
    trimmed,
)

# A cell with only a time comes with Excel's day zero, and one with only a date with midnight.
HALF_OF_A_MOMENT = r"^1899-12-3[01] (\d\d:)|^(\d{4}-\d\d-\d\d) 00:00:00$"


class ExcelTable(Table):
    """The one sheet that is named, has the columns asked for, or holds more than a column of notes.

    Sheets are in memory whole, which their million rows at most allow.
    """

    def __init__(self, file: File, sheet: str | None) -> None:
        self.file = file
        self._sheets = {name: _grid(cells) for name, cells in _sheets(file, sheet).items()}

    def find_header(self, names: Sequence[str]) -> Header | None:
        every, headers = self._sheets, {}
        for name, grid in every.items():
            self._sheets = {name: grid}
            if header := super().find_header(names):
                headers[name] = header
        self._sheets = {name: every[name] for name in headers} or every
        return next(iter(headers.values()), None)

    def sample(self) -> list[Row]:
        rows = (
            Row(line, [cell or "" for cell in cells])
            for line, *cells in self._only_sheet().head(SAMPLE_ROWS).rows()
        )
        return [row for row in rows if row.filled]

    def cells(self, after: int = 0) -> Iterator[pl.DataFrame]:
        if (grid := self._only_sheet()).height > after:
            cells = grid[after:].unpivot(index=LINE, value_name=CELL)
            yield cells.select(LINE, CELL).sort(LINE, maintain_order=True)

    def _columns(self, header: Header, places: Sequence[int]) -> Iterator[pl.DataFrame]:
        yield self._only_sheet()[header.line :].select(LINE, *map(str, places))

    def _only_sheet(self) -> pl.DataFrame:
        names = [name for name, grid in self._sheets.items() if "1" in grid] or list(self._sheets)
        if len(names) > 1:
            is_for_baskets = self.file.option("sheet") == "--sheet"
            way_out = "name one with --sheet" if is_for_baskets else "save one by itself"
            raise BadFile(f"{self.file.name} has the sheets {names}: {way_out}")
        return self._sheets[names[0]] if names else pl.DataFrame({LINE: []})


def _grid(cells: pl.DataFrame) -> pl.DataFrame:
    texts = (
        column.cast(pl.String).str.replace(HALF_OF_A_MOMENT, "$1$2").alias(str(place))
        for place, column in enumerate(cells)
    )
    return trimmed(pl.DataFrame(texts)).select(pl.int_range(1, pl.len() + 1).alias(LINE), pl.all())


def _sheets(file: File, wanted: str | None) -> dict[str, pl.DataFrame]:
    """Those that have cells, and that are wanted or else visible."""
    try:
        import fastexcel
    except ImportError:
        raise BadSettings(
            f"{file.name} is a workbook, which needs the excel extra: pip install 'panemine[excel]'"
        ) from None
    content = file.whole()  # as bytes, so that the format is not taken from the name
    try:
        book = fastexcel.read_excel(content.read_bytes() if isinstance(content, Path) else content)
        names = [name for name in book.sheet_names if not wanted or folded(name) == folded(wanted)]
        if not names:
            raise BadSettings(f"{file.name} has no sheet {wanted!r}, only {book.sheet_names}")
        sheets = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names
        )
        return {
            sheet.name: sheet.to_polars()
            for sheet in sheets
            if sheet.height and sheet.width and (wanted or sheet.visible == "visible")
        }
    except fastexcel.FastExcelError as error:
        raise BadFile(
            f"can't read {file.name} as a workbook ({str(error).splitlines()[0]}). "
            "If it is a zip archive, unpack it; if it has a password, take that off"
        ) from None
