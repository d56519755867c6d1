"""Baskets that no tree holds yet."""

from dataclasses import dataclass, field
from typing import Self

from consumer.windows.rows import Edit, Name, Row, to_lines


@dataclass(slots=True)
class Tray:
    """Packed baskets as lines of one buffer.

    An object for each would take twice the memory, and scatter the heap that decoding works in.
    """

    text: bytearray = field(default_factory=bytearray)
    baskets: int = 0
    logged: int = 0
    """How much of the text earlier edits hold."""

    def load(self, row: Row) -> Self:
        self.text += row.text
        self.baskets, self.logged = row.text.count(b"\n"), len(row.text)
        return self

    def extend(self, baskets: list[bytes]) -> None:
        self.text += to_lines(baskets)
        self.baskets += len(baskets)

    def log(self, name: Name, fields: bytes) -> Edit:
        """The edit that brings this tray's row up to date."""
        edit = Edit(name, fields, bytes(self.text[self.logged :]), appends=self.logged > 0)
        self.logged = len(self.text)
        return edit
