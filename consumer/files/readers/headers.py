"""Finds the columns that the options name, and decides which others to read."""

import re
from collections import Counter
from typing import NamedTuple

from consumer.decoding.filters import where_condition
from consumer.errors import BadSettings
from consumer.files.omissions import NOT_APPLIED, Omissions
from consumer.files.options import ReadOptions
from consumer.files.readers.doubts import refuse_false_header
from consumer.files.tables.table import Header, Table
from consumer.settings import InputSettings
from consumer.settings.paths import JsonPath
from miner import BadQuery, Condition
from miner.frames.columns import ColumnRoles, other_columns

QUANTITY = re.compile(r"quantity|qty", re.IGNORECASE)


class Plan(NamedTuple):
    """Every column is named as the header spells it."""

    header: Header
    places: list[int]
    """Of all the columns to read."""
    asked: ColumnRoles
    others: tuple[str, ...]
    """Where the items may be, if their columns were not named."""
    times: list[str]
    key: str | None
    id: str | None
    where: Condition | None
    fields: dict[str, str]
    """The column of each field in `where`."""


def plan_of(
    table: Table, options: ReadOptions, settings: InputSettings, omissions: Omissions
) -> Plan:
    """--input-where replaces the filter of `settings`."""
    file = table.file
    named = [*options.item_column, *options.label_columns, *options.amount_column]
    where = _row_condition(options.input_where) if options.input_where else None
    header = _header(table, options, [*named, *(where.fields if where else ())])

    def spelt(name: str) -> str:
        if (place := header.place_of(name)) is None:
            raise file.fault(header.line, f"no column is called {name!r}: it has {header.cells}")
        return header.cells[place]

    fields = {field: spelt(field) for field in where.fields} if where else {}
    if not where and (where := where_condition(settings)):
        names = {field: _column_of(field, header, settings) for field in where.fields}
        if any(header.place_of(name) is not None for name in names.values()):
            fields = {field: spelt(name) for field, name in names.items()}
        else:
            omissions.note("filter", NOT_APPLIED.format(file.name))
            where = None
    if where and (where.items or where.uses_size):
        raise BadSettings("a table's filter tests its columns: has() and size() go in --where")
    used = list(map(spelt, named))
    others = () if options.item_column else other_columns(header.cells, used)
    if others and options.header is None and header.line:
        refuse_false_header(file, header, table.sample())
    read = dict.fromkeys([*used, *fields.values(), *others])
    if not read:
        raise file.fault(header.line, "no column has a header")
    if twice := [name for name, uses in Counter(header.cells).items() if uses > 1 and name in read]:
        raise file.fault(header.line, f"two columns are called {twice[0]!r}")
    if not where and not options.layout:
        _note_returns(table, header, omissions)
    try:
        asked = ColumnRoles(
            tuple(map(spelt, options.item_column)),
            options.basket_column and spelt(options.basket_column),
            tuple(map(spelt, options.amount_column)),
            options.layout,
            "\t" if options.item_separator in ("tab", r"\t") else options.item_separator,
            file.option,
        )
    except ValueError as error:
        raise BadSettings(str(error)) from None
    return Plan(
        header,
        list(map(header.cells.index, read)),
        asked,
        others,
        list(map(spelt, options.time_column)),
        options.key_column and spelt(options.key_column),
        options.id_column and spelt(options.id_column),
        where,
        fields,
    )


def _header(table: Table, options: ReadOptions, names: list[str]) -> Header:
    if options.header is not False or table.file.binary == "parquet":
        return table.require_header(list(dict.fromkeys(names)))
    width = max((len(row.cells) for row in table.sample()), default=1)
    return Header(0, [str(number) for number in range(1, width + 1)], [])


def _row_condition(text: str) -> Condition:
    try:
        return Condition(text)
    except BadQuery as error:
        raise BadSettings(f"--input-where: {error}") from None


def _column_of(field: str, header: Header, settings: InputSettings) -> str:
    """A field of `[input]` is the column of its own name, or else of its path's."""
    if header.place_of(field) is not None:
        return field
    return JsonPath(settings.fields.get(field, field)).name


def _note_returns(table: Table, header: Header, omissions: Omissions) -> None:
    for place, name in enumerate(header.cells):
        for row in table.sample() if QUANTITY.fullmatch(name) else ():
            if "".join(row.cells[place : place + 1]).startswith("-"):
                omissions.note(
                    "returns",
                    f"{table.file.place(row.line)} has a negative {name}, and counts as a sale. "
                    f'--input-where "{name} > 0" leaves returns out.',
                )
