"""Packed baskets, the form in which baskets travel until their pane is sealed.

A packed basket is each item's JSON text, without its quotes, followed by a tab. It holds no
newline, may repeat an item, and `a + b` is the union of two. `b""` is no basket.

Before its tab an item may have factors, each the byte 0x1F and a JSON number. Their product is
the item's amount, and the amounts of an item's repeats add up.
"""

import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from enum import Enum
from numbers import Integral
from typing import NamedTuple
from uuid import UUID

import numpy as np
import orjson

from miner.jit.compiling import Array, inlined, kernel
from miner.limits import MAX_BASKET_ITEMS, MAX_ITEM_BYTES
from miner.panes.decimals import WHOLE_DIGITS, units_of

TAB, NEWLINE, FACTOR = b"\t\n\x1f"
_FACTORS = re.compile(rb"\x1f[^\t]*")
_QUOTE, _BACKSLASH, _COMMA, _MINUS, _POINT, _ZERO, _NINE = b'"\\,-.09'
_OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"

# orjson would write these as text or objects; passing them through makes it refuse them.
_ONLY_PLAIN_VALUES = orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_DATACLASS


class Packed(NamedTuple):
    """One basket for each record, `b""` where it is empty or refused, and why each was refused."""

    baskets: list[bytes]
    refused: dict[int, str]


def pack(records: Sequence[object]) -> Packed:
    """Pack records, each a list of items or a mapping of item to amount.

    Bad data is refused, never raised.
    """
    lines, unusual, _ = _plain_lines(records)
    return _completed(records, lines, unusual)


def pack_lines(records: Sequence[object]) -> bytes:
    """The baskets that aren't empty, each followed by a newline. A bad one is a ValueError."""
    lines, unusual, empty = _plain_lines(records)
    if not (unusual or empty):
        return lines
    baskets, refused = _completed(records, lines, unusual)
    for number, reason in refused.items():
        raise ValueError(f"basket {number}: {reason}")
    return b"\n".join([*filter(None, baskets), b""])


def without_amounts(packed: bytes) -> bytes:
    return _FACTORS.sub(b"", packed) if b"\x1f" in packed else packed


def unpack(basket: bytes) -> list[str]:
    """The distinct items of a packed basket, in the order in which they first appear."""
    return list(dict.fromkeys(names_in(without_amounts(basket))))


def names_in(packed: bytes) -> list[str]:
    """Each of the packed names, repeats included."""
    names: list[str] = orjson.loads(b'["' + packed.replace(b"\t", b'","') + b'"]')
    return names[:-1]


def packed_names(names: Iterable[str]) -> bytes:
    """The inverse of `names_in`."""
    return b"".join([orjson.dumps(name)[1:-1] + b"\t" for name in names])


def _plain_lines(records: Sequence[object]) -> tuple[bytes, Sequence[int], int]:
    """A line for each record; those whose lines are yet to be filled; and how many are empty."""
    try:
        text = orjson.dumps(records, option=_ONLY_PLAIN_VALUES)
    except orjson.JSONEncodeError:
        return b"\n" * len(records), range(len(records)), 0
    lines, numbers = np.empty(len(text), np.uint8), np.empty(len(records), np.int64)
    size, left, empty = _pack_plain_records(np.frombuffer(text, np.uint8), lines, numbers)
    return lines[:size].tobytes(), numbers[:left].tolist(), empty


def _completed(records: Sequence[object], lines: bytes, unusual: Sequence[int]) -> Packed:
    baskets, refused = lines.split(b"\n"), {}
    baskets.pop()
    for number in unusual:
        try:
            baskets[number] = _pack_record(records[number])
        except ValueError as error:
            refused[number] = str(error)
    return Packed(baskets, refused)


def _pack_record(record: object) -> bytes:
    """The whole definition of a basket. The kernel below is a shortcut for the usual records."""
    record = _plain(record)
    if isinstance(record, Mapping):
        lines = [(_item_text(item), _factor_text(amount)) for item, amount in record.items()]
        items = {name for name, _ in lines if name}
        basket = b"".join(b"%b%b\t" % line for line in lines if line[0])
    elif isinstance(record, list | tuple | set | frozenset | np.ndarray):
        names = [name for name in map(_item_text, record) if name]
        items, basket = set(names), b"\t".join([*names, b""])
    else:
        raise ValueError(f"a basket is a list of items, not {_described(record)}")
    if len(items) > MAX_BASKET_ITEMS:
        raise ValueError(f"a basket has {len(items):,} items; the limit is {MAX_BASKET_ITEMS:,}")
    return basket


def _plain(value: object) -> object:
    """What orjson writes for the value, so that the kernel's shortcut changes no verdict."""
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, UUID):
        return str(value)
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else value


def _factor_text(amount: object) -> bytes:
    amount = _plain(amount)
    if amount is None:
        return b""
    if isinstance(amount, bool) or not isinstance(amount, int | float | Decimal | np.floating):
        raise ValueError(f"an amount is a number, not {_described(amount)}")
    text = str(amount).encode()
    units_of(text)
    return b"\x1f" + text


def _item_text(item: object) -> bytes:
    """Empty for an item that is left out."""
    if type(item) is not str:
        item = _plain(item)
        if item is None:
            return b""
        if type(item) is int:
            item = str(item)
    if not isinstance(item, str):
        raise ValueError(f"an item is text or an integer, not {_described(item)}")
    try:
        size = len(item.encode())
    except UnicodeEncodeError:
        raise ValueError(f"the item {reprlib.repr(item)} has a lone surrogate") from None
    if size > MAX_ITEM_BYTES:
        raise ValueError(f"an item is {size:,} bytes long; the limit is {MAX_ITEM_BYTES:,}")
    return orjson.dumps(item)[1:-1]


def _described(value: object) -> str:
    return f"{reprlib.repr(value)} ({type(value).__name__})"


@kernel
def _pack_plain_records(text: Array, lines: Array, unusual: Array) -> tuple[int, int, int]:
    """Turn a compact JSON list of records into one line each, empty for those left to Python.

    Returns the size of the lines, how many records were listed in `unusual`, and how many
    others were empty.
    """
    at, size, number, left, empty = 1, 0, 0, 0, 0
    while at < len(text) - 1:
        if text[at] == _OPEN_OBJECT:
            end, grown = _pack_plain_mapping(text, at, lines, size)
        else:
            end, grown = _pack_plain_record(text, at, lines, size)
        if end:
            empty += grown == size
            size = grown
        else:
            end = _end_of_value(text, at)
            unusual[left] = number
            left += 1
        lines[size] = NEWLINE
        at, size, number = end + 1, size + 1, number + 1
    return size, left, empty


@inlined
def _pack_plain_record(text: Array, at: int, lines: Array, size: int) -> tuple[int, int]:
    """Copy a list of texts and integers within the limits. Returns its end, or 0 if it is not."""
    if text[at] != _OPEN_LIST:
        return 0, size
    for _ in range(MAX_BASKET_ITEMS):
        start = size
        if text[at + 1] == _QUOTE:
            at, size = _copy_text(text, at + 2, lines, size)
        else:
            at, size = _copy_integer(text, at + 1, lines, size)
        if size - start > MAX_ITEM_BYTES:
            break
        lines[size] = TAB
        size += size > start
        if text[at] == _CLOSE_LIST:
            return at + 1, size
        if text[at] != _COMMA:
            break
    return 0, size


@inlined
def _pack_plain_mapping(text: Array, at: int, lines: Array, size: int) -> tuple[int, int]:
    """Copy an object of short numbers within the limits. Returns its end, or 0 if it is not."""
    for _ in range(MAX_BASKET_ITEMS if text[at + 1] == _QUOTE else 0):
        start = size
        colon, size = _copy_text(text, at + 2, lines, size)
        if not 0 < size - start <= MAX_ITEM_BYTES:
            break
        lines[size] = FACTOR
        at, size = _copy_integer(text, colon + 1, lines, size + 1)
        if not 0 < at - colon - 1 <= WHOLE_DIGITS:
            break
        if text[at] == _POINT:
            lines[size] = _POINT
            at, size = _copy_integer(text, at + 1, lines, size + 1)
        lines[size] = TAB
        size += 1
        if text[at] == _CLOSE_OBJECT:
            return at + 1, size
        if text[at] != _COMMA:
            break
    return 0, size


@inlined
def _copy_text(text: Array, at: int, lines: Array, size: int) -> tuple[int, int]:
    while text[at] != _QUOTE:
        byte = lines[size] = text[at]
        if byte == _BACKSLASH:
            at, size = at + 1, size + 1
            lines[size] = text[at]
        at, size = at + 1, size + 1
    return at + 1, size


@inlined
def _copy_integer(text: Array, at: int, lines: Array, size: int) -> tuple[int, int]:
    while _ZERO <= text[at] <= _NINE or text[at] == _MINUS:
        lines[size] = text[at]
        at, size = at + 1, size + 1
    return at, size


@inlined
def _end_of_value(text: Array, at: int) -> int:
    depth, in_text = 0, False
    while at < len(text) - 1 and (in_text or depth or text[at] != _COMMA):
        byte = text[at]
        if byte == _QUOTE:
            in_text = not in_text
        elif in_text:
            at += byte == _BACKSLASH
        else:
            depth += (byte == _OPEN_LIST) | (byte == _OPEN_OBJECT)
            depth -= (byte == _CLOSE_LIST) | (byte == _CLOSE_OBJECT)
        at += 1
    return at
