"""A table in any layout as one list: each item, with its row and its amount."""

from collections import defaultdict

import numpy as np
import polars as pl

from miner.frames.cells import as_text, as_truth, is_list, split
from miner.frames.columns import BadRow, ColumnRoles

ROW, ITEM, FACTORS = "row", "item", "factors"
CELLS_AT_A_TIME = 4_000_000


def items_of(frame: pl.DataFrame, columns: ColumnRoles) -> pl.DataFrame:
    """`ROW`, rising, and `ITEM`, never empty. With amounts, `FACTORS` as a packed item ends."""
    if columns.layout == "one-hot":
        return _ticked(pl.DataFrame([frame[name] for name in columns.items]), columns)
    parts = [_written(frame, frame[name], columns) for name in columns.items]
    return parts[0] if len(parts) == 1 else pl.concat(parts).sort(ROW, maintain_order=True)


def _ticked(frame: pl.DataFrame, columns: ColumnRoles) -> pl.DataFrame:
    """A table may have thousands of columns, so those of a type are read end to end, as one."""
    by_type = defaultdict[pl.DataType, list[int]](list)
    for place, dtype in enumerate(frame.dtypes):
        by_type[dtype].append(place)
    series, ticks, step = frame.get_columns(), [], CELLS_AT_A_TIME // frame.height + 1
    for same in by_type.values():
        for places in (same[start : start + step] for start in range(0, len(same), step)):
            truths = as_truth(pl.concat([series[place] for place in places], rechunk=True))
            if truths.has_nulls():
                which, row = divmod(truths.is_null().arg_true()[0], frame.height)
                raise BadRow(row, _no_flag(series[places[which]], row, columns))
            which, rows = np.divmod(truths.arg_true().to_numpy().astype(np.int64), frame.height)
            ticks.append(rows * frame.width + np.take(places, which))
    rows, ticked = np.divmod(np.sort(np.concatenate(ticks)), frame.width)
    return pl.DataFrame({ROW: rows, ITEM: pl.Series(frame.columns).gather(ticked)})


def _no_flag(column: pl.Series, row: int, columns: ColumnRoles) -> str:
    return (
        f"{str(column[row])[:40]!r} under {column.name!r} is neither true, false nor a number. "
        f"If that column names the baskets, pass it as {columns.option('basket_column')}; "
        f"{columns.option('item_column')} chooses columns"
    )


def _written(frame: pl.DataFrame, column: pl.Series, columns: ColumnRoles) -> pl.DataFrame:
    if column.dtype == pl.Boolean and columns.are_items:
        one_hot = columns.option("layout", "one-hot")
        raise BadRow(0, f"{column.name!r} holds true and false, which are no items: see {one_hot}")
    if columns.separator and not is_list(column):
        column = split(as_text(column), columns.separator).alias(column.name)
    amounts = {f"factor {n}": frame.get_column(name) for n, name in enumerate(columns.amounts)}
    items = pl.DataFrame({ITEM: column, **amounts}).with_row_index(ROW)
    if is_list(column):
        items = _exploded(items, column)
    items = items.with_columns(as_text(items[ITEM].alias(column.name)).alias(ITEM))
    if items[ITEM].has_nulls() or items[ITEM].str.len_bytes().min() == 0:
        items = items.filter(pl.col(ITEM) != "")
    if columns.layout == "attributes":
        items = items.with_columns((f"{column.name}=" + pl.col(ITEM)).alias(ITEM))
    if not amounts:
        return items
    factors = [_factor(items, name, amount.name) for name, amount in amounts.items()]
    return items.select(ROW, ITEM, pl.concat_str(map(pl.lit, factors)).alias(FACTORS))


def _exploded(items: pl.DataFrame, column: pl.Series) -> pl.DataFrame:
    try:
        return items.explode(items.columns[1:], empty_as_null=True)
    except pl.exceptions.PolarsError:
        cause = f"{column.name!r} holds lists, so the amounts must be lists of the same lengths"
        raise BadRow(0, cause) from None


def _factor(items: pl.DataFrame, name: str, header: str) -> pl.Series:
    texts = as_text(items[name].alias(header))
    if texts.has_nulls():
        row = items[ROW].filter(texts.is_null())[0]
        raise BadRow(row, f"the amount under {header!r} is missing")
    return "\x1f" + texts
