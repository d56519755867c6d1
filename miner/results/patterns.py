"""One row of a result. Its fields are named as in the JSON; those that it lacks are None.

Names come from a catalog, and `examples` from the query's field of that name.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

from miner.query import Kind

Examples = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Pattern:
    """Items that go together. In a contrast, `count` and `support` are the target side's."""

    identity: ClassVar[tuple[str, ...]] = ("items",)
    """The fields that tell a row from the others of its result."""

    items: tuple[str, ...]
    count: int
    support: float
    weight: float | None = None
    weighted_count: float | None = None
    baseline_count: int | None = None
    baseline_support: float | None = None
    ratio: float | None = None
    g: float | None = None
    utility: float | None = None
    names: tuple[str, ...] | None = None
    examples: Examples | None = None


@dataclass(frozen=True, slots=True)
class Rule:
    """Baskets that hold the antecedent tend to hold the consequent too."""

    identity: ClassVar[tuple[str, ...]] = ("antecedent", "consequent")

    antecedent: tuple[str, ...]
    consequent: str
    count: int
    support: float
    confidence: float
    lift: float
    antecedent_names: tuple[str, ...] | None = None
    consequent_name: str | None = None
    examples: Examples | None = None

    @property
    def items(self) -> tuple[str, ...]:
        """The whole pattern."""
        return tuple(sorted((*self.antecedent, self.consequent)))


@dataclass(frozen=True, slots=True)
class Cause:
    """`baskets` hold these items, and `count` of them are in the target: that is the `rate`."""

    identity: ClassVar[tuple[str, ...]] = ("items",)

    items: tuple[str, ...]
    aliases: tuple[str, ...]
    direction: Literal["rising", "falling"]
    baskets: int
    count: int
    rate: float
    expected_rate: float
    names: tuple[str, ...] | None = None
    examples: Examples | None = None


@dataclass(frozen=True, slots=True)
class Partner:
    """One of the best items to offer beside `item`."""

    identity: ClassVar[tuple[str, ...]] = ("item", "partner")

    item: str
    partner: str
    count: int
    confidence: float
    lift: float
    score: float
    name: str | None = None
    partner_name: str | None = None
    examples: Examples | None = None


@dataclass(frozen=True, slots=True)
class Suggestion:
    """An item to add to the query's `basket`."""

    identity: ClassVar[tuple[str, ...]] = ("item",)

    item: str
    score: float
    name: str | None = None
    examples: Examples | None = None


Row = Pattern | Rule | Cause | Partner | Suggestion

_ROW_TYPES: dict[Kind, type[Row]] = {
    "rules": Rule,
    "causes": Cause,
    "partners": Partner,
    "complete": Suggestion,
}


def row_type(kind: Kind) -> type[Row]:
    return _ROW_TYPES.get(kind, Pattern)


@dataclass(frozen=True, slots=True)
class Mined:
    """What a query used of its window."""

    panes: tuple[int, ...]
    """Their positions in the window, where the oldest is 0."""
    baskets: int
    target_baskets: int | None = None
    baseline_baskets: int | None = None
