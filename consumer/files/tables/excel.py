"""A sheet of a workbook, with each cell as text."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from consumer.errors import BadSettings
from consumer.files.source import BadFile, File
from consumer.files.tables.table import CELL, LINE, SAMPLE_ROWS, Header, Row, Table, folded, trimmed

# A cell with only a time comes with Excel's day zero, and one with only a date with midnight.
HALF_OF_A_MOMENT = r"^1899-12-3[01] (\d\d:)|^(\d{4}-\d\d-\d\d) 00:00:00$"


class ExcelTable(Table):
    """The sheet is in memory whole, which its million rows at most allow."""

    def __init__(self, file: File, sheet: str | None) -> None:
        self.file = file
        grid = _only_sheet(file, sheet)
        texts = (
            column.cast(pl.String).str.replace(HALF_OF_A_MOMENT, "$1$2").alias(str(place))
            for place, column in enumerate(grid)
        )
        self._grid = trimmed(pl.DataFrame(texts)).select(
            pl.int_range(1, pl.len() + 1).alias(LINE), pl.all()
        )

    def sample(self) -> list[Row]:
        rows = (
            Row(line, [cell or "" for cell in cells])
            for line, *cells in self._grid.head(SAMPLE_ROWS).rows()
        )
        return [row for row in rows if row.filled]

    def cells(self, after: int = 0) -> Iterator[pl.DataFrame]:
        if self._grid.height > after:
            cells = self._grid[after:].unpivot(index=LINE, value_name=CELL)
            yield cells.select(LINE, CELL).sort(LINE, maintain_order=True)

    def _columns(self, header: Header, places: Sequence[int]) -> Iterator[pl.DataFrame]:
        yield self._grid[header.line :].select(LINE, *map(str, places))


def _only_sheet(file: File, wanted: str | None) -> pl.DataFrame:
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
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names
        ]
        filled = [sheet for sheet in sheets if sheet.height and sheet.width]
        shown = [sheet for sheet in filled if sheet.visible == "visible"] or filled
        if len(shown) > 1:
            is_for_baskets = file.option("sheet") == "--sheet"
            way_out = "name one with --sheet" if is_for_baskets else "save one by itself"
            raise BadFile(f"{file.name} has the sheets {[s.name for s in shown]}: {way_out}")
        return shown[0].to_polars() if shown else pl.DataFrame()
    except fastexcel.FastExcelError as error:
        raise BadFile(
            f"can't read {file.name} as a workbook ({str(error).splitlines()[0]}). "
            "If it is a zip archive, unpack it; if it has a password, take that off"
        ) from None
