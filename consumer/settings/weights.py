"""Where the weights of items come from."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from consumer.settings.section import Section
from consumer.settings.text_files import Delimiter, Encoding
from consumer.settings.window import TopicName


class WeightsFile(Section):
    """The part of `[weights]` that describes its file."""

    file: Path | None = None
    """A CSV, Parquet or Excel file of item and weight, read at the start."""
    item_column: str | None = None
    """The header of the items. Needed, with `weight_column`, past two columns."""
    weight_column: str | None = None
    """The header of the weights."""
    delimiter: Delimiter | None = None
    """Between cells. Unset, it is the comma, semicolon or tab that the file uses."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a file whose numbers leave it open, as 1,250 does."""
    encoding: Encoding = "utf-8"
    """The file's text encoding."""


class WeightsSettings(WeightsFile):
    """The `[weights]` table."""

    topic: TopicName | None = None
    """A compacted topic of live weights, keyed by item. It overrides the file."""
    default: float | None = Field(None, ge=0)
    """The weight of an item that has none. Unset, weighted queries leave such items out."""

    @property
    def are_given(self) -> bool:
        return bool(self.file or self.topic) or self.default is not None
