"""Where the names and categories of items come from."""

from pathlib import Path

from consumer.settings.section import Section
from consumer.settings.text_files import Delimiter, Encoding


class CatalogSettings(Section):
    """The `[catalog]` table."""

    file: Path | None = None
    """A CSV, Parquet or Excel file with a row for each item, read at the start."""
    item_column: str = "item"
    """The header of the items."""
    name_column: str | None = None
    """The header of the names that results carry. Unset, it is `name`, if there is one."""
    delimiter: Delimiter | None = None
    """Between cells. Unset, it is the comma, semicolon or tab that the file uses."""
    encoding: Encoding = "utf-8"
    """The file's text encoding."""
