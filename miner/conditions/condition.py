"""A condition, checked and ready to test baskets."""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from miner.conditions.syntax import (
    And,
    FieldTest,
    Has,
    Node,
    OneOf,
    Range,
    SizeTest,
    Value,
    tests_in,
)

if TYPE_CHECKING:
    from miner.jit.compiling import Array


class Condition:
    """A test on a basket, such as `service = 'checkout' AND status >= 500`.

    Bad text raises BadQuery, which says at which character. docs/queries.md has the language.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.root = _parsed(text)
        tests = list(tests_in(self.root))
        self.fields = tuple(dict.fromkeys(t.field for t in tests if isinstance(t, FieldTest)))
        """The fields that it names, each once."""
        self.items = tuple(dict.fromkeys(t.item for t in tests if isinstance(t, Has)))
        """The items that it names in `has()`."""
        self.uses_size = any(isinstance(test, SizeTest) for test in tests)

    def numeric_fields(self, *, by_order: bool = False) -> set[str]:
        """The fields that it compares with a number; `by_order`, only as above or below one."""
        fields = set()
        for test in tests_in(self.root):
            match test:
                case FieldTest(field, Range(Decimal(), _) | Range(_, Decimal())):
                    fields.add(field)
                case FieldTest(field, OneOf(values)) if not by_order:
                    fields.update(field for value in values if isinstance(value, Decimal))
        return fields

    def required_values(self) -> list[tuple[str, Value]]:
        """A field and a value that will do, for each `=` or `IN` that a basket must meet."""
        return list(_required_values(self.root))

    def __repr__(self) -> str:
        return f"Condition({self.text!r})"

    def holds(self, lines: bytes, baskets: bytes | None = None) -> "Array":
        """A boolean for each packed basket. Each is followed by a newline, and may be empty.

        Given `baskets`, a line for each of `lines`, `has()` and `size()` look at those instead.
        """
        from miner.conditions.evaluating import evaluate_lines  # loads numba

        if baskets is None or not (self.items or self.uses_size):
            return evaluate_lines(self.root, lines, None)
        return evaluate_lines(self.root, baskets, lines)


def _required_values(node: Node) -> Iterator[tuple[str, Value]]:
    match node:
        case And(operands):
            for operand in operands:
                yield from _required_values(operand)
        case FieldTest(field, OneOf(values)):
            yield field, min(values, key=str)


@lru_cache(maxsize=256)
def _parsed(text: str) -> Node:
    from miner.conditions.parsing import parse  # most queries have no need of lark

    return parse(text)
