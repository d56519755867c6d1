"""Weights, from a file and from the values of a weights topic."""

import re
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

import orjson

from consumer.errors import BadSettings
from consumer.files.lookups import Rows, open_lookup, rows_of
from consumer.files.numbers import WHOLE, NumberReader
from consumer.files.source import File
from consumer.settings.weights import WeightsFile
from miner import Weights

if TYPE_CHECKING:
    from consumer.files.tables.table import Table

DEFAULT_COLUMNS = ("item", "weight")
# A weight, or one of the ways in which a missing one is spelt.
NO_HEADER = re.compile(r"\d|^(#.*|n/?a|nan|-?inf(inity)?|null|none|tb[cd]|[-?]*)$", re.IGNORECASE)


def read_weight(value: bytes) -> float:
    """A weights topic's value: a JSON number, or an object with one under "weight"."""
    weight = orjson.loads(value)
    if isinstance(weight, dict):
        weight = weight.get("weight")
    if type(weight) not in (int, float):
        raise ValueError('a weight is a JSON number, or an object with one under "weight"')
    return _checked("the item", weight)


def read_weights(settings: WeightsFile, options: str = "weights.") -> dict[str, float]:
    """The weights in `settings.file`, or none without one. `options` is as for `File`."""
    if settings.file is None:
        return {}
    with open_lookup(settings.file, settings.encoding, settings.delimiter, options) as table:
        rows = _rows(table, settings)
        option = table.file.option("decimal")
        numbers = NumberReader(settings.decimal, table.has_decimal_points, option)
        numbers.learn({text for _, (_, text) in rows})
        weights = _weights(table.file, rows, numbers)
    if not weights:
        raise BadSettings(f"{settings.file} holds no weights")
    if all(map(WHOLE.fullmatch, weights)):  # as in a file of baskets, 12.0 is then 12 too
        return {item.removesuffix(".0"): weight for item, weight in weights.items()} | weights
    return weights


def _rows(table: "Table", settings: WeightsFile) -> Rows:
    """Each row's item and weight."""
    named = (settings.item_column, settings.weight_column)
    names = [name or default for name, default in zip(named, DEFAULT_COLUMNS, strict=True)]
    if header := table.require_header(names) if any(named) else table.find_header(names):
        return rows_of(table, header, header.places)
    rows: Rows = []
    for frame in table.cells():
        for line, row in groupby(frame.iter_rows(), itemgetter(0)):
            cells = [cell or "" for _, cell in row]
            if any(cells[2:]):
                raise table.file.fault(
                    line,
                    "more than two cells: name the columns with "
                    f"{table.file.option('item_column')} and {table.file.option('weight_column')}, "
                    "or quote a cell that holds the delimiter",
                )
            if any(cells):
                rows.append((line, [*cells, ""][:2]))
    has_header = rows and not NO_HEADER.search(rows[0][1][1])  # under other names
    return rows[1:] if has_header else rows


def _weights(file: File, rows: Rows, numbers: NumberReader) -> dict[str, float]:
    weights: dict[str, float] = {}
    first_lines: dict[str, int] = {}
    for line, (item, text) in rows:
        try:
            weight = _weight(item, text, numbers)
        except ValueError as error:
            raise file.fault(line, str(error)) from None
        first_line = first_lines.setdefault(item, line)
        if weights.setdefault(item, weight) != weight:
            cause = f"{item!r} weighs {text} here, but {weights[item]:.15g} on line {first_line}"
            raise file.fault(line, cause)
    return weights


def _weight(item: str, text: str, numbers: NumberReader) -> float:
    if not item:
        raise ValueError("the weight has no item")
    if not text:
        raise ValueError(f"the weight of {item!r} is missing")
    if (number := numbers.read(text)) is None:
        raise ValueError(f"the weight of {item!r} is {text[:40]!r}, which is not a plain number")
    return _checked(item, float(number))


def _checked(item: str, weight: float) -> float:
    if weight < 0:
        raise ValueError(f"the weight of {item!r} is negative: {weight:.15g}")
    return Weights({item: weight}).by_item[item]
