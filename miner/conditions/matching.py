"""Finds the items that meet a test. The work is on a vocabulary, never on baskets."""

import fnmatch
import re
from collections.abc import Callable
from decimal import Decimal

import numpy as np
import orjson

from miner.conditions.numbers import NOT_A_NUMBER, ranks_among
from miner.conditions.syntax import FieldTest, Has, ItemTest, Like, OneOf, Range
from miner.jit.compiling import Array, kernel
from miner.panes.baskets import unpack
from miner.panes.vocabulary import Vocabulary


class Matcher:
    """Searches the first `size` items of a vocabulary. Its methods return items' numbers."""

    def __init__(self, vocabulary: Vocabulary, size: int) -> None:
        self.size = size
        self._vocabulary = vocabulary
        self._of_field: dict[str, Array] = {}

    def meeting(self, test: ItemTest) -> Array:
        match test:
            case Has(item):
                return self.named([item])
            case FieldTest(field, OneOf(values)):
                texts = self.named([f"{field}={v}" for v in values if isinstance(v, str)])
                bounds = sorted(value for value in values if isinstance(value, Decimal))
                if not bounds:
                    return texts
                ranks = self._ranks(field, bounds)
                return np.append(texts, self.of_field(field)[(ranks > 0) & (ranks % 2 == 1)])
            case FieldTest(field, Range(str(), _) | Range(_, str()) as between):
                return self._with_text(field, between.accepts)
            case FieldTest(field, Range() as between):
                return self._within(field, between)
            case FieldTest(field, Like(glob)):
                return self._with_text(field, re.compile(fnmatch.translate(glob)).match)
            case _:
                return self.of_field(test.field)

    def named(self, items: list[str]) -> Array:
        numbers = self._vocabulary.numbers(items)
        return numbers[numbers < self.size]

    def of_field(self, field: str) -> Array:
        """The items that are `field=value`, for any value."""
        if field not in self._of_field:
            numbers, prefix = np.empty(self.size, np.int64), _prefix(field)
            found = _with_prefix(*self._vocabulary.names, prefix, numbers)
            self._of_field[field] = numbers[:found].copy()
        return self._of_field[field]

    def _ranks(self, field: str, bounds: list[Decimal]) -> Array:
        text, starts = self._vocabulary.names
        return ranks_among(text, starts[self.of_field(field)] + len(_prefix(field)), bounds)

    def _within(self, field: str, between: Range) -> Array:
        low, high, is_strict = between.low, between.high, not between.is_inclusive
        bounds = sorted({bound for bound in (low, high) if isinstance(bound, Decimal)})
        ranks = self._ranks(field, bounds)
        meets = ranks != NOT_A_NUMBER
        if isinstance(low, Decimal):
            meets &= ranks >= 2 * bounds.index(low) + 1 + is_strict
        if isinstance(high, Decimal):
            meets &= ranks <= 2 * bounds.index(high) + 1 - is_strict
        numbers: Array = self.of_field(field)[meets]
        return numbers

    def _with_text(self, field: str, accepts: Callable[[str], object]) -> Array:
        numbers, start = self.of_field(field), len(field) + 1
        values = [item[start:] for item in unpack(self._vocabulary.packed(numbers))]
        accepted: Array = numbers[np.fromiter(map(accepts, values), bool, len(values))]
        return accepted


def _prefix(field: str) -> Array:
    return np.frombuffer(orjson.dumps(f"{field}=")[1:-1], np.uint8)


@kernel
def _with_prefix(text: Array, starts: Array, prefix: Array, numbers: Array) -> int:
    """A prefix holds no tab, so a comparison ends within the name."""
    found = 0
    for number in range(len(numbers)):
        same = 0
        while same < len(prefix) and text[starts[number] + same] == prefix[same]:
            same += 1
        numbers[found] = number
        found += same == len(prefix)
    return found
