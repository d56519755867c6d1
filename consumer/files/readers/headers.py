"""Finds the columns that the options name, and decides which others to read."""

import re
from collections import Counter
from typing import NamedTuple

from consumer.errors import BadSettings
from consumer.files.omissions import Omissions
from consumer.files.options import ReadOptions
from consumer.files.readers.doubts import refuse_false_header
from consumer.files.tables.table import Header, Table
from miner import BadQuery, Condition
from miner.frames.columns import Columns, other_columns

QUANTITY = re.compile(r"quantity|qty", re.IGNORECASE)


class Plan(NamedTuple):
    """Every column is named as the header spells it."""

    header: Header
    places: list[int]
    """Of all the columns to read."""
    asked: Columns
    others: tuple[str, ...]
    """Where the items may be, if their columns were not named."""
    times: list[str]
    key: str | None
    id: str | None
    where: Condition | None
    fields: dict[str, str]
    """The column of each field in `where`."""


def plan_of(
    table: Table, options: ReadOptions, where: Condition | None, omissions: Omissions
) -> Plan:
    """--input-where replaces `where`, the filter of `[input]`."""
    file = table.file
    named = [*options.item_column, *options.label_columns, *options.amount_column]
    if options.input_where:
        where = _row_condition(options.input_where)
    header = _header(
        table, options, [*named, *(where.fields if where and options.input_where else ())]
    )

    def spelt(name: str) -> str:
        if (place := header.place_of(name)) is None:
            raise file.fault(header.line, f"no column is called {name!r}: it has {header.cells}")
        return header.cells[place]

    if where and all(header.place_of(field) is None for field in where.fields):
        cause = (
            f"{file.name} has no column {where.fields[0]!r}" if where.fields else "it names none"
        )
        omissions.note("filter", f"The filter of [input] was not applied: {cause}.")
        where = None
    fields = {field: spelt(field) for field in where.fields} if where else {}
    used = list(map(spelt, named))
    others = () if options.item_column else other_columns(header.cells, used)
    if others and options.header is None and header.line:
        refuse_false_header(file, header, table.sample())
    read = dict.fromkeys([*used, *fields.values(), *others])
    if twice := [name for name, uses in Counter(header.cells).items() if uses > 1 and name in read]:
        raise file.fault(header.line, f"two columns are called {twice[0]!r}")
    if not where and not options.layout:
        _note_returns(table, header, omissions)
    try:
        asked = Columns(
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
        condition = Condition(text)
    except BadQuery as error:
        raise BadSettings(f"--input-where: {error}") from None
    if condition.items or condition.uses_size:
        raise BadSettings("--input-where tests a row's columns: has() and size() go in --where")
    return condition


def _note_returns(table: Table, header: Header, omissions: Omissions) -> None:
    for place, name in enumerate(header.cells):
        for row in table.sample() if QUANTITY.fullmatch(name) else ():
            if "".join(row.cells[place : place + 1]).startswith("-"):
                omissions.note(
                    "returns",
                    f"{table.file.place(row.line)} has a negative {name}, and counts as a sale. "
                    f'--input-where "{name} > 0" leaves returns out.',
                )
