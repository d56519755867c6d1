"""A table's numbers, times and conditions. Each distinct cell is read once."""

import re
from collections.abc import Callable, Mapping

import polars as pl

from consumer.decoding.times import TimeReader
from consumer.files.numbers import NumberReader
from consumer.files.omissions import Omissions
from consumer.files.options import FileOptions
from consumer.files.tables.table import LINE, Table
from miner import Condition
from miner.conditions.syntax import FieldTest, OneOf, Range, tests_in
from miner.frames.cells import as_text, is_list
from miner.frames.packing import escaped, joined

INTEGER = r"^-?(0|[1-9][0-9]*)$"
# As $2.50, (3), 3- and 2 kg are, and 85123A and C536379 are not.
DECORATED_NUMBER = re.compile(r"\W*\d[\d.,]*+(\W.*)?")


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

        def amount(text: str) -> str:
            if not text:
                raise ValueError(f"the amount under {name!r} is missing")
            if (number := numbers.read(text)) is None:
                raise ValueError(f"the amount {text[:40]!r} under {name!r} is not a plain number")
            return str(number)

        texts, numbers = self._with_numbers(frame[name])
        return self._each(texts, frame[LINE], amount, pl.String)

    def times(self, frame: pl.DataFrame, names: list[str]) -> pl.Series:
        """In milliseconds. Several columns are joined by a space."""
        options = self._options
        is_typed = all(frame[name].dtype.is_temporal() for name in names)
        form = None if is_typed else options.time_format
        reader = TimeReader(options.time_unit, form, options.time_zone, "--time-")
        parts = pl.DataFrame([as_text(frame[name]).fill_null("") for name in dict.fromkeys(names)])
        texts = parts.select(pl.concat_str(pl.all(), separator=" ")).to_series()
        return self._each(texts, frame[LINE], reader.read, pl.Int64)

    def meeting(
        self, frame: pl.DataFrame, condition: Condition, columns: Mapping[str, str]
    ) -> pl.Series:
        """Whether each row meets the condition. `columns` has the header of each of its fields."""
        fields = [self._field(frame, condition, *named) for named in columns.items()]
        records = pl.DataFrame(fields).select(pl.concat_str(pl.all())).to_series()
        distinct = records.drop_nulls().unique()
        holds = pl.Series(condition.holds(joined(distinct, "\n")))
        return records.is_in(distinct.filter(holds).implode())

    def _field(self, frame: pl.DataFrame, condition: Condition, field: str, name: str) -> pl.Series:
        """Each cell as packed `field=value` items: as it is, and as a plain number or flag."""
        comparisons = [
            test.comparison
            for test in tests_in(condition.root)
            if isinstance(test, FieldTest) and test.field == field and _is_numeric(test)
        ]
        is_ordered = any(isinstance(comparison, Range) for comparison in comparisons)

        def plain(text: str) -> str:
            if text.lower() in ("true", "false"):
                return text.lower()
            if not comparisons or not text:
                return text
            if (number := numbers.read(text)) is not None:
                return str(number)
            if DECORATED_NUMBER.fullmatch(text):
                raise ValueError(f"{text[:40]!r} under {name!r} is not a plain number")
            if is_ordered:
                cause = "is no number, so it is neither above nor below one"
                self._omissions.note(f"text in {name}", f"{text[:40]!r} under {name!r} {cause}.")
            return text

        def items(texts: pl.Series) -> pl.Series:
            return (escaped(f"{field}=" + texts) + "\t").set(texts == "", "")

        if is_list(frame[name]):
            members = frame.select(LINE, frame[name]).explode(name, empty_as_null=True)
            members = members.with_columns(self._field(members, condition, field, name).alias(name))
            lists = members.group_by(LINE, maintain_order=True).agg(pl.all())
            return lists[name].list.join("").alias(field)
        texts, numbers = self._with_numbers(frame[name], learn=bool(comparisons))
        plains = self._each(texts, frame[LINE], plain, pl.String)
        both = items(texts) if plains.equals(texts) else items(texts) + items(plains)
        return both.alias(field)

    def _with_numbers(
        self, column: pl.Series, learn: bool = True
    ) -> tuple[pl.Series, NumberReader]:
        mark = "." if column.dtype.is_numeric() else self._options.decimal
        fresh = NumberReader(mark, self._table.has_decimal_points, "--decimal")
        numbers = self._numbers.setdefault(column.name, fresh)
        texts = as_text(column).fill_null("")
        if learn:
            distinct = texts.unique()
            numbers.learn(distinct.filter(~distinct.str.contains(INTEGER)).to_list())
        return texts, numbers

    def _each(
        self,
        texts: pl.Series,
        lines: pl.Series,
        read: Callable[[str], object],
        dtype: type[pl.DataType],
    ) -> pl.Series:
        distinct = texts.unique(maintain_order=True)
        values: list[object] = []
        first_cause = None
        for text in distinct.to_list():
            try:
                values.append(read(text))
            except ValueError as error:
                values.append(None)
                first_cause = first_cause or str(error)
        found = texts.replace_strict(distinct, pl.Series(values, dtype=dtype), return_dtype=dtype)
        if first_cause:
            fault = self._table.file.fault(lines.filter(found.is_null())[0], first_cause)
            self._omissions.refuse(fault, found.null_count())
        return found.cast(dtype)


def _is_numeric(test: FieldTest) -> bool:
    match test.comparison:
        case OneOf(values):
            return not all(isinstance(value, str) for value in values)
        case Range(low, high):
            return not isinstance(low, str) and not isinstance(high, str)
    return False
