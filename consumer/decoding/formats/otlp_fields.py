"""What a span or log record has besides attributes, written alike from Protobuf and from JSON."""

import numpy as np

from consumer.decoding.buffers import PADDING, copy
from consumer.decoding.formats.writing import write_byte, write_close, write_decimal
from consumer.decoding.tokens import CLOSE_OBJECT, COMMA
from miner.jit.compiling import Array, inlined, kernel

TIME_FIELD = "time_unix_nano"
OWN_FIELDS_BYTES = 512  # room for all of them but the strings
MAX_VALUE_DEPTH = 64

_LEVELS = [
    level + number
    for level in ("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL")
    for number in ("", "2", "3", "4")
]
_PHRASES = [
    *(f'"{key}":' for key in ("name", "severity", "trace_id", "body", "duration_ms", TIME_FIELD)),
    *(f'"status":"{status}",' for status in ("OK", "ERROR")),
    *(f'"severity":"{level}",' for level in _LEVELS),
]
NAME, SEVERITY, TRACE_ID, BODY, _DURATION, _TIME, _FIRST_STATUS, _, _FIRST_LEVEL = range(9)
_TEXT = np.frombuffer("".join(_PHRASES).encode() + bytes(PADDING), np.uint8)
_BOUNDS = np.cumsum([0, *map(len, _PHRASES)])
_LAST_LEVEL = len(_LEVELS)


@inlined
def write_key(phrase: int, out: Array, size: int) -> int:
    return copy(_TEXT, _BOUNDS[phrase], _BOUNDS[phrase + 1], out, size)


@kernel
def end_record(status: int, level: int, start: int, end: int, out: Array, size: int) -> int:
    """Write the numbers that are not 0, and close the record. A log record's time is an `end`."""
    if 1 <= status <= 2:
        size = write_key(_FIRST_STATUS + status - 1, out, size)
    if 1 <= level <= _LAST_LEVEL:
        size = write_key(_FIRST_LEVEL + level - 1, out, size)
    if start > 0 and end > 0:
        size = write_decimal(end - start, 6, out, write_key(_DURATION, out, size))
        size = write_byte(COMMA, out, size)
    if start or end:
        size = write_decimal(end or start, 0, out, write_key(_TIME, out, size))
    return write_byte(COMMA, out, write_close(CLOSE_OBJECT, out, size))
