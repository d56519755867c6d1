"""`where`, `where_not` and `delete_where`: conditions on a record's fields."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import orjson

from consumer.batches.texts import Texts
from consumer.decoding.document import Document, float_text
from consumer.decoding.packing import Packer
from consumer.decoding.selection import Goal, Selector
from consumer.settings.input import InputSettings, Scalar
from consumer.settings.paths import JsonPath, is_pattern
from miner import Condition
from miner.jit.compiling import Array


def where_condition(settings: InputSettings) -> Condition | None:
    """`where` and `where_not` as one condition. A table's paths are the names of its fields."""
    where = settings.where
    parts = [f"({where})"] if isinstance(where, str) else _tests(where, "IN")
    parts += _tests(settings.where_not, "NOT IN")
    return Condition(" AND ".join(parts)) if parts else None


def _tests(table: Mapping[str, Sequence[Scalar]], operator: str) -> list[str]:
    """Values are compared as text, so 7 matches "7", as items do."""
    tests = []
    for path, values in table.items():
        choices = ", ".join(_quoted(_as_text(value), "'") for value in values)
        tests.append(_quoted(path, '"') + f" {operator} ({choices})")
    return tests


def _as_text(value: Scalar) -> str:
    if isinstance(value, float):
        return float_text(orjson.dumps(value)).decode()
    return str(value).lower() if isinstance(value, bool) else str(value)


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, 2 * quote) + quote


class Filter:
    """A name in the condition is one of `settings.fields`, or else a path."""

    def __init__(self, condition: Condition, settings: InputSettings) -> None:
        self.condition = condition
        in_tables = {
            *settings.where_not,
            *(settings.where if isinstance(settings.where, dict) else ()),
        }
        renamed = {
            name: path
            for name, path in settings.fields.items()
            if name not in in_tables and not is_pattern(name)
        }
        self.paths = {name: JsonPath(renamed.get(name, name)) for name in condition.fields}
        self._packer = Packer(for_conditions=True)

    @cached_property
    def _selector(self) -> Selector:
        goals = [Goal.field(name, path) for name, path in self.paths.items()]
        return Selector(goals, through_lists=True)

    def holds(self, document: Document, roots: Array, baskets: Texts) -> Array:
        """`baskets` are the records' own, for `has()` and `size()`."""
        fields = self._packer.pack(document, self._selector.find(document, roots)).baskets
        needs_baskets = self.condition.items or self.condition.uses_size
        return self.condition.holds(fields.lines(), baskets.lines() if needs_baskets else None)
