"""A parsed condition: tests on a basket, joined by AND, OR and NOT."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

Value = str | Decimal


@dataclass(frozen=True, slots=True)
class OneOf:
    values: frozenset[Value]

    def accepts(self, value: Value) -> bool:
        return value in self.values


@dataclass(frozen=True, slots=True)
class Range:
    """The bounds are both numbers or both text. None is no bound."""

    low: Value | None = None
    high: Value | None = None
    is_inclusive: bool = True

    def accepts(self, value: Value) -> bool:
        """`value` must be of the bounds' type."""
        if value in (self.low, self.high) and not self.is_inclusive:
            return False
        is_above = self.low is None or self.low <= value  # type: ignore[operator]
        return is_above and (self.high is None or value <= self.high)  # type: ignore[operator]


@dataclass(frozen=True, slots=True)
class Like:
    glob: str
    """The pattern, as `fnmatch` spells it."""


@dataclass(frozen=True, slots=True)
class FieldTest:
    """Some value of the field meets the comparison. With none, any value does."""

    field: str
    comparison: OneOf | Range | Like | None


@dataclass(frozen=True, slots=True)
class SizeTest:
    comparison: OneOf | Range


@dataclass(frozen=True, slots=True)
class Has:
    item: str


@dataclass(frozen=True, slots=True)
class Not:
    operand: "Node"


@dataclass(frozen=True, slots=True)
class And:
    operands: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Or:
    operands: tuple["Node", ...]


ItemTest = FieldTest | Has
Node = ItemTest | SizeTest | Not | And | Or


def tests_in(node: Node) -> Iterator[ItemTest | SizeTest]:
    """From left to right."""
    match node:
        case Not(operand):
            yield from tests_in(operand)
        case And(operands) | Or(operands):
            for operand in operands:
                yield from tests_in(operand)
        case _:
            yield node
