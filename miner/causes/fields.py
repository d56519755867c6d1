"""Reads items as `field=value`, and finds the fields that can be no cause."""

from typing import NamedTuple

import numpy as np

from miner.conditions.numbers import DECIMAL, read_decimal
from miner.jit.compiling import Array, inlined, kernel
from miner.panes.baskets import TAB, unpack
from miner.panes.vocabulary import Vocabulary

MANY_VALUES = 64
NEARLY_ONLY = 0.9  # a value with this share of its baskets in the target is a sign of it

_NEARLY_ALL = 0.98
_EQUALS, _POINT, _ZERO = b"=.0"
_EXACT_DIGITS = 15
_POWERS_OF_TEN = np.array([float(10**power) for power in range(309)])


class Fields(NamedTuple):
    """Some items' fields and values. An item that is not `field=value` is a field by itself."""

    of_item: Array
    values: Array  # NaN where it is not a number
    prefixes: Vocabulary  # each field's name, and its "=" if it has values

    def prefix(self, field: int) -> str:
        return unpack(self.prefixes.packed(np.array([field])))[0]

    def total(self, counts: Array) -> Array:
        """Each field's sum of its items' counts."""
        return np.bincount(self.of_item, counts, self.prefixes.size)


class Counts(NamedTuple):
    """Each item's baskets, and those among them that are in the target, recent, or both."""

    baskets: Array
    target: Array
    recent: Array
    recent_target: Array

    def grouped(self, groups: Array) -> "Counts":
        return Counts(*(np.bincount(groups, column) for column in self))

    def take(self, places: Array) -> "Counts":
        return Counts(*(column[places] for column in self))


def read_fields(vocabulary: Vocabulary, numbers: Array) -> Fields:
    text, starts = vocabulary.names
    prefixes, values = np.empty(len(text), np.uint8), np.empty(len(numbers))
    size = _split(text, starts[numbers], _POWERS_OF_TEN, np.empty(1, DECIMAL), prefixes, values)
    numbering = Vocabulary()
    return Fields(numbering.admit(prefixes[:size].tobytes(), len(numbers)), values, numbering)


def restates_target(fields: Array, counts: Counts, least: Array) -> Array:
    """For each field, whether its value all but tells if a basket is in the target.

    That must be so both in the recent panes and before them, or a host that has just gone down
    would pass for a restatement. `least` is the fewest target baskets to judge each field on.
    """
    in_target = np.flatnonzero(counts.target > 0)  # of unique ids, that is few
    fields, counts = fields[in_target], counts.take(in_target)
    is_sign = counts.target >= NEARLY_ONLY * counts.baskets
    told = np.bincount(fields, counts.target * is_sign, len(least))
    verdict: Array = told >= _NEARLY_ALL * np.maximum(least, 1)
    for target in (counts.recent_target, counts.target - counts.recent_target):
        told = np.bincount(fields, target * is_sign, len(least))
        verdict &= told >= _NEARLY_ALL * np.bincount(fields, target, len(least))
    return verdict


def restates_time(fields: Array, counts: Counts, size: int) -> Array:
    """For each field, whether most of its recent values are new, as an id's or a clock's are."""
    new = np.bincount(fields, counts.recent * (counts.recent == counts.baskets), size)
    verdict: Array = 2 * new > np.bincount(fields, counts.recent, size)
    return verdict & (np.bincount(fields, counts.baskets - counts.recent, size) > 0)


@kernel
def _split(
    text: Array, starts: Array, powers: Array, decimal: Array, prefixes: Array, values: Array
) -> int:
    """Write each packed name's prefix, packed, and its value. Returns the prefixes' size."""
    size = 0
    for item in range(len(values)):
        at, byte = starts[item], 0
        while byte != _EQUALS and text[at] != TAB:
            byte = prefixes[size] = text[at]
            at, size = at + 1, size + 1
        prefixes[size], size = TAB, size + 1
        is_number = byte == _EQUALS and read_decimal(text, at, decimal) >= 0
        values[item] = _floor(text, decimal, powers) if is_number else np.nan
    return size


@inlined
def _floor(text: Array, decimal: Array, powers: Array) -> float:
    """The decimal, rounded down to 15 digits: it compares with any shorter one as it should."""
    number, whole, digits = decimal[0], 0, 0
    at = number.first
    while at < number.stop and digits < _EXACT_DIGITS:
        if text[at] != _POINT:
            whole, digits = 10 * whole + text[at] - _ZERO, digits + 1
        at += 1
    whole = number.sign * (whole + (number.sign < 0 and at < number.stop))
    power = number.exponent - digits
    scale = powers[min(abs(power), len(powers) - 1)]
    return float(whole * scale if power >= 0 else whole / scale)
