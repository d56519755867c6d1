"""What an amount is: an exact decimal, the product of the factors that are written after an item.

An amount has at most 18 digits before its point. It is kept to 18 places after it, rounded half
to even, and as a Python integer it counts units of that last place.
"""

import re
import reprlib
from decimal import Context, Decimal
from functools import reduce

from miner.limits import MAX_FACTORS

PLACES = 18
WHOLE_DIGITS = 18
MAX_FACTOR_BYTES = 100

_JSON_NUMBER = re.compile(rb"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]{1,4})?")
_EXACT = Context(prec=MAX_FACTORS * MAX_FACTOR_BYTES)


def units_of(factors: bytes) -> int:
    """The product of JSON numbers with 0x1F between them. ValueError says why there is none."""
    numbers = factors.split(b"\x1f")
    if len(numbers) > MAX_FACTORS:
        raise ValueError(f"an amount has {len(numbers):,} factors; the limit is {MAX_FACTORS}")
    for number in numbers:
        if len(number) > MAX_FACTOR_BYTES:
            raise ValueError(f"an amount is written with over {MAX_FACTOR_BYTES} characters")
        if not _JSON_NUMBER.fullmatch(number):
            shown = reprlib.repr(number.decode(errors="replace"))
            raise ValueError(f"an amount is a number, not {shown}")
    product = reduce(_EXACT.multiply, (Decimal(number.decode()) for number in numbers))
    if product.copy_abs() >= 10**WHOLE_DIGITS:
        raise ValueError(
            f"the amount {product:.3e} has over {WHOLE_DIGITS} digits before its point"
        )
    return round(product.scaleb(PLACES, _EXACT))


def text_of(units: int) -> str:
    """An amount as a JSON number, with no exponent and no zero to spare."""
    whole, fraction = divmod(abs(units), 10**PLACES)
    return f"{'-' * (units < 0)}{whole}.{fraction:0{PLACES}}".rstrip("0").rstrip(".")
