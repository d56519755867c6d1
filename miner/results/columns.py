"""An answer in columns, as each kind of query gives it."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from miner.jit.compiling import Array
from miner.panes.baskets import names_in, packed_names
from miner.sorting import Sequences


class Items(NamedTuple):
    """One item in each row: the one at `places[row]` among the packed `names`."""

    names: bytes
    places: Array

    def take(self, rows: Array) -> "Items":
        return Items(self.names, self.places.take(rows))


class ItemLists(NamedTuple):
    """A list of items in each row, given by their places among the packed `names`."""

    names: bytes
    lists: Sequences

    def take(self, rows: Array) -> "ItemLists":
        return ItemLists(self.names, self.lists.take(rows))


Column = Array | Items | ItemLists | list[Any]
"""An array holds numbers, with NaN for null. A list holds texts, or tuples of them."""


class Columns(NamedTuple):
    """The answer is rows `order` of the fields, which may hold more rows than that."""

    fields: dict[str, Column]  # in the order of the JSON
    order: Array
    notes: tuple[str, ...] = ()
    unweighted_items: int | None = None


def take(column: Column, rows: Array) -> Column:
    if isinstance(column, list):
        return [column[row] for row in rows.tolist()]
    return column.take(rows)


class Reader:
    """Turns columns into Python values. Each table of names is unpacked once."""

    def __init__(self) -> None:
        self._unpacked: dict[bytes, list[str]] = {}

    def values(self, column: Column, rows: Array) -> list[Any]:
        match take(column, rows):
            case Items(names, places):
                return self._named(names, places)
            case ItemLists(names, lists):
                items = tuple(self._named(names, lists.flat()))
                bounds = [0, *lists.lengths.cumsum().tolist()]
                return [items[start:end] for start, end in pairwise(bounds)]
            case np.ndarray() as numbers:
                is_null = np.isnan(numbers)
                return (np.where(is_null, None, numbers) if is_null.any() else numbers).tolist()  # type: ignore[call-overload,no-any-return]
            case values:
                return values

    def _named(self, names: bytes, places: Array) -> list[str]:
        if names not in self._unpacked:
            self._unpacked[names] = names_in(names)
        return list(map(self._unpacked[names].__getitem__, places.tolist()))


_NAMES_FIELD = {
    "items": "names",
    "item": "name",
    "partner": "partner_name",
    "antecedent": "antecedent_names",
    "consequent": "consequent_name",
}


def with_names(columns: Columns, name_of: Mapping[str, str]) -> Columns:
    """Each field of items gains one of their names. An item with no name stands for itself."""

    def named(items: Iterable[str]) -> tuple[str, ...]:
        return tuple(name_of.get(item) or item for item in items)

    fields: dict[str, Column] = {}
    for field, column in columns.fields.items():
        fields[field] = column
        if field in _NAMES_FIELD and isinstance(column, Items | ItemLists):
            packed = packed_names(named(names_in(column.names)))
            fields[_NAMES_FIELD[field]] = column._replace(names=packed)
        elif field == "items" and isinstance(column, list):
            fields[_NAMES_FIELD[field]] = list(map(named, column))
    return columns._replace(fields=fields)
