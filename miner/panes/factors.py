"""Reads the factors in packed baskets as amounts.

Kernels read the usual ones: plain decimals whose product has at most 18 digits. They leave the
others to `decimals.units_of`, which is the whole definition.
"""

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.limits import MAX_FACTORS
from miner.panes.amounts import BASE, LIMB_DIGITS, LIMBS, limbs_of
from miner.panes.baskets import FACTOR, TAB
from miner.panes.decimals import PLACES, units_of

_MINUS, _POINT, _ZERO, _NINE = b"-.09"
_MOST_DIGITS = 18
_POWERS = 10 ** np.arange(LIMB_DIGITS + 1)


def check_amounts(data: bytes | Array, starts: Array, ends: Array) -> dict[int, str]:
    """For each n where `data[starts[n] : ends[n]]`, a packed basket, has unsound amounts: why.

    Baskets that pass can be joined and sealed together in any way, and no sum overflows.
    """
    text = np.frombuffer(data, np.uint8)
    text.flags.writeable = False  # so that the kernel compiles once
    starts, ends = np.array(starts, np.int64), np.array(ends, np.int64)
    is_unusual = np.zeros(len(starts), np.bool_)
    _find_unusual(text, starts, ends, is_unusual)
    reasons = {}
    for place in is_unusual.nonzero()[0].tolist():
        try:
            for item in text[starts[place] : ends[place]].tobytes().split(b"\t"):
                name, has_amount, factors = item.partition(b"\x1f")
                if has_amount and not name:
                    raise ValueError("an amount has no item")
                if has_amount:
                    units_of(factors)
        except ValueError as error:
            reasons[place] = str(error)
    return reasons


def split_amounts(lines: bytes | bytearray) -> tuple[bytes, Array]:
    """The lines without their factors, and the limbs of each item's amount, repeats included.

    An item without factors has the amount 0. Raises ValueError for an unsound amount.
    """
    lines = bytes(lines)
    if not lines.endswith(b"\t\n"):
        raise ValueError("each line must be a packed basket that is not empty")
    text = np.frombuffer(lines, np.uint8)
    items = np.count_nonzero(text == TAB)
    plain, limbs = np.empty(len(text), np.uint8), np.zeros((items, LIMBS), np.int64)
    unusual = np.empty((items, 3), np.int64)
    size, left = _split(text, plain, limbs, unusual)
    for item, start, end in unusual[:left].tolist():
        limbs[item] = limbs_of(units_of(lines[start:end]))
    return plain[:size].tobytes(), limbs


@kernel
def _find_unusual(text: Array, starts: Array, ends: Array, is_unusual: Array) -> None:
    for basket in range(len(starts)):
        at, end = starts[basket], ends[basket]
        is_usual = at == end or text[end - 1] == TAB
        while is_usual and at < end:
            if text[at] == FACTOR:
                has_item = at > starts[basket] and text[at - 1] != TAB
                at, _, places = _read_amount(text, at)
                is_usual = has_item and places >= 0
            at += 1
        is_unusual[basket] = not is_usual


@kernel
def _split(text: Array, plain: Array, limbs: Array, unusual: Array) -> tuple[int, int]:
    """Returns the size of the plain text, and how many rows of (item, start, end) are `unusual`."""
    at, size, item, left = 0, 0, 0, 0
    while at < len(text):
        if text[at] == FACTOR:
            end, digits, places = _read_amount(text, at)
            if places >= 0:
                _write_limbs(digits, PLACES - places, limbs, item)
            else:
                unusual[left, 0], unusual[left, 1], unusual[left, 2] = item, at + 1, end
                left += 1
            at = end
        plain[size] = text[at]
        at, size, item = at + 1, size + 1, item + (text[at] == TAB)
    return size, left


@inlined
def _read_amount(text: Array, at: int) -> tuple[int, int, int]:
    """From an item's first 0x1F: the place of its tab, and the product's digits and decimal places.

    The places are -1 if the amount is not a usual one.
    """
    product, width, places, factors, is_usual = 1, 0, 0, 0, True
    while is_usual and text[at] == FACTOR:
        is_negative = text[at + 1] == _MINUS
        first = at + 1 + is_negative
        at, digits = _read_digits(text, first, 0)
        is_usual = at == first + 1 or (at > first and text[first] != _ZERO)
        width += at - first
        if text[at] == _POINT:
            first = at + 1
            at, digits = _read_digits(text, first, digits)
            is_usual &= at > first
            width, places = width + at - first, places + at - first
        factors += 1
        is_usual &= width <= _MOST_DIGITS and factors <= MAX_FACTORS
        if is_usual:
            product *= -digits if is_negative else digits
    while text[at] != TAB:
        at, is_usual = at + 1, False
    return at, product, places if is_usual else -1


@inlined
def _read_digits(text: Array, at: int, value: int) -> tuple[int, int]:
    """Append digits to `value`, which stops growing before it would overflow."""
    while _ZERO <= text[at] <= _NINE:
        value = min(value, 10 ** (_MOST_DIGITS - 1)) * 10 + (text[at] - _ZERO)
        at += 1
    return at, value


@inlined
def _write_limbs(digits: int, exponent: int, limbs: Array, row: int) -> None:
    """Write `digits * 10**exponent`."""
    sign, limb, scale = np.sign(digits), exponent // LIMB_DIGITS, _POWERS[exponent % LIMB_DIGITS]
    low = abs(digits) % BASE * scale
    high = abs(digits) // BASE * scale + low // BASE
    limbs[row, limb], limbs[row, limb + 1] = sign * (low % BASE), sign * (high % BASE)
    if high >= BASE:
        limbs[row, limb + 2] = sign * (high // BASE)
