"""Weights, from a CSV file and from the values of a weights topic."""

import re
from collections.abc import Iterator
from itertools import chain, starmap

import orjson

from consumer.errors import BadSettings
from consumer.reading.tables import DELIMITERS, Row, Table
from consumer.reading.text import BadFile, TextFile
from consumer.settings.input import WeightsFile
from miner import Weights

DEFAULT_COLUMNS = ("item", "weight")
# For each decimal mark, the numbers that can be read with it. The other mark groups thousands.
NUMBERS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other} '\u00a0\u202f\u2019]\d{{3}})+|\d+)"
        rf"(\{mark}\d*)?|\{mark}\d+)([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in ((".", ","), (",", "."))
}
# A weight, or one of the ways in which a missing one is spelt.
NO_HEADER = re.compile(r"\d|^(#.*|n/?a|nan|-?inf(inity)?|null|none|tb[cd]|[-?]*)$", re.IGNORECASE)
GROUPING = {mark: re.compile(rf"[^\d{mark}eE+-]") for mark in NUMBERS}


def read_weight(value: bytes) -> float:
    """A weights topic's value: a JSON number, or an object with one under "weight"."""
    weight = orjson.loads(value)
    if isinstance(weight, dict):
        weight = weight.get("weight")
    if type(weight) not in (int, float):
        raise ValueError('a weight is a JSON number, or an object with one under "weight"')
    return _checked("the item", weight)


def read_weights(settings: WeightsFile, options: str = "weights.") -> dict[str, float]:
    """The weights in `settings.file`, or none without one. `options` is as for `TextFile`."""
    if settings.file is None:
        return {}
    try:
        with TextFile(settings.file, settings.encoding, options) as file:
            table = Table(file, file.chunks(), settings.delimiter)
            delimiter, rows = _rows(table, settings)
            decimal = settings.decimal or _decimal_mark(rows, delimiter)
            weights = _weights(file, rows, decimal)
    except BadFile as error:
        raise BadSettings(str(error)) from None
    if not weights:
        raise BadSettings(f"{settings.file} holds no weights")
    return weights


def _rows(table: Table, settings: WeightsFile) -> tuple[str, list[Row]]:
    """The delimiter, and each row's item and weight."""
    named = (settings.item_column, settings.weight_column)
    names = [name or default for name, default in zip(named, DEFAULT_COLUMNS, strict=True)]
    if header := table.require_header(names) if any(named) else table.find_header(names):
        return header.delimiter, [
            (line, cells)
            for lines, columns in table.columns(header)
            for line, *cells in zip(lines, *columns, strict=True)
            if any(cells)
        ]

    # Decimal commas put commas on every line of a semicolon file, but not the other way round.
    lines = [marks for _, marks in table.delimiters_by_line() if marks]
    used = (mark for mark in DELIMITERS if 2 * sum(mark in marks for marks in lines) > len(lines))
    delimiter = table.delimiter or next(used, ",")
    rows = list(_two_columns(table, delimiter))
    if rows and not NO_HEADER.search(rows[0][1][1]):
        del rows[0]  # a header under other names
    return delimiter, rows


def _two_columns(table: Table, delimiter: str) -> Iterator[Row]:
    for line, untrimmed in chain.from_iterable(starmap(zip, table.rows(delimiter))):
        cells = [cell.strip() for cell in untrimmed]
        if any(cells[2:]):
            raise table.file.fault(
                line,
                f"more than two cells: name the columns with {table.file.option('item_column')} "
                f"and {table.file.option('weight_column')}, "
                f"or quote a cell that holds {delimiter!r}",
            )
        if any(cells):
            yield line, [*cells, ""][:2]


def _decimal_mark(rows: list[Row], delimiter: str) -> str | None:
    """The mark, if the numbers that fit only one agree on it. Commas as delimiters imply points."""
    texts = {text for _, (_, text) in rows}
    fits = [[mark for mark in NUMBERS if NUMBERS[mark].fullmatch(text)] for text in texts]
    certain = {marks[0] for marks in fits if len(marks) == 1}
    if len(certain) == 1:
        return certain.pop()
    return "." if delimiter == "," and not any("," in text for text in texts) else None


def _weights(file: TextFile, rows: list[Row], decimal: str | None) -> dict[str, float]:
    weights: dict[str, float] = {}
    first_lines: dict[str, int] = {}
    for line, (item, text) in rows:
        try:
            if not item:
                raise ValueError("the weight has no item")
            weight = _checked(item, _number(item, text, decimal, file.option("decimal")))
        except ValueError as error:
            raise file.fault(line, str(error)) from None
        first_line = first_lines.setdefault(item, line)
        if weights.setdefault(item, weight) != weight:
            cause = f"{item!r} weighs {text} here, but {weights[item]:.15g} on line {first_line}"
            raise file.fault(line, cause)
    return weights


def _number(item: str, text: str, decimal: str | None, option: str) -> float:
    if not text:
        raise ValueError(f"the weight of {item!r} is missing")
    readings = {
        float(GROUPING[mark].sub("", text).replace(mark, "."))
        for mark in decimal or NUMBERS
        if NUMBERS[mark].fullmatch(text)
    }
    if not readings:
        raise ValueError(f"the weight of {item!r} is {text[:40]!r}, which is not a plain number")
    if len(readings) > 1:
        raise ValueError(
            f"{text} could be {min(readings):.15g} or {max(readings):.15g}: "
            f"state the decimal mark with {option}"
        )
    return readings.pop()


def _checked(item: str, weight: float) -> float:
    if weight < 0:
        raise ValueError(f"the weight of {item!r} is negative: {weight:.15g}")
    return Weights({item: weight}).by_item[item]
