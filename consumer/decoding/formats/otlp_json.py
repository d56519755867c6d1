"""The kernel that writes a tokenized OTLP export in JSON as a JSON list of flat records."""

from typing import NamedTuple

import numpy as np

from consumer.decoding.buffers import NO_ROOM, copy
from consumer.decoding.formats import otlp_fields as own
from consumer.decoding.formats.otlp_fields import OWN_FIELDS_BYTES, end_record, write_key
from consumer.decoding.formats.transcoding import Output, end_message
from consumer.decoding.formats.writing import VALUE_BYTES, write_byte, write_close, write_null
from consumer.decoding.strings import BAD, ZERO
from consumer.decoding.tokens import (
    CLOSE_LIST,
    CLOSE_OBJECT,
    COLON,
    COMMA,
    LIST,
    NINE,
    OBJECT,
    OPEN_LIST,
    OPEN_OBJECT,
    TEXT,
)
from miner.jit.compiling import Array, inlined, kernel

# Where a record's parts are. `RECORD` has the token of each, or 0, and of the attributes above it.
PATHS = {
    "attributes": "attributes",
    "name": "name",
    "event": "eventName",
    "severity": "severityText",
    "level": "severityNumber",
    "trace": "traceId",
    "status": "status.code",
    "start": "startTimeUnixNano",
    "end": "endTimeUnixNano",
    "time": "timeUnixNano",
    "observed": "observedTimeUnixNano",
    "body": "body",
}
RECORD = np.dtype([(name, np.int32) for name in (*PATHS, "resource", "scope")])
_K, _V, _A, _R, _LETTER_CASE = *b"kvaR", 0x20


class Work(NamedTuple):
    text: Array
    tape: Array
    records: Array
    stack: Array


@kernel
def write_messages(work: Work, bounds: Array, output: Output) -> None:
    """Message n has `records[bounds[n] : bounds[n + 1]]`."""
    out = output.text
    for place in range(len(bounds) - 1):
        size = write_byte(OPEN_LIST, out, output.bounds[place])
        resource = scope = shared = shared_end = 0
        for number in range(bounds[place], bounds[place + 1]):
            record = work.records[number]
            if size + shared_end - shared + VALUE_BYTES > len(out):
                size = NO_ROOM
            elif shared_end and record.resource == resource and record.scope == scope:
                size = copy(out, shared, shared_end, out, size)
            else:
                resource, scope, shared = record.resource, record.scope, size
                size = _write_values(work, resource, True, out, write_byte(OPEN_OBJECT, out, size))
                size = shared_end = _write_values(work, scope, True, out, size)
            size = _write_record(work, number, out, size)
            if size < 0:
                break
        if not end_message(
            output, place, 0, write_close(CLOSE_LIST, out, size) if size > 0 else size
        ):
            return


@inlined
def _write_record(work: Work, number: int, out: Array, size: int) -> int:
    text, tape, record = work.text, work.tape, work.records[number]
    size = _write_values(work, record.attributes, True, out, size)
    if record.body and size >= 0:
        size = _write_values(work, record.body, False, out, write_key(own.BODY, out, size))
    level = _number(text, tape, record.level)
    for key in (own.NAME, own.SEVERITY, own.TRACE_ID):
        named = record.name or record.event
        token = tape[
            named if key == own.NAME else record.severity if key == own.SEVERITY else record.trace
        ]
        if size < 0 or size + token.end - token.start + OWN_FIELDS_BYTES > len(out):
            return size if size < 0 else NO_ROOM
        if token.kind == TEXT and token.start < token.end:
            size = copy(text, token.start - 1, token.end + 1, out, write_key(key, out, size))
            size, level = write_byte(COMMA, out, size), 0 if key == own.SEVERITY else level
    end = _number(text, tape, record.end) or _number(text, tape, record.time)
    end = end or _number(text, tape, record.observed)
    status = tape[record.status]
    if status.kind == TEXT and status.end - status.start > 1:  # STATUS_CODE_OK, _ERROR or _UNSET
        code = 2 if text[status.end - 1] == _R else int(text[status.end - 1] | _LETTER_CASE == _K)
    else:
        code = _number(text, tape, record.status)
    return end_record(code, level, _number(text, tape, record.start), end, out, size)


@kernel
def _number(text: Array, tape: Array, token: int) -> int:
    """The value of a token that is all digits, in a string or not, and fits in 63 bits. Else 0."""
    number = 0
    for at in range(tape[token].start, tape[token].end):
        if not ZERO <= text[at] <= NINE or number >= 2**63 // 10:
            return 0
        number = number * 10 + text[at] - ZERO
    return number


@inlined
def _member(text: Array, tape: Array, token: int, letter: int, length: int) -> int:
    """An object's member whose key starts with this letter and is this long, or 0."""
    member = token + 1
    while tape[token].kind == OBJECT and member < tape[token].next:
        if tape[member].key_end - tape[member].key == length and text[tape[member].key] == letter:
            return member
        member = tape[member].next
    return 0


@kernel
def _write_values(work: Work, token: int, keyed: bool, out: Array, size: int) -> int:
    """A list of KeyValues, or else one AnyValue, each with a comma. A bad `size` is passed on."""
    text, tape, stack, depth = work.text, work.tape, work.stack, 0
    at, end = token + keyed, tape[token].next if tape[token].kind == LIST or not keyed else 0
    while size >= 0 and (at < end or depth):
        if at >= end:
            size = write_close(CLOSE_OBJECT if keyed else CLOSE_LIST, out, size)
            size, depth = write_byte(COMMA, out, size), depth - 1
            at, end, keyed = stack[depth, 0], stack[depth, 1], stack[depth, 2] != 0
            continue
        any_value, at = at, tape[at].next
        if size + tape[any_value].end - tape[any_value].start + 2 * depth + VALUE_BYTES > len(out):
            return NO_ROOM
        if keyed:
            key = tape[_member(text, tape, any_value, _K, 3)]
            if key.kind != TEXT:
                continue
            size = write_byte(COLON, out, copy(text, key.start - 1, key.end + 1, out, size))
            any_value = _member(text, tape, any_value, _V, 5)
        has_value = tape[any_value].kind == OBJECT and any_value + 1 < tape[any_value].next
        value = tape[any_value + 1 if has_value else 0]
        if value.kind == OBJECT:  # arrayValue or kvlistValue
            if depth == len(stack):
                return BAD
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = at, end, keyed
            values = _member(text, tape, any_value + 1, _V, 6)
            at, end = values + 1, tape[values].next if tape[values].kind == LIST else 0
            keyed, depth = text[value.key] != _A, depth + 1
            size = write_byte(OPEN_OBJECT if keyed else OPEN_LIST, out, size)
            continue
        quotes = value.kind == TEXT
        size = copy(text, value.start - quotes, value.end + quotes, out, size)
        size = write_byte(COMMA, out, size if has_value else write_null(out, size))
    return size
