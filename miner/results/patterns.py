"""One line of a result. Fields that the query's kind does not have are None."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Pattern:
    """Items that go together. In a contrast, `count` and `support` are the target side's."""

    items: tuple[str, ...]
    count: int
    support: float
    weight: float | None = None
    weighted_count: float | None = None
    baseline_count: int | None = None
    baseline_support: float | None = None
    ratio: float | None = None
    g: float | None = None


@dataclass(frozen=True, slots=True)
class Rule:
    """Baskets that hold the antecedent tend to hold the consequent too."""

    antecedent: tuple[str, ...]
    consequent: str
    count: int
    support: float
    confidence: float
    lift: float

    @property
    def items(self) -> tuple[str, ...]:
        """The whole pattern."""
        return tuple(sorted((*self.antecedent, self.consequent)))
