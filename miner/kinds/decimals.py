"""Weighted counts in exact decimal arithmetic, at any scale.

The weights are scaled by one power of ten to whole numbers, and held as limbs of nine digits, the
least significant first.
"""

from typing import NamedTuple

import numpy as np
import orjson

from miner.machine.compiling import Array, inlined, kernel
from miner.search.found import Found

_LIMB_DIGITS = 9
_LIMB = 10**_LIMB_DIGITS
_MANTISSA_LIMBS = 3  # 17 digits, anywhere across limbs
_GROWTH_LIMBS = 2  # for a count times a length
_ZERO, _NINE, _POINT, _MINUS, _E = b"09.-e"


class Exact(NamedTuple):
    """For each pattern: columns that order weighted counts exactly, and the floats to report."""

    scores: list[Array]
    weights: Array
    weighted_counts: Array


def exactly_weighed(found: Found, weights: Array) -> Exact:
    """`weights` has one for each of the found names."""
    size = len(found.counts)
    if not size:
        return Exact([], np.zeros(0), np.zeros(0))
    limbs, exponent = _as_limbs(weights)
    digits = np.empty((limbs.shape[1] + _GROWTH_LIMBS + 1, size), np.int64)
    totals = np.empty(size)
    # Remainders over two lengths differ by at least one in this many, if they differ.
    fineness = int(found.patterns.lengths.max()) ** 2
    _weigh(*found.patterns, found.counts, limbs, fineness, digits, totals)
    totals *= 10.0 ** max(exponent, 0)
    divisors = found.patterns.lengths * 10.0 ** max(-exponent, 0)
    return Exact(list(digits[::-1]), totals / divisors, totals * found.counts / divisors)


def _as_limbs(weights: Array) -> tuple[Array, int]:
    """Weight n is row n times ten to the returned power."""
    text = np.frombuffer(orjson.dumps(weights, option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)
    mantissas, exponents = np.empty((2, len(weights)), np.int64)
    _parse(text, mantissas, exponents)
    exponent = int(exponents[mantissas > 0].min(initial=0))
    shifts = np.maximum(exponents - exponent, 0)
    limbs = np.zeros((len(weights), shifts.max() // _LIMB_DIGITS + _MANTISSA_LIMBS), np.int64)
    used = _spread(mantissas, shifts, limbs)
    return np.ascontiguousarray(limbs[:, :used]), exponent


@kernel
def _parse(text: Array, mantissas: Array, exponents: Array) -> None:
    """Read a JSON array of the shortest decimals that give these floats."""
    at = 1
    for number in range(len(mantissas)):
        mantissa, at = _read_digits(text, at, 0)
        exponent = 0
        if text[at] == _POINT:
            mantissa, end = _read_digits(text, at + 1, mantissa)
            exponent, at = at + 1 - end, end
        if text[at] == _E:
            sign = -1 if text[at + 1] == _MINUS else 1
            power, at = _read_digits(text, at + 1 + (text[at + 1] < _ZERO), 0)
            exponent += sign * power
        while mantissa and mantissa % 10 == 0:
            mantissa, exponent = mantissa // 10, exponent + 1
        mantissas[number], exponents[number] = mantissa, exponent
        at += 1


@inlined
def _read_digits(text: Array, at: int, value: int) -> tuple[int, int]:
    while _ZERO <= text[at] <= _NINE:
        value, at = 10 * value + text[at] - _ZERO, at + 1
    return value, at


@kernel
def _spread(mantissas: Array, shifts: Array, limbs: Array) -> int:
    """Returns how many limbs are in use."""
    used = 1
    for number in range(len(mantissas)):
        limb, factor = shifts[number] // _LIMB_DIGITS, 1
        for _ in range(shifts[number] % _LIMB_DIGITS):
            factor *= 10
        rest, carry = mantissas[number], 0
        while rest or carry:
            carry += rest % _LIMB * factor
            limbs[number, limb] = carry % _LIMB
            rest, carry, limb = rest // _LIMB, carry // _LIMB, limb + 1
            used = max(used, limb)
    return used


@kernel
def _weigh(
    items: Array,
    starts: Array,
    lengths: Array,
    counts: Array,
    limbs: Array,
    fineness: int,
    digits: Array,
    totals: Array,
) -> None:
    """Write count x total weight / length as a fraction out of `fineness`, and then limbs."""
    for pattern in range(len(counts)):
        length = np.int64(lengths[pattern])
        total, place_value, sum_carry, carry = 0.0, 1.0, 0, 0
        for limb in range(len(digits) - 1):
            if limb < limbs.shape[1]:
                column = 0
                for item in items[starts[pattern] :][:length]:
                    column += limbs[item, limb]
                total, place_value = total + column * place_value, place_value * _LIMB
                sum_carry += column
            carry += sum_carry % _LIMB * counts[pattern]
            digits[limb + 1, pattern] = carry % _LIMB
            sum_carry, carry = sum_carry // _LIMB, carry // _LIMB
        remainder = 0
        for limb in range(len(digits) - 1, 0, -1):
            value = remainder * _LIMB + digits[limb, pattern]
            if value:
                digits[limb, pattern], remainder = value // length, value % length
        digits[0, pattern], totals[pattern] = remainder * fineness // length, total
