"""The round numbers at which a numeric field may be cut into ranges."""

from functools import cache
from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array

_LEAST_POWER, _GREATEST_POWER = -9, 14
_MANTISSAS = np.arange(100, 1000, 5)
_POWERS_OF_TWO = 2.0 ** np.arange(6, 50)
_EVEN_STEPS = 100  # at least this many cuts lie between a field's extremes, however close they are


class Cuts(NamedTuple):
    """Ascending cuts. Bin n holds the values from cut n - 1 and below cut n, and none is empty."""

    at: Array
    choices: Array  # for each cut, how many are at least as round
    bins: Array  # for each value


def cut(values: Array) -> Cuts:
    """The cuts hardly depend on the values, so a cause keeps its name as the window slides."""
    grid, digits = _grid(values.min(), values.max())
    bins = grid.searchsorted(values, "right")
    is_filled = np.bincount(bins, minlength=len(grid) + 1) > 0
    filled_below = is_filled.cumsum()
    # Cuts with no value between them make the same ranges: the roundest stands for them all.
    gaps = filled_below[:-1]
    order = np.lexsort((digits, gaps))
    kept = order[np.unique(gaps[order], return_index=True)[1]]
    kept = kept[(gaps[kept] > 0) & (gaps[kept] < filled_below[-1])]
    choices = np.sort(digits[kept]).searchsorted(digits[kept], "right")
    return Cuts(grid[kept], choices, (filled_below - 1)[bins])


def spelt(number: float) -> str:
    return np.format_float_positional(number + 0.0, trim="-")


def _grid(least: float, greatest: float) -> tuple[Array, Array]:
    """Ascending round numbers, and the significant digits of each."""
    numbers, digits = _round_numbers()
    is_inside = (least < numbers) & (numbers <= greatest)
    numbers, digits = numbers[is_inside], digits[is_inside]
    largest = max(-least, greatest)
    if largest < 10.0**_GREATEST_POWER:
        step = max((greatest - least) / _EVEN_STEPS, largest * 1e-13, 10.0**_LEAST_POWER)
        power = int(np.floor(np.log10(step)))
        steps = np.arange(int(least / 10.0**power), int(greatest / 10.0**power) + 1)
        numbers = np.append(numbers, _scaled(steps, power))
        digits = np.append(digits, _significant_digits(steps))
    numbers, firsts = np.unique(numbers, return_index=True)
    return numbers, digits[firsts]


@cache
def _round_numbers() -> tuple[Array, Array]:
    """A power of two counts as having one digit."""
    powers = range(_LEAST_POWER - 2, _GREATEST_POWER - 1)
    numbers = np.concatenate([_POWERS_OF_TWO, *(_scaled(_MANTISSAS, power) for power in powers)])
    digits = np.tile(_significant_digits(_MANTISSAS), len(powers))
    digits = np.append(np.ones(len(_POWERS_OF_TWO), int), digits)
    return np.concatenate(([0], numbers, -numbers)), np.concatenate(([1], digits, digits))


def _scaled(wholes: Array, power: int) -> Array:
    """The floats nearest to these decimals."""
    return wholes * float(10**power) if power >= 0 else wholes / float(10**-power)


def _significant_digits(wholes: Array) -> Array:
    return np.strings.str_len(np.strings.rstrip(np.abs(wholes).astype(str), "0")).clip(1)
