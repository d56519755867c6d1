"""Compares packed texts as decimal numbers: exactly, at any length."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from miner.jit.compiling import Array, inlined, kernel

NOT_A_NUMBER = -1

_TAB, _ZERO, _NINE, _POINT, _PLUS, _MINUS, _E, _CAPITAL_E = b"\t09.+-eE"
_LARGEST_EXPONENT = 10**12  # far beyond any that a condition can spell

# Its value is sign x 0.DIGITS x 10**exponent. The digits are text[first:stop], less any point,
# and neither start nor end with a zero.
DECIMAL = np.dtype([("sign", "i8"), ("exponent", "i8"), ("first", "i8"), ("stop", "i8")])


def ranks_among(text: Array, starts: Array, bounds: Sequence[Decimal]) -> Array:
    """Where the value at each of `starts`, which ends at a tab, lies among ascending `bounds`.

    The rank is 2n + 1 if it equals bound n, 2n if it is above n bounds, or NOT_A_NUMBER.
    """
    spelt = np.frombuffer("".join(f"{bound}\t" for bound in bounds).encode(), np.uint8)
    ranks = np.empty(len(starts), np.int64)
    _rank(text, starts, spelt, np.empty(len(bounds) + 1, DECIMAL), ranks)
    return ranks


@kernel
def _rank(text: Array, starts: Array, spelt: Array, decimals: Array, ranks: Array) -> None:
    """`decimals` has room for each bound, and then for the value in hand."""
    at, value = 0, len(decimals) - 1
    for bound in range(value):
        at = read_decimal(spelt, at, decimals[bound:]) + 1
    for place in range(len(starts)):
        end = read_decimal(text, starts[place], decimals[value:])
        low, high, is_equal = 0, value if end >= 0 else 0, False
        while low < high:
            middle = (low + high) >> 1
            order = _compare(text, decimals[value:], spelt, decimals[middle:])
            low, high = (middle + 1, high) if order > 0 else (low, middle)
            is_equal |= order == 0
        ranks[place] = 2 * low + is_equal if end >= 0 else NOT_A_NUMBER


@inlined
def read_decimal(text: Array, at: int, out: Array) -> int:
    """Read the number at `at` into `out[0]`. Returns the place of its tab, or -1 if it is none."""
    sign = -1 if text[at] == _MINUS else 1
    at += (text[at] == _MINUS) | (text[at] == _PLUS)
    digits, point, first, stop = 0, -1, -1, -1
    while _ZERO <= text[at] <= _NINE or (text[at] == _POINT and point < 0):
        digits += text[at] != _POINT
        if text[at] == _POINT:
            point = at
        elif text[at] != _ZERO:
            first, stop = at if first < 0 else first, at + 1
        at += 1
    point, power = at if point < 0 else point, 0
    if text[at] == _E or text[at] == _CAPITAL_E:
        power, at = _read_power(text, at + 1)
    decimal = out[0]
    decimal.sign, decimal.first, decimal.stop = sign * (first >= 0), first, stop
    decimal.exponent = point - first + (first > point) + power
    return at if digits and text[at] == _TAB else -1


@inlined
def _read_power(text: Array, start: int) -> tuple[int, int]:
    """Returns the exponent and its end. Without digits, the end is back at the `e`."""
    first = at = start + ((text[start] == _MINUS) | (text[start] == _PLUS))
    power = 0
    while _ZERO <= text[at] <= _NINE:
        power, at = min(10 * power + text[at] - _ZERO, _LARGEST_EXPONENT), at + 1
    return -power if text[start] == _MINUS else power, at if at > first else start - 1


@inlined
def _compare(text: Array, these: Array, other_text: Array, those: Array) -> int:
    """Negative, zero or positive, as `these[0]` is below, equal to or above `those[0]`."""
    this, that = these[0], those[0]
    if this.sign != that.sign or not this.sign:
        return int(this.sign - that.sign)
    order, at, other = this.exponent - that.exponent, this.first, that.first
    while not order and at < this.stop and other < that.stop:
        at, other = at + (text[at] == _POINT), other + (other_text[other] == _POINT)
        order, at, other = np.int64(text[at]) - np.int64(other_text[other]), at + 1, other + 1
    return int(this.sign * (order if order else (this.stop - at) - (that.stop - other)))
