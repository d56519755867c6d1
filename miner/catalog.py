"""What a shop knows about its items: their names, and columns such as a category."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType

from miner.errors import BadQuery


class Catalog(Mapping[str, Mapping[str, str]]):
    """For each column, each item's value. Immutable.

    Results carry the column `name` beside their items, and a query's `by` may name any column.
    Integers are taken as their text, and a value that is None or empty is no value.

    >>> Catalog({"name": {7: "Teapot"}, "category": {7: "kitchen", 8: None}})["category"]["7"]
    'kitchen'
    """

    def __init__(self, columns: Mapping[str, Mapping[str, str | int | None]]) -> None:
        self._columns = {
            column: {
                _text(item, "an item"): _text(value, f"the {column} of {item!r}")
                for item, value in values.items()
                if value not in (None, "")
            }
            for column, values in columns.items()
        }

    def __getitem__(self, column: str) -> Mapping[str, str]:
        return MappingProxyType(self._columns[column])

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def _text(value: object, what: str) -> str:
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    raise BadQuery(f"in a catalog, {what} must be text or an integer, not {value!r}")
