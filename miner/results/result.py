"""The answer to a query."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import cached_property
from itertools import pairwise, repeat
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from miner.jit.compiling import Array
from miner.panes.baskets import unpack
from miner.results import encoding
from miner.results.patterns import Pattern, Rule
from miner.results.table import Table

if TYPE_CHECKING:
    import pandas

_ROWS_AT_A_TIME = 1024


class Result(Sequence[Any]):
    """A `Pattern` or a `Rule` for each line of the answer, in order.

    It is held in flat arrays: objects are made as they are read.
    """

    def __init__(self, table: Table, baskets: int, seconds: float) -> None:
        self._table = table
        self.baskets = baskets
        self.seconds = seconds
        """How long the mining took, without any loading or compiling of kernels."""
        self.unweighted_items = table.unweighted_items

    def __len__(self) -> int:
        return len(self._table.order)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._objects(self._table.order[index])
        return self._objects(self._table.order[[index]])[0]

    def __iter__(self) -> Iterator[Any]:
        for first in range(0, len(self), _ROWS_AT_A_TIME):
            yield from self[first : first + _ROWS_AT_A_TIME]

    def __repr__(self) -> str:
        noun = "patterns" if self._table.consequents is None else "rules"
        return f"<Result: {len(self):,} {noun} in {self.baskets:,} baskets>"

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each pattern, with the fields of a result message as columns."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas needs pandas: pip install 'panemine[pandas]'") from error
        order = self._table.order
        numbers = {name: column.take(order) for name, column in self._table.columns.items()}
        return pandas.DataFrame(self._names(order) | numbers)

    def json_chunks(self, max_bytes: int) -> Iterator[bytes]:
        """The patterns as JSON arrays of at most `max_bytes` each; none if there are none."""
        return encoding.json_chunks(self._table, max_bytes)

    def identities(self) -> list[bytes]:
        """What tells each pattern from the others: its items, or a rule's two sides, as JSON."""
        return encoding.identities(self._table)

    @cached_property
    def _item_names(self) -> list[str]:
        return unpack(self._table.packed_names())

    def _objects(self, rows: Array) -> list[Any]:
        values = self._names(rows)
        for name, column in self._table.columns.items():
            numbers = column.take(rows)
            is_null = np.isnan(numbers)
            values[name] = (np.where(is_null, None, numbers) if is_null.any() else numbers).tolist()  # type: ignore[call-overload]
        kind = Pattern if self._table.consequents is None else Rule
        return list(map(kind, *(values.get(field.name, repeat(None)) for field in fields(kind))))

    def _names(self, rows: Array) -> dict[str, list[Any]]:
        """The fields that are not numbers."""
        name_of = self._item_names.__getitem__
        items, starts, lengths = self._table.patterns.take(rows)
        ends = np.cumsum(lengths, dtype=np.int64)
        places = np.repeat(starts - (ends - lengths), lengths)
        names = tuple(map(name_of, items.take(places + np.arange(len(places))).tolist()))
        patterns = [names[start:end] for start, end in pairwise([0, *ends.tolist()])]
        if self._table.consequents is None:
            return {"items": patterns}
        consequents = list(map(name_of, self._table.consequents.take(rows).tolist()))
        return {"antecedent": patterns, "consequent": consequents}
