"""Any library's frame or column as a Polars frame. pandas needs no pyarrow for it."""

import sys
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

_LISTS = (list, tuple, set, frozenset, np.ndarray)


def to_polars(table: Any, named: Collection[str], only_named: bool) -> pl.DataFrame:
    """Names become text. A level of a pandas index is a column only if it is `named`."""
    pandas = sys.modules.get("pandas")
    if isinstance(table, pl.Series):
        return table.to_frame(table.name or "items")
    if not (pandas and isinstance(table, pandas.DataFrame | pandas.Series)):
        return table.collect() if isinstance(table, pl.LazyFrame) else pl.DataFrame(table)
    if isinstance(table, pandas.Series):
        table = table.to_frame(table.name or "items")
    if levels := [name for name in table.index.names if name in named and name not in table]:
        table = table.reset_index(levels)
    columns: dict[str, pl.Series] = {}
    for label, column in table.items():
        if (name := str(label)) in columns:
            raise ValueError(f"two columns are called {name!r}")
        if name in named or not only_named:
            columns[name] = _series(column, pandas)
    return pl.DataFrame(columns)


def is_sparse_frame(table: Any) -> bool:
    """Whether it is a pandas frame that stores only what isn't 0, as mlxtend's encoder can make."""
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(table, pandas.DataFrame) and len(table.columns)):
        return False
    return all(isinstance(t, pandas.SparseDtype) and t.fill_value == 0 for t in table.dtypes)


def python_baskets(table: Any) -> list[object] | None:
    """The cells of a pandas column whose baskets are Python objects already."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(table, pandas.Series) and table.dtype == object:
        return [
            () if cell is None or cell is pandas.NA or _is_nan(cell) else cell for cell in table
        ]
    return None


def _is_nan(cell: object) -> bool:
    return isinstance(cell, float) and cell != cell


def _series(column: Any, pandas: Any) -> pl.Series:
    if isinstance(column.dtype, pandas.ArrowDtype):
        return pl.Series(column)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(np.ascontiguousarray(column))
    if column.dtype == object and any(isinstance(c, _LISTS) for c in column.dropna().head(100)):
        members = column.reset_index(drop=True).explode()
        flat = pl.DataFrame({"row": members.index.to_numpy(), "member": _series(members, pandas)})
        return flat.group_by("row", maintain_order=True).agg("member")["member"]
    try:
        codes, distinct = pandas.factorize(column)
    except TypeError:
        raise ValueError(f"{column.name!r} holds something other than text or numbers") from None
    values = distinct.tolist()
    if values and all(isinstance(value, bool | np.bool_) for value in values):
        return pl.Series([*map(bool, values), None]).gather(codes)  # a missing value's code is -1
    if column.dtype.kind in "iuf":
        return pl.Series([*values, None]).gather(codes)
    return pl.Series([*map(_text, values), None], dtype=pl.String).gather(codes)


def _text(value: object) -> str:
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return value.decode() if isinstance(value, bytes) else str(value)
