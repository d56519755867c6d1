"""A table's amounts and times, and the cells that a condition tests."""

import re
from collections.abc import Callable, Mapping

import polars as pl

from consumer.decoding.times import TimeReader
from consumer.files.numbers import NumberReader
from consumer.files.omissions import Omissions
from consumer.files.options import FileOptions
from consumer.files.tables.table import LINE, Table
from miner import Condition
from miner.frames.cells import as_text, is_list
from miner.frames.packing import escaped, joined

INTEGER = r"^-?(0|[1-9][0-9]*)$"
# As $2.50, (3), 3- and 2 kg are, and 85123A and C536379 are not.
DECORATED_NUMBER = re.compile(r"\W*\d[\d.,]*+(\W.*)?")


class Distinct:
    """A column's distinct cells, as `texts`, so that each is read only once."""

    def __init__(self, column: pl.Series) -> None:
        cells = as_text(column).fill_null("")
        self.texts = cells.unique(maintain_order=True)
        self.places = cells.cast(pl.Enum(self.texts)).to_physical()
        """Each row's text, by its place in `texts`."""


class Values:
    """Each method gives null for a row that is unreadable, having refused it."""

    def __init__(self, table: Table, options: FileOptions, omissions: Omissions) -> None:
        self._table = table
        self._options = options
        self._omissions = omissions
        self._numbers: dict[str, NumberReader] = {}

    def amounts(self, frame: pl.DataFrame, name: str) -> pl.Series:
        """As JSON numbers."""
        if is_list(frame[name]):
            return frame[name]
        cells = Distinct(frame[name])
        numbers = self._number_reader(frame[name], cells)

        def amount(text: str) -> str:
            if not text:
                raise ValueError(f"the amount under {name!r} is missing")
            if (number := numbers.read(text)) is None:
                raise ValueError(f"the amount {text[:40]!r} under {name!r} is not a plain number")
            return str(number)

        return self._read(cells, frame[LINE], amount, pl.String).gather(cells.places)

    def times(self, frame: pl.DataFrame, names: list[str]) -> pl.Series:
        """In milliseconds. Several columns are joined by a space."""
        options = self._options
        is_typed = all(frame[name].dtype.is_temporal() for name in names)
        form = None if is_typed else options.time_format
        reader = TimeReader(options.time_unit, form, options.time_zone, "--time-")
        parts = pl.DataFrame([as_text(frame[name]).fill_null("") for name in dict.fromkeys(names)])
        cells = Distinct(parts.select(pl.concat_str(pl.all(), separator=" ")).to_series())
        return self._read(cells, frame[LINE], reader.read, pl.Int64).gather(cells.places)

    def meeting(
        self, frame: pl.DataFrame, condition: Condition, columns: Mapping[str, str]
    ) -> pl.Series:
        """Whether each row meets the condition. `columns` has the header of each of its fields."""
        records, places = pl.Series([""]), pl.zeros(frame.height, pl.UInt64, eager=True)
        for field, name in columns.items():
            items, more = self._items(frame, condition, field, name)
            if len(records) == 1:
                records, places = records + items, more.cast(pl.UInt64)
            else:  # only the combinations that occur
                pairs = places * len(items) + more
                found = pairs.unique().sort()
                records = records.gather(found // len(items)) + items.gather(found % len(items))
                places = found.search_sorted(pairs).cast(pl.UInt64)
        holds = pl.Series(condition.holds(joined(records.fill_null(""), "\n")))
        return holds.set(records.is_null(), None).gather(places)

    def _items(
        self, frame: pl.DataFrame, condition: Condition, field: str, name: str
    ) -> tuple[pl.Series, pl.Series]:
        """Cells as packed `field=value` items, and each row's place among them.

        A number or a flag is there twice: as it is written, and in its plain form.
        """
        if is_list(frame[name]):
            members = frame.select(LINE, frame[name]).explode(name, empty_as_null=True)
            items, places = self._items(members, condition, field, name)
            members = pl.DataFrame({"line": members[LINE], "items": items.gather(places)})
            lists = members.group_by("line", maintain_order=True).agg("items")["items"]
            return lists.list.join(""), pl.int_range(len(lists), dtype=pl.UInt64, eager=True)
        cells = Distinct(frame[name])
        plain = self._plain_form(frame[name], cells, condition, field)
        forms = (cells.texts, self._read(cells, frame[LINE], plain, pl.String))
        written, plains = (escaped(f"{field}=" + texts) + "\t" for texts in forms)
        return (written + plains).set(cells.texts == "", ""), cells.places

    def _plain_form(
        self, column: pl.Series, cells: Distinct, condition: Condition, field: str
    ) -> Callable[[str], str]:
        name, is_ordered = column.name, field in condition.numeric_fields(by_order=True)
        is_numeric = field in condition.numeric_fields()
        numbers = self._number_reader(column, cells) if is_numeric else None

        def plain(text: str) -> str:
            if text.lower() in ("true", "false"):
                return text.lower()
            if not numbers or not text:
                return text
            if (number := numbers.read(text)) is not None:
                return str(number)
            if DECORATED_NUMBER.fullmatch(text):
                raise ValueError(f"{text[:40]!r} under {name!r} is not a plain number")
            if is_ordered:
                cause = "is no number, so it is neither above nor below one"
                self._omissions.note(f"text in {name}", f"{text[:40]!r} under {name!r} {cause}.")
            return text

        return plain

    def _number_reader(self, column: pl.Series, cells: Distinct) -> NumberReader:
        """The column's own, which has now seen these cells too."""
        mark = "." if column.dtype.is_numeric() else self._options.decimal
        fresh = NumberReader(mark, self._table.has_decimal_points, "--decimal")
        numbers = self._numbers.setdefault(column.name, fresh)
        numbers.learn(cells.texts.filter(~cells.texts.str.contains(INTEGER)).to_list())
        return numbers

    def _read(
        self,
        cells: Distinct,
        lines: pl.Series,
        read: Callable[[str], object],
        dtype: type[pl.DataType],
    ) -> pl.Series:
        """A value for each of `cells.texts`."""
        values: list[object] = []
        first_cause = None
        for text in cells.texts.to_list():
            try:
                values.append(read(text))
            except ValueError as error:
                values.append(None)
                first_cause = first_cause or str(error)
        found = pl.Series(values, dtype=dtype)
        if first_cause:
            faulty = lines.filter(found.is_null().gather(cells.places))
            self._omissions.refuse(self._table.file.fault(faulty[0], first_cause), len(faulty))
        return found
