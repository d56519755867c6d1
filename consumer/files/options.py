"""How to read files of baskets, as the command line says it."""

from typing import Annotated, Literal

from cyclopts import Parameter

from consumer.settings.input import TimeUnit, Zone
from consumer.settings.section import Section
from consumer.settings.text_files import Delimiter, Encoding
from miner.frames.columns import Layout

Format = Literal["dat", "csv", "jsonl", "json"]


class FileOptions(Section):
    """How to read a file of baskets."""

    basket_column: str | None = None
    """The column of the basket's id, which its rows share. In JSON, a column is a path."""
    item_column: tuple[str, ...] = ()
    """The column of the item. Repeat it for several."""
    amount_column: tuple[str, ...] = ()
    """The column of the item's amount. Repeat it to multiply, as price by quantity."""
    time_column: tuple[str, ...] = ()
    """The column of the time. Repeat it for a date column and a time column."""
    layout: Layout | None = None
    """A row's items are its true columns, its cells as column=value, or its cells."""
    item_separator: str | None = None
    """Split the item's cell at this."""
    input_where: str | None = None
    """Read only the rows that meet this condition, such as "quantity > 0"."""
    time_unit: TimeUnit | None = None
    """What a time that is a number counts since the epoch."""
    time_format: str | None = None
    """A strptime format, for times that are not ISO 8601."""
    time_zone: Zone | None = None
    """The zone of times that state no offset, and of a pane's days. Default: UTC."""
    format: Format | None = None
    """The format of a text file, where its name doesn't tell it."""
    encoding: Encoding = "utf-8"
    """The text encoding, such as cp1252 or utf-16."""
    delimiter: Delimiter | None = None
    """Between CSV cells: a character, or tab. Default: the one that the file uses."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the numbers leave that open."""
    sheet: str | None = None
    """The sheet of a workbook that has several."""
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    """Whether the table starts with a header. Without one, its columns are 1, 2 and so on."""
    whole_numbers: Annotated[bool | None, Parameter(negative="--no-whole-numbers")] = None
    """Whether the item 12.0 is 12. Default: if all items are whole numbers."""
    skip_unreadable: bool = False
    """Count a line whose basket can't be read and go on, as the worker does."""


class ReadOptions(FileOptions):
    """With the columns that only `feed` has a use for."""

    key_column: str | None = None
    id_column: str | None = None

    @property
    def label_columns(self) -> list[str]:
        """Those that say which record a row is part of."""
        labels = [self.basket_column, *self.time_column, self.key_column, self.id_column]
        return list(filter(None, labels))

    @property
    def needs_columns(self) -> bool:
        named = self.item_column or self.amount_column or self.label_columns or self.input_where
        return bool(named or self.item_separator or self.layout in ("one-hot", "attributes"))
