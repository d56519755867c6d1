"""A column of exact amounts.

While amounts are added up, each is a row of four int64 limbs in base 10^9, the least significant
first. A limb has room for the sum of billions of them, so carries can wait until the end.
"""

import struct
from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, inlined, kernel

LIMBS = 4
LIMB_DIGITS = 9
BASE = 10**LIMB_DIGITS

_TERM = struct.Struct("<2B")
_WIDTHS = (1, 2, 4, 8)


class Term(NamedTuple):
    """One limb of every amount, without the zeros that they all end in."""

    exponent: int
    values: Array


class Amounts:
    """Amount n is the sum over `terms` of `values[n] * 10**exponent`, in units of 10^-18.

    `to_bytes` gives each term in turn: its exponent and the width of its values, a byte each, and
    then the values as signed little-endian integers.
    """

    __slots__ = ("size", "terms")

    def __init__(self, size: int, terms: list[Term]) -> None:
        self.size, self.terms = size, terms

    @classmethod
    def from_limbs(cls, limbs: Array) -> "Amounts":
        """Carries in place. Limbs that are zero throughout take no room."""
        largest, zeros = np.zeros(LIMBS, np.int64), np.full(LIMBS, LIMB_DIGITS - 1)
        _normalize(limbs, largest, zeros)
        terms = []
        for limb, (most, digits) in enumerate(zip(largest.tolist(), zeros.tolist(), strict=True)):
            if most:
                values = limbs[:, limb] // 10**digits if digits else limbs[:, limb]
                narrowest = np.min_scalar_type(-(most // 10**digits) - 1)
                terms.append(Term(limb * LIMB_DIGITS + digits, values.astype(narrowest)))
        return cls(len(limbs), terms)

    @classmethod
    def from_bytes(cls, data: memoryview, size: int) -> "Amounts":
        """Read `size` amounts. Raises ValueError if they are damaged."""
        terms: list[Term] = []
        while len(data) >= _TERM.size:
            exponent, width = _TERM.unpack_from(data)
            end = _TERM.size + size * width
            if width not in _WIDTHS or exponent >= LIMBS * LIMB_DIGITS or end > len(data):
                break
            terms.append(Term(exponent, np.frombuffer(data[_TERM.size : end], f"<i{width}").copy()))
            data = data[end:]
        if len(data):
            raise ValueError("a stored pane's amounts are damaged")
        return cls(size, terms)

    def to_bytes(self) -> bytes:
        return b"".join(
            _TERM.pack(exponent, values.itemsize) + values.tobytes()
            for exponent, values in self.terms
        )

    @property
    def nbytes(self) -> int:
        return sum(term.values.nbytes for term in self.terms)

    def limbs(self, places: Array | None = None) -> Array:
        """A new row of limbs for each amount, or for those at these places."""
        limbs = np.zeros((self.size if places is None else len(places), LIMBS), np.int64)
        for exponent, values in self.terms:
            limb, zeros = divmod(exponent, LIMB_DIGITS)
            chosen = values if places is None else values[places]
            np.multiply(chosen, 10**zeros, out=limbs[:, limb], dtype=np.int64)
        return limbs


def limbs_of(units: int) -> list[int]:
    sign = -1 if units < 0 else 1
    *low, top = (abs(units) // BASE**limb for limb in range(LIMBS))
    return [*(sign * (limb % BASE) for limb in low), sign * top]


def units_in(limbs: Array) -> list[int]:
    """Each row of limbs as a Python integer."""
    weights = np.array([BASE**limb for limb in range(LIMBS)], object)
    return list(limbs.astype(object) @ weights)


@kernel
def add_rows(limbs: Array, places: Array, sums: Array) -> None:
    """Add row n of `limbs` to row `places[n]` of `sums`."""
    for row in range(len(places)):
        for limb in range(LIMBS):
            sums[places[row], limb] += limbs[row, limb]


@kernel
def _normalize(limbs: Array, largest: Array, zeros: Array) -> None:
    """Carry, and give each row's limbs one sign. Notes each limb's range and trailing zeros."""
    for row in range(len(limbs)):
        if _needs_carrying(limbs, row):
            _carry(limbs, row, 1)
            if limbs[row, LIMBS - 1] < 0:
                _carry(limbs, row, -1)
    for limb in range(LIMBS):
        step, most = 10 ** zeros[limb], 0
        for row in range(len(limbs)):
            value = abs(limbs[row, limb])
            most = max(most, value)
            while value and step > 1 and value % step:
                step, zeros[limb] = step // 10, zeros[limb] - 1
        largest[limb] = most


@inlined
def _needs_carrying(limbs: Array, row: int) -> bool:
    low, high = 0, 0
    for limb in range(LIMBS):
        low, high = min(low, limbs[row, limb]), max(high, limbs[row, limb])
    return low < 0 < high or high - low >= BASE


@inlined
def _carry(limbs: Array, row: int, sign: int) -> None:
    """Leave every limb but the top one below the base, and with this sign."""
    for limb in range(LIMBS - 1):
        carried = sign * (sign * limbs[row, limb] // BASE)
        limbs[row, limb] -= carried * BASE
        limbs[row, limb + 1] += carried
