"""The usual spellings of a time, read in a kernel. `TimeReader` defines them, and the rest."""

import numpy as np

from consumer.batches.batch import NO_TIME
from consumer.decoding.strings import SPACE, ZERO
from consumer.decoding.times import LATEST_READABLE_MS
from consumer.decoding.tokens import (
    COLON,
    DECIMAL,
    FLOAT,
    MINUS,
    NINE,
    PLUS,
    POINT,
    TEXT,
    end_of_digits,
)
from miner.jit.compiling import Array, inlined, kernel

_LETTER_T, _LETTER_Z = b"TZ"
_DAYS_IN_MONTH = np.array([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
_NO_NUMBER = -(10**9)


@kernel
def read_times(
    text: Array, tape: Array, tokens: Array, decimals: int, is_utc: bool, times: Array
) -> None:
    """Fill `times`, with `NO_TIME` for what is left to `TimeReader`.

    A number counts units of which a second has 10 ** `decimals`, which is negative if no unit is
    set. `is_utc` is about times that state no offset.
    """
    for place in range(len(tokens)):
        token, time = tape[tokens[place]], NO_TIME
        if token.kind == TEXT and token.end - token.start >= 19 and text[token.start + 4] == MINUS:
            time = _from_iso(text, token.start, token.end, is_utc)
        elif decimals >= 0 and (TEXT <= token.kind <= DECIMAL or token.kind == FLOAT):
            time = _from_number(text, token.start, token.end, decimals)
        times[place] = time if 0 <= time <= LATEST_READABLE_MS else NO_TIME


@inlined
def _from_number(text: Array, start: int, end: int, decimals: int) -> int:
    point = end_of_digits(text, start)
    has_fraction = text[point] == POINT and point + 1 < end == end_of_digits(text, point + 1)
    if not start < point <= start + 12 + decimals or end > point + 30:
        return NO_TIME
    if point < end and not has_fraction:
        return NO_TIME
    if decimals:
        return _number(text, start, point - start - (decimals - 3))
    return _number(text, start, point - start) * 1000 + _thousandths(text, point + 1, end)


@inlined
def _from_iso(text: Array, at: int, end: int, is_utc: bool) -> int:
    year, month, day = _number(text, at, 4), _number(text, at + 5, 2), _number(text, at + 8, 2)
    hour, minute = _number(text, at + 11, 2), _number(text, at + 14, 2)
    second = _number(text, at + 17, 2)
    if text[at + 7] != MINUS or text[at + 13] != COLON or text[at + 16] != COLON:
        return NO_TIME
    if text[at + 10] != _LETTER_T and text[at + 10] != SPACE:
        return NO_TIME
    if not (year > 0 and 0 < month <= 12 and 0 <= hour < 24):
        return NO_TIME
    is_leap_day = month == 2 and year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    if not (0 < day <= _DAYS_IN_MONTH[month] + is_leap_day and 0 <= minute < 60 > second >= 0):
        return NO_TIME
    zone = at + 19
    if text[zone] == POINT and ZERO <= text[zone + 1] <= NINE:
        zone = end_of_digits(text, zone + 1)
    offset = 0 if zone == end and is_utc else _offset_minutes(text, zone, end)
    if offset == _NO_NUMBER:
        return NO_TIME
    minutes = (_days_since_epoch(year, month, day) * 24 + hour) * 60 + minute - offset
    return (minutes * 60 + second) * 1000 + _thousandths(text, at + 20, zone)


@inlined
def _offset_minutes(text: Array, at: int, end: int) -> int:
    if end == at + 1 and text[at] == _LETTER_Z:
        return 0
    if end != at + 5 + (text[at + 3] == COLON) or (text[at] != PLUS and text[at] != MINUS):
        return _NO_NUMBER
    hours, minutes = _number(text, at + 1, 2), _number(text, end - 2, 2)
    if not (0 <= hours < 24 and 0 <= minutes < 60):
        return _NO_NUMBER
    return (hours * 60 + minutes) * (1 if text[at] == PLUS else -1)


@inlined
def _days_since_epoch(year: int, month: int, day: int) -> int:
    # With years that start in March, the leap day comes last.
    year, month = (year, month - 3) if month > 2 else (year - 1, month + 9)
    leap_days = year // 4 - year // 100 + year // 400
    return year * 365 + leap_days + (153 * month + 2) // 5 + day - 719_469


@inlined
def _number(text: Array, start: int, digits: int) -> int:
    number = 0
    for at in range(start, start + digits):
        if not ZERO <= text[at] <= NINE:
            return _NO_NUMBER
        number = number * 10 + text[at] - ZERO
    return number


@inlined
def _thousandths(text: Array, start: int, end: int) -> int:
    number = 0
    for at in range(start, start + 3):
        number = number * 10 + (text[at] - ZERO if at < end else 0)
    return number
