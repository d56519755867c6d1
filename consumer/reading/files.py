"""A file of baskets in any of the formats, as a stream of batches."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, compress, count
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import miner
from consumer.errors import BadSettings
from consumer.reading.batches import Batch, joined_by_id
from consumer.reading.decoder import Decoded, Decoder
from consumer.reading.fields import as_text, describe_paths
from consumer.reading.paths import JsonPath
from consumer.reading.rows import Columns, Rows, basket_rows, dat_rows, item_rows
from consumer.reading.tables import Table
from consumer.reading.text import BadFile, Chunk, TextFile
from consumer.reading.times import TimeReader
from consumer.settings.input import Delimiter, Encoding, InputSettings, TimeUnit, Zone
from consumer.settings.section import Section

Format = Literal["dat", "jsonl", "csv"]

FORMAT_OF_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".json": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}


class FileOptions(Section):
    """How to read a file of baskets."""

    format: Format | None = None
    """The format, where the file's name doesn't tell it."""
    encoding: Encoding = "utf-8"
    """The text encoding, such as cp1252 or utf-16."""
    delimiter: Delimiter | None = None
    """Between CSV cells: a character, or tab. Default: the one that the file uses."""
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    """Whether a CSV file with a basket a row starts with a header."""
    basket_column: str | None = None
    """With an item a row: the column of the basket's id. In JSON Lines, a column is a path."""
    item_column: tuple[str, ...] = ()
    """With an item a row: the column of the item. Repeat it for several."""
    time_column: tuple[str, ...] = ()
    """The column of the time. Repeat it for a date column and a time column."""
    time_unit: TimeUnit | None = None
    """What a time that is a number counts since the epoch."""
    time_format: str | None = None
    """A strptime format, for times that are not ISO 8601."""
    time_zone: Zone | None = None
    """The zone of times that state no offset. Default: UTC."""
    skip_unreadable: bool = False
    """Count a line whose basket can't be read and go on, as the worker does."""


class BasketFile:
    """Reads `file` once. `skipped` counts, by reason, the lines that gave no basket."""

    def __init__(
        self,
        file: TextFile,
        options: FileOptions,
        settings: InputSettings,
        key_column: str | None = None,
    ) -> None:
        self.file = file
        self.skipped: Counter[str] = Counter()
        self._options = options
        self._settings = settings
        self._key_column = key_column
        self._first_records: list[Any] = []
        chunks = file.chunks()
        first = next((chunk for chunk in chunks if "".join(chunk.lines).strip()), Chunk(1, []))
        self._chunks = chain([Chunk(1, ["\n"] * (first.first - 1) + first.lines)], chunks)
        self.format = options.format or self._implied_format("".join(first.lines))
        self._check_options()
        is_json = self.format == "jsonl"
        self.has_times = bool(options.time_column or (is_json and settings.time))
        self.has_ids = bool(options.basket_column) or (
            is_json and settings.basket_id not in (None, "key")
        )

    def batches(self) -> Iterator[Batch]:
        """A record for each line, or for each run of rows. Baskets that share an id stay apart."""
        found = False
        for batch in self._json_lines() if self.format == "jsonl" else map(_packed, self._rows()):
            self._account_for(batch)
            found = found or any(batch.decoded.baskets)
            yield batch
        if self._first_records and not found:
            raise BadFile(
                f"no line of {self.file.name} gave a basket. Check --item-column or [input]; "
                f"the fields found are: {describe_paths(self._first_records)}"
            )

    def whole_baskets(self) -> Iterator[Batch]:
        """As `batches`, with all the records that share an id as one basket."""
        if not self.has_ids:
            yield from self.batches()
            return
        for batch in joined_by_id(self.batches()):
            for place, basket in enumerate(batch.decoded.baskets):
                if len(basket) > 2 * miner.MAX_BASKET_ITEMS:  # its parts were small enough
                    [batch.decoded.baskets[place]], refused = miner.pack([_distinct(basket)])
                    batch.decoded.unreadable.update((place, why) for why in refused.values())
            self._account_for(batch)
            yield batch

    def _implied_format(self, start: str) -> Format:
        if self.file.suffix in FORMAT_OF_SUFFIX:
            return FORMAT_OF_SUFFIX[self.file.suffix]
        if start.lstrip().startswith(("[", "{")):
            return "jsonl"
        options = self._options
        is_table = options.item_column or options.delimiter or options.header is not None
        return "csv" if is_table else "dat"

    def _check_options(self) -> None:
        options = self._options
        named = options.basket_column or options.item_column or options.time_column
        if self.format == "dat" and (named or self._key_column):
            raise BadSettings(
                f"{self.file.name} is read as dat, which has no columns: see --format"
            )
        both = options.basket_column and options.item_column
        if self.format == "csv" and (named or self._key_column) and not both:
            raise BadSettings(
                "a CSV file with columns needs both --basket-column and --item-column"
            )
        if self.format == "jsonl" and max(len(options.item_column), len(options.time_column)) > 1:
            raise BadSettings("JSON Lines takes one path for the items, and one for the time")
        if options.time_unit and options.time_format:
            raise BadSettings("pass --time-unit or --time-format, not both")

    def _account_for(self, batch: Batch) -> None:
        unreadable = batch.decoded.unreadable
        if unreadable and not self._options.skip_unreadable:
            place = min(unreadable)
            why = unreadable[place].replace("input.time_", "--time-")
            why = why.replace("set input.items", "give their path with --item-column")
            raise self.file.fault(batch.lines[place], f"{why}. --skip-unreadable goes past it")
        self.skipped.update(batch.decoded.skipped.values())
        self.skipped.update("unreadable" for _ in unreadable)

    def _rows(self) -> Iterator[Rows]:
        options = self._options
        if self.format == "dat":
            return dat_rows(self.file, self._chunks, self.skipped, stated=bool(options.format))
        delimiter = options.delimiter or ("\t" if self.file.suffix == ".tsv" else None)
        table = Table(self.file, self._chunks, delimiter)
        if not options.basket_column:
            return basket_rows(table, options.header)
        columns = Columns(
            options.basket_column, options.item_column, options.time_column, self._key_column
        )
        times = TimeReader(options.time_unit, options.time_format, options.time_zone, "--time-")
        return item_rows(table, columns, times)

    def _json_lines(self) -> Iterator[Batch]:
        overrides = self._json_overrides()
        settings = self._settings.model_copy(update=overrides | {"format": "json"})
        try:
            decoder = Decoder(settings, self.file.name, warn=False)
            key = JsonPath(self._key_column) if self._key_column else None
        except ValueError as error:
            raise BadSettings(str(error)) from None
        for first, lines in self._chunks:
            values = list(map(bytes.strip, "".join(lines).encode().splitlines()))
            numbers = list(compress(count(first), values))
            values = list(filter(None, values))
            if not self._first_records and values[:1] in ([b"["], [b"{"]):
                cause = "this is one JSON document, not JSON Lines: `jq -c '.[]'` converts a list"
                raise self.file.fault(numbers[0], cause)
            decoded, records = decoder.decode_with_records(values)
            self._first_records = self._first_records or records[:20]
            keys = [as_text(value) or "" for value in key.values(records)] if key else None
            yield Batch(numbers, decoded, keys, None if overrides else values)

    def _json_overrides(self) -> dict[str, Any]:
        options = self._options
        given = {
            "items": next(iter(options.item_column), None),
            "time": next(iter(options.time_column), None),
            "basket_id": options.basket_column,
            **options.model_dump(include={"time_unit", "time_format", "time_zone"}),
        }
        if given["basket_id"] == "key":  # a file has no message key, so this is a field
            given["basket_id"] = "$.key"
        return {name: value for name, value in given.items() if value}


def _packed(rows: Rows) -> Batch:
    baskets, refused = miner.pack(rows.items)
    return Batch(rows.lines, Decoded(baskets, {}, refused, rows.times, rows.basket_ids), rows.keys)


def _distinct(basket: bytes) -> list[str]:
    return list(dict.fromkeys(miner.unpack(basket)))
