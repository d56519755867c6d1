"""The settings that decide how records become panes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from consumer.changelog.rows import Rows, SealedRange, row_or
from consumer.grid import PaneGrid
from consumer.settings import Settings, WindowSettings


@dataclass(frozen=True)
class PaneRules:
    window: WindowSettings
    gap_seconds: float | None = None
    """Set for line items: the quiet after which a basket closes."""
    has_ids: bool = False
    """Whether a record replaces the earlier one with its id."""
    has_many_records: bool = False
    """Whether a message may hold several."""
    open_baskets: int = 2**62

    @classmethod
    def of(cls, settings: Settings) -> Self:
        input = settings.input
        many = input.records is not None or input.format == "otlp"
        gap, limit = input.basket_gap_seconds, settings.limits.open_baskets
        return cls(settings.window, gap, input.id is not None, many, limit)

    @cached_property
    def grid(self) -> PaneGrid | None:
        """None for count panes."""
        return PaneGrid(self.window) if self.window.pane_ms else None

    @property
    def gap_ms(self) -> int:
        return max(round(self.gap_seconds * 1000), 1) if self.gap_seconds else 0

    @property
    def has_offsets(self) -> bool:
        """Whether a window is exactly the baskets between two offsets of each partition."""
        return not (self.grid or self.gap_seconds or self.has_ids or self.has_many_records)

    def sealed_range(self, rows: Rows) -> SealedRange:
        """The stored one, less what a window that was made shorter drops."""
        stored = row_or(rows, SealedRange())
        return stored.slid_to(stored.last, self.window.panes)
