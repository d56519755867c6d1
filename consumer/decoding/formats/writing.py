"""Reading varints and writing JSON values, for the kernels of binary formats.

Each writer appends to `out[:size]` and gives the new size. Its caller sees to the room.
"""

import numpy as np

from consumer.decoding.buffers import copy, end_of_plain
from consumer.decoding.strings import BAD, HEX_DIGITS, QUOTE, ZERO, utf8_length, write_character
from consumer.decoding.tokens import COMMA, MINUS, POINT
from miner.jit.compiling import Array, inlined, kernel
from miner.jit.instructions import eight_bytes

GROWTH = 6  # the most bytes that one byte of a string takes in JSON
VALUE_BYTES = 128  # room for any value but a string, with what a wide write may spoil

# A number that is hard to write leaves a gap of spaces, which Python fills. Row 0 counts the gaps.
GAP = np.dtype([(name, np.int64) for name in ("at", "kind", "value", "length", "scale")])
DOUBLE, SINGLE_FLOAT, LONG_DECIMAL = range(3)
GAP_BYTES = 24

_BASE64 = np.frombuffer(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=", np.uint8
)
_SPACES = np.full(512, ord(" "), np.uint8)
_WORDS = np.frombuffer(b"nulltruefalse" + bytes(16), np.uint8)
_POWERS_OF_TEN = 10 ** np.arange(19)
_REPLACEMENT_CHARACTER = 0xFFFD
_LEAST_INTEGER = -(2**63)


@inlined
def read_varint(data: Array, at: int) -> tuple[int, int]:
    """The number's low 64 bits, and the place after it. It takes at most 10 bytes."""
    number, shift = 0, 0
    while data[at] >= 0x80 and shift < 63:
        number |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return number | (data[at] & 0x7F) << shift, at + 1


@inlined
def write_byte(byte: int, out: Array, size: int) -> int:
    out[size] = byte
    return size + 1


@inlined
def write_close(bracket: int, out: Array, size: int) -> int:
    """End a container whose members are each followed by a comma."""
    return write_byte(bracket, out, size - (out[size - 1] == COMMA))


@inlined
def write_null(out: Array, size: int) -> int:
    return copy(_WORDS, 0, 4, out, size)


@inlined
def write_boolean(is_true: bool, out: Array, size: int) -> int:
    return copy(_WORDS, 4 if is_true else 8, 8 if is_true else 13, out, size)


@inlined
def write_string(data: Array, start: int, end: int, mends: bool, out: Array, size: int) -> int:
    """Bytes that are not UTF-8 become U+FFFD if it `mends` them, and otherwise it gives `BAD`."""
    out[size] = QUOTE
    if end_of_plain(data, start, end) >= end:
        return write_byte(QUOTE, out, copy(data, start, end, out, size + 1))
    return _write_unusual(data, start, end, mends, out, size + 1)


@kernel
def _write_unusual(data: Array, at: int, end: int, mends: bool, out: Array, size: int) -> int:
    while at < end:
        stop = max(min(end_of_plain(data, at, end), end), at + utf8_length(data, at))
        if at < stop <= end:
            size, at = copy(data, at, stop, out, size), stop
        elif data[at] < 0x80 or mends:
            code = data[at] if data[at] < 0x80 else _REPLACEMENT_CHARACTER
            size, at = write_character(code, out, size), at + 1
        else:
            return BAD
    return write_byte(QUOTE, out, size)


@kernel
def write_base64(data: Array, start: int, end: int, out: Array, size: int) -> int:
    size = write_byte(QUOTE, out, size)
    for at in range(start, end, 3):
        count, group = min(end - at, 3), 0
        for n in range(count):
            group += data[at + n] * (1 << 16 - 8 * n)
        for n in range(4):
            size = write_byte(_BASE64[group >> 18 - 6 * n & 63 if n <= count else 64], out, size)
    return write_byte(QUOTE, out, size)


@inlined
def write_hex(data: Array, start: int, end: int, out: Array, size: int) -> int:
    for at in range(start, end):
        out[size], out[size + 1] = HEX_DIGITS[data[at] >> 4], HEX_DIGITS[data[at] & 15]
        size += 2
    return size


@inlined
def write_digits(number: int, digits: int, out: Array, size: int) -> int:
    """The last so many digits of a number that is not negative."""
    rest, ten = np.uint64(number), np.uint64(10)
    for at in range(size + digits - 1, size - 1, -1):
        out[at], rest = ZERO + np.int64(rest % ten), rest // ten
    return size + digits


@kernel
def write_decimal(number: int, scale: int, out: Array, size: int) -> int:
    """`number / 10 ** scale`, for a scale from 0 to 18."""
    out[size] = MINUS
    size += number < 0
    if number == _LEAST_INTEGER and not scale:  # which has no opposite, but is right as unsigned
        return write_digits(number, 19, out, size)
    number, digits = abs(number), scale + 1
    while digits < len(_POWERS_OF_TEN) and number >= _POWERS_OF_TEN[digits]:
        digits += 1
    if not scale:
        return write_digits(number, digits, out, size)
    size = write_digits(number // _POWERS_OF_TEN[scale], digits - scale, out, size)
    return write_digits(number, scale, out, write_byte(POINT, out, size))


@inlined
def write_gap(kind: int, value: int, width: int, gaps: Array, out: Array, size: int) -> int:
    gaps[0].at += 1
    gap = gaps[gaps[0].at]
    gap.at, gap.kind, gap.value = size, kind, value
    return copy(_SPACES, 0, width, out, size)


@inlined
def write_double(data: Array, at: int, gaps: Array, out: Array, size: int) -> int:
    """Prices and the like are written at once: hundredths that give this very double back."""
    bits = eight_bytes(data, at)
    number = np.int64(bits).view(np.float64)
    hundredths = np.rint(number * 100)
    if abs(number) < 1e12 and hundredths / 100 == number:
        return write_decimal(int(hundredths), 2, out, size)
    return write_gap(DOUBLE, bits, GAP_BYTES, gaps, out, size)
