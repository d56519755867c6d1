"""Exact comparisons of fractions whose floats are too close to decide."""

from fractions import Fraction

import numpy as np

from miner.jit.compiling import Array, kernel
from miner.jit.instructions import multiply_add
from miner.kinds.common import as_typed

_CLOSE = 1e-12


def meet(above: Array, below: Array, threshold: float, is_inclusive: bool = True) -> Array:
    """Whether each fraction exceeds the threshold as typed or, if inclusive, equals it."""
    ratios = above / below
    meets: Array = ratios > threshold * (1 + _CLOSE)
    close = (~meets & (ratios >= threshold * (1 - _CLOSE))).nonzero()[0]
    divisors = np.gcd(above[close], below[close])
    tops, bottoms = above[close] // divisors, below[close] // divisors
    while len(close):
        same = (tops == tops[0]) & (bottoms == bottoms[0])
        excess = Fraction(int(tops[0]), int(bottoms[0])) - as_typed(threshold)
        meets[close[same]] = excess >= 0 if is_inclusive else excess > 0
        close, tops, bottoms = close[~same], tops[~same], bottoms[~same]
    return meets


def rounding_errors(above: Array, below: Array, ratios: Array) -> Array:
    """A score that orders fractions whose floats are equal."""
    errors = np.empty(len(ratios), np.int64)
    _measure_errors(above, below, ratios, errors)
    return errors


@kernel
def _measure_errors(above: Array, below: Array, ratios: Array, errors: Array) -> None:
    for at in range(len(ratios)):
        remainder = multiply_add(-ratios[at], float(below[at]), float(above[at]))  # exact
        errors[at] = remainder / below[at] / ratios[at] * 2.0**100
