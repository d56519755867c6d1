"""Which columns of a table mean what."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

Layout = Literal["one-hot", "attributes", "items"]
Names = str | int | Sequence[str | int] | None

_TABLE_LIBRARIES = {"pandas", "polars", "pyarrow", "scipy"}
# What pandas and Spark call a frame's index once it is saved. R leaves its header blank.
_INDEX_NAME = re.compile(r"|Unnamed: 0|__index_level_\d+__")


def is_table(baskets: Any) -> bool:
    """Whether it is a frame, a column, a sparse matrix or an array of flags.

    An array of other numbers has a basket in each row. So has one of only two columns.
    """
    libraries = {kind.__module__.partition(".")[0] for kind in type(baskets).__mro__}
    if "numpy" in libraries:
        if baskets.dtype.kind in "iuf" and baskets.ndim == 2 and baskets.shape[1] > 2:
            return bool(((baskets == 0) | (baskets == 1)).all())
        return bool(baskets.dtype == "bool")
    return not libraries.isdisjoint(_TABLE_LIBRARIES)


def _as_argument(name: str, value: str = "") -> str:
    return f"{name}={value!r}" if value else name


@dataclass(frozen=True)
class ColumnRoles:
    items: tuple[str, ...] = ()
    """The columns that give items. With none named, `layouts.settled` finds them."""
    basket: str | None = None
    """Rows with the same value here are one basket. Without it, each row is one."""
    amounts: tuple[str, ...] = ()
    layout: Layout | None = None
    """None is `items`, unless the cells look like something else: then that is an error."""
    separator: str | None = None
    option: Callable[..., str] = _as_argument
    """Spells an option's name, and a value if given, as the user would type them."""

    def __post_init__(self) -> None:
        option = self.option
        if self.layout not in (None, *get_args(Layout)):
            raise ValueError(f"layout is one of {', '.join(get_args(Layout))}, not {self.layout!r}")
        if self.separator == "":
            raise ValueError(f"{option('item_separator')} is empty")
        if self.separator and self.layout == "one-hot":
            raise ValueError(f"a one-hot table has no use for {option('item_separator')}")
        if self.amounts and (len(self.items) > 1 or self.separator or not self.are_items):
            raise ValueError(
                f"{option('amount_column')} needs an amount for each item: "
                f"one {option('item_column')}, with an item a row"
            )

    @property
    def are_items(self) -> bool:
        """Whether the cells are themselves the items."""
        return self.layout in (None, "items")


def other_columns(names: Iterable[str], taken: Iterable[str | None]) -> tuple[str, ...]:
    """The columns that a layout reads when none is named: those with no other use."""
    used = set(taken)
    return tuple(name for name in names if name not in used and not _INDEX_NAME.fullmatch(name))


class BadRow(ValueError):
    """The row at this place in its frame can't be read."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(f"row {row}: {cause}")
        self.row, self.cause = row, cause
