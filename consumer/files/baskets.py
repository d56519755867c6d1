"""Files of baskets, in any of the formats, as one stream of batches."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np

import miner
from consumer.batches.batch import Batch
from consumer.errors import BadSettings
from consumer.files.formats import Opened, opened
from consumer.files.joining import joined_by_id, latest_by_id
from consumer.files.omissions import NOT_APPLIED, Omissions
from consumer.files.options import ReadOptions
from consumer.files.readers import records
from consumer.files.readers.columns import ColumnReader
from consumer.files.readers.documents import json_documents, json_lines
from consumer.files.readers.plain import dat_batches, row_batches
from consumer.files.readers.spelling import lookalikes
from consumer.files.source import BadFile, File
from consumer.files.tables import open_table
from consumer.settings import InputSettings
from consumer.settings.input import FROM_KEY
from consumer.wording import counted
from miner.frames.packing import overfull
from miner.jit.compiling import Array

SAMPLE_BASKETS = 2000
JSON_FORMATS = ("jsonl", "json", "array")


class BasketFiles:
    """Enter it, and read it once. A batch's offsets are lines, counted on through the files."""

    def __init__(
        self,
        paths: Sequence[Path],
        options: ReadOptions,
        settings: InputSettings,
        show: Callable[[str], None] = lambda text: None,
    ) -> None:
        if options.time_unit and options.time_format:
            raise BadSettings("pass --time-unit or --time-format, not both")
        self.omissions = Omissions(options.skip_unreadable)
        self._files = [File(path, options.encoding, show=show) for path in paths]
        self._options = options
        self._settings = settings
        self._lines_before: list[int] = []
        self._open = ExitStack()
        self._in_several_files = 0

    def __enter__(self) -> Self:
        options, settings = self._options, self._settings
        with ExitStack() as first:
            self._first = self._opened(first.enter_context(self._files[0]))
            self.is_json = self._first.format in JSON_FORMATS
            if self.is_json:
                self._records = records.JsonReader(settings, options, self.omissions)
                settings = self._records.settings
            self._open = first.pop_all()
        self.is_pipe = self._files[0].is_pipe
        self.has_times = settings.has_own_time if self.is_json else bool(options.time_column)
        self.has_amounts = bool(settings.amount if self.is_json else options.amount_column)
        self.has_basket_ids = bool(options.basket_column) or (
            self.is_json and settings.basket_id not in (None, FROM_KEY)
        )
        self.has_ids = self.is_json and settings.id not in (None, FROM_KEY)
        """Whether a record may replace or delete an earlier one."""
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def batches(self) -> Iterator[Batch]:
        """A record for each line, or for each run of rows. Baskets that share an id stay apart."""
        last = 0
        for number, file in enumerate(self._files):
            self._lines_before.append(last)
            with self._open:
                text = self._opened(self._open.enter_context(file)) if number else self._first
                if (text.format in JSON_FORMATS) != self.is_json and not text.is_empty:
                    raise BadSettings(f"{file.name}: JSON and tables can't be read together")
                for batch in filter(len, self._read(file, text)):
                    if last == self._lines_before[-1]:
                        self._note_lookalikes(file, batch)
                    batch.offsets = batch.offsets.astype(np.int64) + self._lines_before[-1]
                    last = int(batch.offsets[-1])
                    yield batch
        if self.is_json:
            self._records.require_a_basket(self._files[0].name)

    def whole_baskets(self) -> Iterator[Batch]:
        """As `batches`, with all the records that share an id as one basket.

        Such baskets come in the order of their times, so then offsets need not rise.
        """
        if not self.has_basket_ids:
            yield from self.batches()
            return
        parts: Iterator[Batch] = map(_sound, self.batches())
        for batch in joined_by_id(
            latest_by_id(parts) if self.has_ids else parts, self._count_joins
        ):
            baskets = batch.baskets  # whose parts were each small enough
            refused = overfull(baskets.data, baskets.starts, baskets.ends)
            yield self.omissions.without(self, batch, refused)
        if self._in_several_files:
            joined = counted(self._in_several_files, "basket")
            self.omissions.note("joins", f"Joined {joined} from rows in several files, by id.")

    def fault(self, line: int, cause: str) -> BadFile:
        """`line` is an offset."""
        number = bisect_left(self._lines_before, line) - 1
        return self._files[number].fault(line - self._lines_before[number], cause)

    def _opened(self, file: File) -> Opened:
        return opened(file, self._options, records.lists_are_records(self._settings, self._options))

    def _read(self, file: File, text: Opened) -> Iterator[Batch]:
        options, omissions = self._options, self.omissions
        if text.is_empty and len(self._files) > 1:
            omissions.note("empty", f"{file.name} is empty.")
            return iter(())
        if text.format in JSON_FORMATS:
            values = (
                json_lines(file.lines(text.pieces))
                if text.format == "jsonl"
                else json_documents(file, text.pieces, in_array=text.format == "array")
            )
            return self._records.batches(file, file.ahead(values), in_array=text.format == "array")
        has_columns = options.needs_columns or file.binary == "parquet"
        if not has_columns and (self._settings.where or self._settings.where_not):
            omissions.note("filter", NOT_APPLIED.format(file.name))
        if text.format == "dat":
            blocks = file.lines(text.pieces)
            return file.ahead(dat_batches(file, blocks, bool(options.format), omissions))
        table = open_table(file, options.delimiter, options.sheet, text.pieces)
        if has_columns:
            return ColumnReader(table, options, self._settings, omissions).batches()
        return file.ahead(row_batches(table, options, omissions))

    def _note_lookalikes(self, file: File, first: Batch) -> None:
        baskets = first.baskets[first.sound][:SAMPLE_BASKETS]
        if pair := lookalikes(miner.unpack(baskets.joined())):
            sentence = f"{file.name} has both {pair[0]!a} and {pair[1]!a}, which are two items."
            self.omissions.note("lookalikes", sentence)

    def _count_joins(self, firsts: Array, lasts: Array) -> None:
        files = [np.searchsorted(self._lines_before, lines) for lines in (firsts, lasts)]
        self._in_several_files += int((files[0] != files[1]).sum())


def _sound(batch: Batch) -> Batch:
    batch.messages = None
    return batch if batch.sound.all() else batch[batch.sound]
