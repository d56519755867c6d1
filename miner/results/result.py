"""The answer to a query."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import repeat
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from miner.frames import outputs
from miner.jit.compiling import Array
from miner.query import Kind
from miner.results import encoding
from miner.results.columns import Columns, Reader
from miner.results.patterns import Mined, row_type

if TYPE_CHECKING:
    import pandas
    import polars

_ROWS_AT_A_TIME = 1024


class Result(Sequence[Any]):
    """The rows of the answer, in order, each of the class that `row_type` gives for its kind.

    It is held in flat arrays: objects are made as they are read.
    """

    def __init__(self, kind: Kind, columns: Columns, mined: Mined, seconds: float) -> None:
        self._columns, self._row_type, self._reader = columns, row_type(kind), Reader()
        self.mined, self.baskets = mined, mined.baskets
        self.notes = list(columns.notes)
        """Sentences on what could pass for "nothing found", such as a misspelt item."""
        self.seconds = seconds
        """How long the mining took, without any loading or compiling of kernels."""
        self.unweighted_items = columns.unweighted_items

    def __len__(self) -> int:
        return len(self._columns.order)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._objects(self._columns.order[index])
        return self._objects(self._columns.order[[index]])[0]

    def __iter__(self) -> Iterator[Any]:
        for first in range(0, len(self), _ROWS_AT_A_TIME):
            yield from self[first : first + _ROWS_AT_A_TIME]

    def __repr__(self) -> str:
        noun = self._row_type.__name__.lower()
        return f"<Result: {len(self):,} {noun}s in {self.baskets:,} baskets>"

    def to_dict(self) -> dict[str, Array | list[Any]]:
        """Each field of a result message's rows: numbers as an array, with NaN for null."""
        order, values = self._columns.order, self._reader.values
        return {
            field: column.take(order) if isinstance(column, np.ndarray) else values(column, order)
            for field, column in self._columns.fields.items()
        }

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each pattern, with the fields of a result message as columns."""
        return outputs.to_pandas(self.to_dict())

    def to_polars(self) -> "polars.DataFrame":
        """As `to_pandas`, for Polars."""
        return outputs.to_polars(self.to_dict())

    def json_chunks(self, max_bytes: int) -> Iterator[bytes]:
        """The rows as JSON arrays of at most `max_bytes` each; none if there are none."""
        return encoding.json_chunks(self._columns, max_bytes)

    def identities(self) -> list[bytes]:
        """What tells each row from the others, as JSON: its items, or a rule's two sides."""
        return encoding.identities(self._columns, self._row_type.identity)

    def _objects(self, rows: Array) -> list[Any]:
        columns = self._columns.fields
        values = (
            self._reader.values(columns[field.name], rows)
            if field.name in columns
            else repeat(None)
            for field in fields(self._row_type)
        )
        return list(map(self._row_type, *values))
