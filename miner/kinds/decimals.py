"""Weighted counts in exact decimal arithmetic, at any scale.

The weights are scaled by one power of ten to whole numbers, and held as limbs of nine digits, the
least significant first.
"""

import math
from typing import NamedTuple

import numpy as np
import orjson

from miner.budget import Budget
from miner.jit.compiling import Array, inlined, kernel
from miner.jit.threads import even_ranges, side_by_side
from miner.panes.amounts import BASE, LIMB_DIGITS
from miner.search.found import Found

_MANTISSA_LIMBS = 3  # 17 digits, anywhere across limbs
_GROWTH_LIMBS = 1  # for the length that a score is divided by
_ABOVE_ROUNDING = 1.001
_NANOSECONDS_A_PATTERN = 20
_ZERO, _NINE, _POINT, _MINUS, _E = b"09.-e"


class Exact(NamedTuple):
    """For each pattern: columns that order weighted counts exactly, and the floats to report."""

    scores: list[Array]
    weights: Array
    weighted_counts: Array


class _Scaled(NamedTuple):
    limbs: Array  # a row for each item
    multiplier: float  # with the divisor, what undoes the scaling
    divisor: float
    score_limbs: int  # enough for the largest weighted count
    fineness: int


def exactly_weighed(found: Found, weights: Array, budget: Budget) -> Exact:
    """`weights` has one for each of the found items."""
    size = len(found.counts)
    if not size:
        return Exact([], np.zeros(0), np.zeros(0))
    limbs, exponent = _as_limbs(weights)
    digits = math.log10(max(found.scores.max() * _ABOVE_ROUNDING, 10.0**exponent)) - exponent
    score_limbs = int(digits) // LIMB_DIGITS + 1
    budget.check_memory(4 * size * score_limbs)
    scores, reported = np.empty((score_limbs // 2 + 1, size), np.int64), np.empty((2, size))
    # Remainders over two lengths differ by at least one in this many, if they differ.
    fineness = int(found.patterns.lengths.max()) ** 2
    scaled = _Scaled(
        limbs, 10.0 ** max(exponent, 0), 10.0 ** max(-exponent, 0), score_limbs, fineness
    )

    def weigh(bounds: tuple[int, int]) -> None:
        work = np.zeros(max(score_limbs, limbs.shape[1]) + _GROWTH_LIMBS, np.int64)
        _weigh(*found.patterns, found.counts, *bounds, scaled, work, scores, reported)

    side_by_side(weigh, even_ranges(size, budget.threads_for(size * _NANOSECONDS_A_PATTERN)))
    return Exact(list(scores), *reported)


def _as_limbs(weights: Array) -> tuple[Array, int]:
    """Weight n is row n times ten to the returned power."""
    text = np.frombuffer(orjson.dumps(weights, option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)
    mantissas, exponents = np.empty((2, len(weights)), np.int64)
    _parse(text, mantissas, exponents)
    exponent = int(exponents[mantissas > 0].min(initial=0))
    shifts = np.maximum(exponents - exponent, 0)
    limbs = np.zeros((len(weights), shifts.max() // LIMB_DIGITS + _MANTISSA_LIMBS), np.int64)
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
        limb, factor = shifts[number] // LIMB_DIGITS, 1
        for _ in range(shifts[number] % LIMB_DIGITS):
            factor *= 10
        rest, carry = mantissas[number], 0
        while rest or carry:
            carry += rest % BASE * factor
            limbs[number, limb] = carry % BASE
            rest, carry, limb = rest // BASE, carry // BASE, limb + 1
            used = max(used, limb)
    return used


@kernel
def _weigh(
    items: Array,
    starts: Array,
    lengths: Array,
    counts: Array,
    first: int,
    stop: int,
    scaled: _Scaled,
    work: Array,
    scores: Array,
    reported: Array,
) -> None:
    for number in range(first, stop):
        count, length = counts[number], lengths[number] + 0  # as signed
        total = _count_times_total(items[starts[number] :][:length], count, scaled.limbs, work)
        total, divisor = total * scaled.multiplier, length * scaled.divisor
        reported[0, number], reported[1, number] = total / divisor, total * count / divisor
        _write_quotient(work, length, scaled, scores, number)


@inlined
def _count_times_total(pattern: Array, count: int, limbs: Array, product: Array) -> float:
    """Write the limbs of count x total weight. Returns that total, as a float."""
    total, place_value, total_carry, carry = 0.0, 1.0, 0, 0
    for limb in range(len(product)):
        if limb < limbs.shape[1]:
            column = 0
            for item in pattern:
                column += limbs[item, limb]
            total, place_value = total + column * place_value, place_value * BASE
            total_carry += column
        carry += total_carry % BASE * count
        product[limb] = carry % BASE
        total_carry, carry = total_carry // BASE, carry // BASE
    return total


@inlined
def _write_quotient(
    product: Array, length: int, scaled: _Scaled, scores: Array, number: int
) -> None:
    """Divide, and write the limbs two to a column from the top, and then the fraction."""
    remainder, score, column = 0, 0, 0
    for limb in range(len(product) - 1, -1, -1):
        remainder = remainder * BASE + product[limb]
        if limb < scaled.score_limbs:  # the quotient has no higher ones
            score, remainder = score * BASE + remainder // length, remainder % length
            if (scaled.score_limbs - limb) % 2 == 0:
                scores[column, number], score, column = score, 0, column + 1
    scores[column, number] = score * scaled.fineness + remainder * scaled.fineness // length
