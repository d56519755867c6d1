"""Tables that are read by their columns: an item a row, lists, one-hot and attributes."""

import re
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from consumer.batches.batch import Batch
from consumer.batches.texts import Texts
from consumer.errors import BadSettings
from consumer.files.omissions import Omissions
from consumer.files.options import ReadOptions
from consumer.files.readers.headers import Plan, plan_of
from consumer.files.readers.spelling import Spelling
from consumer.files.readers.values import Values
from consumer.files.series import as_texts
from consumer.files.source import BadFile
from consumer.files.tables.table import LINE, Table
from consumer.settings import InputSettings
from miner.frames.cells import as_text
from miner.frames.columns import BadRow, ColumnRoles
from miner.frames.items import ITEM, ROW, items_of
from miner.frames.layouts import settled
from miner.frames.packing import packed

TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
NUMBER = re.compile(r"[\d.,+ -]+")


class ColumnReader:
    """A record for each row or, with a basket column, for each run of one basket's rows."""

    def __init__(
        self, table: Table, options: ReadOptions, settings: InputSettings, omissions: Omissions
    ) -> None:
        """Of `settings`, only the filter applies, and only if the table has its columns."""
        self._table, self._file = table, table.file
        self._options = options
        self._omissions = omissions
        self._plan: Plan = plan_of(table, options, settings, omissions)
        self._values = Values(table, options, omissions)
        self._items = Spelling(table.file, options.whole_numbers)
        self._spellings = defaultdict[str, Spelling](
            lambda: Spelling(table.file, options.whole_numbers)
        )

    def batches(self) -> Iterator[Batch]:
        plan, columns = self._plan, None
        has_rows = False
        for frame in self._file.ahead(self._table.columns(plan.header, plan.places)):
            has_rows = has_rows or any(column.count() for column in frame.drop(LINE))
            try:
                given = plan.asked.items if plan.asked.are_items else ()
                frame = _with_any(frame, given or frame.columns[1:])
                if frame.height:
                    columns = columns or settled(plan.asked, frame, plan.others)
                    frame = self._readable(frame, columns)
                    yield self._batch(frame, columns)
            except BadRow as error:
                raise self._file.fault(frame[LINE][error.row], error.cause) from None
            except ValueError as error:
                raise BadSettings(f"{self._file.name}: {error}") from None
        if has_rows and not columns:
            raise BadFile(f"{self._file.name} has nothing under {plan.asked.items[0]!r}")

    def _readable(self, frame: pl.DataFrame, columns: ColumnRoles) -> pl.DataFrame:
        """Without the rows that are filtered out or refused, and with plain amounts."""
        plan = self._plan
        frame = self._without_total(frame)
        if plan.where:
            meets = self._values.meeting(frame, plan.where, plan.fields)
            self._omissions.skip("filtered", int((~meets).sum()))
            frame = frame.filter(meets)
        for name in filter(None, [columns.basket, plan.id]):
            if missing := frame[name].null_count():
                line = frame[LINE].filter(frame[name].is_null())[0]
                cause = f"the row has an item, but nothing under {name!r}"
                self._omissions.refuse(self._file.fault(line, cause), missing)
                frame = frame.filter(frame[name].is_not_null())
        for name in dict.fromkeys(columns.amounts):
            amounts = self._values.amounts(frame, name).alias(name)
            frame = frame.with_columns(amounts).filter(amounts.is_not_null())
        return frame

    def _without_total(self, frame: pl.DataFrame) -> pl.DataFrame:
        line, *cells = frame.row(-1)
        words = [c for c in cells if isinstance(c, str) and not NUMBER.fullmatch(c)]
        if len(words) != 1 or not TOTAL.fullmatch(words[0]) or cells.count(None) + 2 > len(cells):
            return frame
        column = frame.to_series(1 + cells.index(words[0]))
        if (column == words[0]).sum() > 1 or column.name in self._plan.asked.items:
            return frame
        self._omissions.refuse(self._file.fault(line, "this looks like a row of totals"))
        return frame[:-1]

    def _batch(self, frame: pl.DataFrame, columns: ColumnRoles) -> Batch:
        plan = self._plan
        if columns.layout == "attributes":
            names = [name for name in columns.items if frame[name].dtype == pl.String]
            frame = frame.with_columns(self._spelt(frame, name) for name in names)
        items = items_of(frame, columns)
        groups = rows = items[ROW]
        if columns.are_items:
            texts = self._items.checked(items[ITEM], lambda item: frame[LINE][rows[item]])
            items = items.with_columns(texts)
        if columns.basket:
            labels = dict.fromkeys(filter(None, [columns.basket, *plan.times, plan.key, plan.id]))
            runs = [frame[name].rle_id() for name in labels]
            groups = sum(runs[1:], runs[0]).gather(rows)  # changes wherever any of them does
        data, lengths, first_rows, refused = packed(items, groups)
        if not columns.basket:
            self._omissions.skip("empty", frame.height - len(lengths))

        firsts = frame[first_rows]
        lines = firsts[LINE].to_numpy(writable=True)
        batch = Batch.of(Texts.end_to_end(data, lengths), offsets=lines)
        if columns.basket:
            batch.basket_ids = as_texts(self._spelt(firsts, columns.basket))
        batch.keys = as_texts(self._spelt(firsts, plan.key)) if plan.key else None
        batch.ids = as_texts(self._spelt(firsts, plan.id)) if plan.id else None
        batch = self._omissions.without(self._file, batch, refused)
        if plan.times:
            firsts = firsts.filter(~pl.int_range(pl.len()).is_in(list(refused)))
            times = self._values.times(firsts, plan.times)
            batch.times = times.fill_null(0).to_numpy(writable=True)
            batch = batch[times.is_not_null().to_numpy()] if times.has_nulls() else batch
        return batch

    def _spelt(self, frame: pl.DataFrame, name: str) -> pl.Series:
        texts = as_text(frame[name]).alias(ITEM)  # Polars takes a name like ^a$ for a pattern
        return self._spellings[name].checked(texts, frame[LINE].item).alias(name)


def _with_any(frame: pl.DataFrame, names: list[str] | tuple[str, ...]) -> pl.DataFrame:
    """A total, a footnote or a blank row has nothing to count."""
    if not all(frame[name].has_nulls() for name in names):
        return frame
    return frame.filter(pl.any_horizontal(frame[name].is_not_null() for name in names))
