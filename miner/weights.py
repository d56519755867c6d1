"""What each item is worth, for weighted queries."""

import math
from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from types import MappingProxyType

from miner.errors import BadQuery

# Wide enough for any unit, and far enough from a float's own range that sums and products with
# counts keep their precision.
SMALLEST_WEIGHT, LARGEST_WEIGHT = 1e-100, 1e100


class Weights:
    """An immutable table of weights, with an optional default for the items that it lacks."""

    def __init__(self, by_item: Mapping[str, float], default: float | None = None) -> None:
        table = dict(by_item)
        self._by_item = table if _is_plain(table) else _checked_table(table)
        self._default = None if default is None else _checked(default, "the default weight")
        self.identity = object()
        """What a window remembers in place of this table, so as not to keep it alive."""

    @property
    def by_item(self) -> Mapping[str, float]:
        return MappingProxyType(self._by_item)

    @property
    def default(self) -> float | None:
        return self._default

    def __len__(self) -> int:
        return len(self._by_item)

    def overridden(self, by_item: Mapping[str, float]) -> "Weights":
        """A copy in which `by_item` replaces or adds weights."""
        merged = Weights({}, self._default)
        merged._by_item = self._by_item | Weights(by_item)._by_item
        return merged


# Callers who pass a mapping mostly pass the same one each time. Comparing it with the last is
# far quicker than checking it, and lets windows keep the weights that they have looked up.
_last_used: Weights | None = None


def as_weights(weights: Weights | Mapping[str, float] | None, default: float | None) -> Weights:
    """The weights that `mine` was given, in whichever form."""
    global _last_used
    if not isinstance(weights, Weights) or default not in (None, weights.default):
        by_item = weights._by_item if isinstance(weights, Weights) else weights
        by_item = by_item if isinstance(by_item, dict) else {} if by_item is None else dict(by_item)
        weights = _last_used
        if weights is None or weights.default != default or weights._by_item != by_item:
            weights = _last_used = Weights(by_item, default)
    if not len(weights) and weights.default is None:
        raise BadQuery("a weighted query needs weights, or a default weight")
    return weights


def _is_plain(by_item: Mapping[str, float]) -> bool:
    """Whether the table is sound as it is, checked without a Python loop."""
    items, weights = by_item.keys(), by_item.values()
    return (
        set(map(type, items)) == {str}
        and set(map(type, weights)) <= {float, int}
        and min(weights) >= SMALLEST_WEIGHT
        and max(weights) <= LARGEST_WEIGHT
        and not math.isnan(sum(weights))
    )


def _checked_table(by_item: Mapping[str, float]) -> dict[str, float]:
    table: dict[str, float] = {}
    for item, weight in by_item.items():
        name = _item_name(item)
        value = _checked(weight, f"the weight of {name!r}")
        if table.setdefault(name, value) != value:
            raise BadQuery(f"{name!r} has two different weights")
    return table


def _item_name(item: object) -> str:
    if isinstance(item, str):
        return item
    if type(item) is int:
        return str(item)
    raise BadQuery(f"a weight's item must be text or an integer, not {item!r}")


def _checked(weight: object, what: str) -> float:
    if isinstance(weight, bool) or not isinstance(weight, float | Real | Decimal):
        raise BadQuery(f"{what} must be a number, not {weight!r}")
    if weight != weight or not (weight == 0 or SMALLEST_WEIGHT <= weight <= LARGEST_WEIGHT):  # type: ignore[operator]
        raise BadQuery(
            f"{what} must be 0, or from {SMALLEST_WEIGHT:g} to {LARGEST_WEIGHT:g}, not {weight!r}"
        )
    return abs(float(weight))
