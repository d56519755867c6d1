"""The kernel that writes Avro as JSON, by running a program that was made from the schema."""

from typing import NamedTuple

import numpy as np

from consumer.decoding.buffers import NO_ROOM, copy
from consumer.decoding.formats.transcoding import Output, end_message
from consumer.decoding.formats.writing import (
    GAP_BYTES,
    GROWTH,
    LONG_DECIMAL,
    SINGLE_FLOAT,
    VALUE_BYTES,
    read_varint,
    write_base64,
    write_boolean,
    write_byte,
    write_decimal,
    write_digits,
    write_double,
    write_gap,
    write_hex,
    write_string,
)
from consumer.decoding.strings import BAD, QUOTE
from consumer.decoding.tokens import COLON, COMMA, MINUS, OPEN_LIST, OPEN_OBJECT, POINT
from miner.jit.compiling import Array, inlined, kernel
from miner.jit.instructions import eight_bytes

# A step writes its text, acts, and goes on to its `next`.
STEP = np.dtype([(n, np.int32) for n in ("action", "text", "text_end", "next", "number", "scale")])
(
    NOTHING,
    CALL,  # step `number`, which comes back with RETURN
    RETURN,
    CHOOSE,  # one of the `number` steps from `next` on: a branch of a union, or a symbol
    BEGIN,  # an array or a map
    MEMBER,  # step `number` reads a member and comes back here. After the last, go on
    BOOLEAN,
    FLOAT,
    DOUBLE,
    # These are a varint. A time has `number` units in a second.
    LONG,
    DATE,
    TIME,
    LOCAL_TIMESTAMP,
    TIMESTAMP,
    # These are `number` bytes, or if that is negative, a length and so many bytes.
    STRING,
    BYTES,
    UUID,
    DECIMAL,
) = range(18)

MAX_DECIMAL_BYTES = 64
MAX_SCALE = 128
_LETTER_T = ord("T")
_UTC = np.frombuffer(b"+00:00" + bytes(16), np.uint8)
_SECONDS_IN_A_DAY = 86_400
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # of the years 1 to 9999


class Program(NamedTuple):
    steps: Array
    text: Array


@kernel
def write_messages(
    data: Array,
    starts: Array,
    ends: Array,
    entries: Array,
    program: Program,
    stack: Array,
    output: Output,
) -> None:
    """`entries` has each message's first step, or 0 for one that has no schema."""
    for place in range(len(starts)):
        gaps, size = output.gaps[0].at, output.bounds[place]
        size = _run(data, starts[place], ends[place], program, entries[place], stack, output, size)
        if not end_message(output, place, gaps, size):
            return


@inlined
def _run(
    data: Array,
    at: int,
    end: int,
    program: Program,
    current: int,
    stack: Array,
    output: Output,
    size: int,
) -> int:
    """Step 0 is the end. The stack holds the steps to return to, and each block's members left."""
    out, depth = output.text, 0
    while current:
        step = program.steps[current]
        action, following = step.action, step.next
        if size + step.text_end - step.text + VALUE_BYTES > len(out):
            return NO_ROOM
        size = copy(program.text, step.text, step.text_end, out, size)
        if action >= BOOLEAN:
            at, size = _value(data, at, end, action, step.number, step.scale, output, size)
        elif action == CHOOSE:
            choice, at = _read_long(data, at)
            if not 0 <= choice < step.number:
                return BAD
            following += choice
        elif action == CALL or action == BEGIN:  # noqa: SIM109
            if depth == len(stack):
                return BAD
            stack[depth], following = (following, step.number) if action == CALL else (0, following)
            depth += 1
        elif action == RETURN:
            depth -= 1
            following = stack[depth]
        elif action == MEMBER:
            if not stack[depth - 1]:
                stack[depth - 1], at = _read_block(data, at)
            if stack[depth - 1] > 0:
                out[size] = COMMA
                size += out[size - 1] != OPEN_LIST and out[size - 1] != OPEN_OBJECT
                stack[depth - 1] -= 1
                following = step.number
            else:
                depth -= 1
        if size < 0 or at > end:
            return size if size < 0 else BAD
        current = following
    return size


@inlined
def _read_long(data: Array, at: int) -> tuple[int, int]:
    zigzag, at = read_varint(data, at)
    return (zigzag >> 1 & 2**63 - 1) ^ -(zigzag & 1), at


@inlined
def _read_block(data: Array, at: int) -> tuple[int, int]:
    """Its number of members. A negative one is followed by the block's size."""
    count, at = _read_long(data, at)
    return (count, at) if count >= 0 else (-count, read_varint(data, at)[1])


@inlined
def _value(
    data: Array, at: int, end: int, action: int, number: int, scale: int, output: Output, size: int
) -> tuple[int, int]:
    """The place after the value, and the size of the text."""
    out = output.text
    if action >= STRING:
        length, at = (number, at) if number >= 0 else _read_long(data, at)
        if not 0 <= length <= end - at:
            return at, BAD
        if size + GROWTH * length + scale + VALUE_BYTES > len(out):
            return at, NO_ROOM
        if action == STRING:
            return at + length, write_string(data, at, at + length, False, out, size)
        return at + length, _write_bytes(data, at, at + length, action, scale, output, size)
    if action >= LONG:
        value, at = _read_long(data, at)
        if action == LONG:
            return at, write_decimal(value, 0, out, size)
        return at, _write_moment(value, action, number, out, size)
    if action == DOUBLE:
        return at + 8, write_double(data, at, output.gaps, out, size)
    if action == FLOAT:
        bits = eight_bytes(data, at) & 2**32 - 1
        return at + 4, write_gap(SINGLE_FLOAT, bits, GAP_BYTES, output.gaps, out, size)
    return at + 1, write_boolean(data[at] != 0, out, size)


@kernel
def _write_bytes(
    data: Array, start: int, end: int, action: int, scale: int, output: Output, size: int
) -> int:
    out, gaps = output.text, output.gaps
    if action == BYTES:
        return write_base64(data, start, end, out, size)
    if action == UUID:
        for part, (first, last) in enumerate(((0, 4), (4, 6), (6, 8), (8, 10), (10, 16))):
            size = write_byte(MINUS if part else QUOTE, out, size)
            size = write_hex(data, start + first, start + last, out, size)
        return write_byte(QUOTE, out, size)
    if end - start > MAX_DECIMAL_BYTES:
        return BAD
    number = -1 if start < end and data[start] >= 0x80 else 0
    for at in range(start, end):
        if abs(number) >= 2**54 or scale > 18:
            size = write_gap(LONG_DECIMAL, start, 3 * (end - start) + scale + 24, gaps, out, size)
            gaps[gaps[0].at].length, gaps[gaps[0].at].scale = end - start, scale
            return size
        number = number * 256 + data[at]
    size = write_decimal(number, min(scale, 18), out, write_byte(QUOTE, out, size))
    return write_byte(QUOTE, out, size)


@kernel
def _write_moment(value: int, action: int, per_second: int, out: Array, size: int) -> int:
    """In ISO 8601, to the microsecond. One that it can't express stays a number."""
    day, second = divmod(value // per_second, _SECONDS_IN_A_DAY)
    day = value if action == DATE else day
    if not _FIRST_DAY <= day <= _LAST_DAY or (action == TIME and day):
        return write_decimal(value, 0, out, size)
    size = write_byte(QUOTE, out, size)
    if action != TIME:
        size = _write_date(day, out, size)
        out[size] = _LETTER_T
        size += action != DATE
    if action != DATE:
        size = write_byte(COLON, out, write_digits(second // 3600, 2, out, size))
        size = write_byte(COLON, out, write_digits(second // 60 % 60, 2, out, size))
        size = write_digits(second % 60, 2, out, size)
        microsecond = value % per_second * 10**6 // per_second
        if microsecond:
            size = write_digits(microsecond, 6, out, write_byte(POINT, out, size))
    return write_byte(QUOTE, out, copy(_UTC, 0, 6 * (action == TIMESTAMP), out, size))


@inlined
def _write_date(day: int, out: Array, size: int) -> int:
    # Years start in March here, and the calendar repeats every 146,097 days.
    era, day = divmod(day + 719_468, 146_097)
    year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
    day -= 365 * year + year // 4 - year // 100
    month = (5 * day + 2) // 153
    size = write_byte(MINUS, out, write_digits(era * 400 + year + (month >= 10), 4, out, size))
    size = write_byte(MINUS, out, write_digits((month + 2) % 12 + 1, 2, out, size))
    return write_digits(day - (153 * month + 2) // 5 + 1, 2, out, size)
