"""What `WindowTree.slide` takes besides lists: frames, columns of lists and sparse matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from miner.frames.cells import as_text
from miner.frames.columns import BadRow, ColumnRoles, Layout, Names, other_columns
from miner.frames.conversion import is_sparse_frame, python_baskets, to_polars
from miner.frames.items import ITEM, ROW, items_of
from miner.frames.layouts import settled
from miner.frames.packing import packed
from miner.panes.baskets import pack_lines


def table_lines(
    table: Any,
    basket_column: str | int | None = None,
    item_column: Names = None,
    amount_column: Names = None,
    layout: Layout | None = None,
    item_separator: str | None = None,
) -> bytes:
    """The table's baskets that aren't empty, as `PaneTree.from_lines` takes them."""
    basket = None if basket_column is None else str(basket_column)
    items, amounts = _names(item_column), _names(amount_column)
    is_bare = not (basket or items or amounts or item_separator) and layout in (None, "one-hot")
    if isinstance(table, np.ndarray) or hasattr(table, "tocsr"):
        if not is_bare or table.ndim != 2:
            raise ValueError("a matrix is one-hot: it has two dimensions, and no named columns")
        return _matrix_lines(table, range(table.shape[1]))
    if is_bare and is_sparse_frame(table):
        return _matrix_lines(table.sparse.to_coo(), table.columns)
    if is_bare and (baskets := python_baskets(table)) is not None:
        return pack_lines(baskets)

    named = [*filter(None, [basket]), *items, *amounts]
    frame = to_polars(table, named, only_named=bool(items))
    if missing := [name for name in named if name not in frame.columns]:
        raise ValueError(f"the frame has no column {missing[0]!r}")
    if not frame.height:
        return b""
    asked = ColumnRoles(items, basket, amounts, layout, item_separator)
    found = items_of(frame, settled(asked, frame, other_columns(frame.columns, named)))
    return _lines(*_by_basket(found, frame.get_column(basket))) if basket else _lines(found)


def _names(names: Names) -> tuple[str, ...]:
    if names is None:
        return ()
    return (str(names),) if isinstance(names, str | int) else tuple(map(str, names))


def _by_basket(items: pl.DataFrame, ids: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
    """The items with each basket's together, and the number of each one's basket."""
    ids = (ids if ids.dtype.is_integer() else as_text(ids).replace("", None)).gather(items[ROW])
    if ids.has_nulls():
        row = items[ROW].filter(ids.is_null())[0]
        raise BadRow(row, f"it has an item, but nothing under {ids.name!r}")
    groups = ids.rle_id()
    if len(ids) and groups[-1] >= ids.n_unique():
        order = ids.arg_sort()
        return items[order], ids.gather(order).rle_id()
    return items, groups


def _matrix_lines(matrix: Any, names: Sequence[object]) -> bytes:
    rows, places = (matrix.tocsr() > 0 if hasattr(matrix, "tocsr") else matrix > 0).nonzero()
    texts = pl.Series([str(name) for name in names], dtype=pl.String)
    items = pl.DataFrame({ROW: rows, ITEM: texts.gather(places)})
    return _lines(items.filter(pl.col(ITEM) != ""))


def _lines(items: pl.DataFrame, groups: pl.Series | None = None) -> bytes:
    data, lengths, rows, refused = packed(items, items[ROW] if groups is None else groups)
    if refused:
        raise BadRow(int(rows[min(refused)]), refused[min(refused)])
    return np.insert(np.frombuffer(data, np.uint8), lengths.cumsum(), ord("\n")).tobytes()
