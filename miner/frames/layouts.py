"""Settles how a table is laid out, and refuses a description that would give nonsense."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from miner.frames.cells import as_text, as_truth, is_list
from miner.frames.columns import BadRow, ColumnRoles

SAMPLE_ROWS = 2000
_LIST_SEPARATORS = ",;|"
_ROWS_THAT_RULE_OUT_CHANCE = 20
_NUMBER = re.compile(r"[\d.,+-]+")


def settled(asked: ColumnRoles, frame: pl.DataFrame, others: tuple[str, ...]) -> ColumnRoles:
    """`asked`, with the item columns and the layout that the frame leaves no doubt about.

    `others` are the columns that have no other use. Raises ValueError, or its subclass BadRow.
    """
    columns = asked if asked.items else _implied(asked, frame, others)
    are_lists = columns.separator or all(is_list(frame[name]) for name in columns.items)
    if not columns.items or not (columns.basket or columns.layout or are_lists):
        option = asked.option
        raise ValueError(
            f"a table with an item a row needs both {option('basket_column')} and "
            f"{option('item_column')}; one with a list in a cell, {option('item_column')} and "
            f"{option('item_separator')}; others, {option('layout', 'one-hot')} or "
            f"{option('layout', 'attributes')}"
        )
    if columns.layout == "one-hot" and not asked.items:
        _refuse_ids(frame.head(SAMPLE_ROWS), columns)
    if not (columns.layout or columns.separator):
        _refuse_lists(frame, columns)
    return columns


def _implied(asked: ColumnRoles, frame: pl.DataFrame, others: tuple[str, ...]) -> ColumnRoles:
    if asked.layout or (asked.separator and len(others) == 1):
        return replace(asked, items=others)
    if asked.separator:
        split = tuple(name for name in others if _holds(frame[name], asked.separator))
        return replace(asked, items=split) if len(split) == 1 else asked
    if others and all(_holds_flags(frame[name]) for name in others):
        return replace(asked, items=others, layout="one-hot")
    lists = tuple(name for name in others if is_list(frame[name]))
    return replace(asked, items=lists) if len(lists) == 1 else asked


def _holds(column: pl.Series, text: str) -> bool:
    return column.dtype == pl.String and column.str.contains(text, literal=True).any()


def _holds_flags(column: pl.Series) -> bool:
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_nan(None).is_in([0.0, 1.0]).all()
    return column.dtype == pl.Boolean


def _refuse_lists(frame: pl.DataFrame, columns: ColumnRoles) -> None:
    """Unless a basket has several rows, cells that look like lists probably are."""
    for column in map(frame.head(SAMPLE_ROWS).get_column, columns.items):
        if column.dtype == pl.String and (separator := list_separator(filter(None, column))):
            if columns.basket and as_text(frame[columns.basket]).n_unique() < frame.height:
                return
            row = next(row for row, cell in enumerate(column) if separator in (cell or ""))
            raise BadRow(
                row,
                f"{column[row][:60]!r} looks like a list: split it with "
                f"{columns.option('item_separator', separator)}, "
                f"or keep it whole with {columns.option('layout', 'items')}",
            )


def list_separator(cells: Iterable[str]) -> str | None:
    """The mark that splits a good share of these cells into parts, most of which recur."""
    distinct = set(cells) - {""}
    for mark in _LIST_SEPARATORS:
        lists = [cell for cell in distinct if mark in cell]
        if 3 * len(lists) < len(distinct) or all(_is_decimal(cell) for cell in lists):
            continue
        parts = Counter(
            part for cell in distinct for part in {p.strip(" []{}'\"") for p in cell.split(mark)}
        )
        are_bracketed = all(cell.startswith(("[", "{")) for cell in lists)
        if are_bracketed or 2 * sum(n for n in parts.values() if n > 1) > parts.total():
            return mark
    return None


def _is_decimal(cell: str) -> bool:
    return cell.count(",") == 1 and bool(_NUMBER.fullmatch(cell))


def _refuse_ids(frame: pl.DataFrame, columns: ColumnRoles) -> None:
    """A column of order numbers is above 0 in every row, and would be an item of every basket."""
    for name in columns.items if frame.height > 2 and len(columns.items) > 1 else ():
        column = frame.get_column(name)
        if column.n_unique() < frame.height or as_truth(column).sum() < frame.height - 1:
            continue
        numbers = as_text(column).cast(pl.Int64, strict=False)
        others = (frame.get_column(other) for other in columns.items if other != name)
        if not numbers.has_nulls() and (
            frame.height >= _ROWS_THAT_RULE_OUT_CHANCE
            or (numbers.is_sorted() and all(other.n_unique() <= 2 for other in others))
        ):
            raise BadRow(
                0,
                f"{name!r} has another number in every row, as ids do: pass it as "
                f"{columns.option('basket_column')}, "
                f"or name the items with {columns.option('item_column')}",
            )
