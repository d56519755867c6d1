"""The kernel that writes an OTLP export in Protobuf as a JSON list of flat records.

Logs and traces share their outer layers, and a record's own fields tell which it is. A tag is a
field's number times 8, plus its wire type.
"""

from typing import NamedTuple

from consumer.decoding.buffers import NO_ROOM, copy
from consumer.decoding.formats import otlp_fields as own
from consumer.decoding.formats.otlp_fields import OWN_FIELDS_BYTES, end_record, write_key
from consumer.decoding.formats.transcoding import Output, end_message
from consumer.decoding.formats.writing import (
    GROWTH,
    VALUE_BYTES,
    read_varint,
    write_base64,
    write_boolean,
    write_byte,
    write_close,
    write_decimal,
    write_double,
    write_hex,
    write_null,
    write_string,
)
from consumer.decoding.strings import BAD, QUOTE
from consumer.decoding.tokens import (
    CLOSE_LIST,
    CLOSE_OBJECT,
    COLON,
    COMMA,
    OPEN_LIST,
    OPEN_OBJECT,
)
from miner.jit.compiling import Array, inlined, kernel
from miner.jit.instructions import eight_bytes

VARINT, FIXED_64, DELIMITED, FIXED_32 = 0, 1, 2, 5
FIRST, SECOND, THIRD = (number * 8 + DELIMITED for number in (1, 2, 3))
STRING, ARRAY, PAIRS, BYTES = (number * 8 + DELIMITED for number in (1, 5, 6, 7))
BOOLEAN, INTEGER, DOUBLE = 2 * 8 + VARINT, 3 * 8 + VARINT, 4 * 8 + FIXED_64
SPAN_TRACE, SPAN_NAME, SPAN_ATTRIBUTE, SPAN_STATUS = (n * 8 + DELIMITED for n in (1, 5, 9, 15))
SPAN_START, SPAN_END, STATUS_CODE = 7 * 8 + FIXED_64, 8 * 8 + FIXED_64, 3 * 8 + VARINT
LOG_SEVERITY, LOG_BODY, LOG_ATTRIBUTE, LOG_TRACE, LOG_NAME = (
    number * 8 + DELIMITED for number in (3, 5, 6, 9, 12)
)
LOG_TIME, LOG_OBSERVED, LOG_LEVEL = 1 * 8 + FIXED_64, 11 * 8 + FIXED_64, 2 * 8 + VARINT
TAGS = 128
_A_VALUE = 0  # in place of a tag: the bytes are one AnyValue


class Work(NamedTuple):
    data: Array
    fields: Array
    """For each tag, the start and end of the record's last field that has it."""
    stack: Array
    with_body: bool


@kernel
def write_messages(work: Work, starts: Array, ends: Array, output: Output) -> None:
    for place in range(len(starts)):
        gaps, at, end = output.gaps[0].at, starts[place], ends[place]
        size = write_byte(OPEN_LIST, output.text, output.bounds[place])
        while at < end and size >= 0:
            tag, start, at = _field(work.data, at, end)
            if tag == FIRST:
                size = _write_resource(work, start, at, output, size)
            elif tag == BAD or tag >= TAGS:  # an export has one field, so this is something else
                size = BAD
        if size >= 0:
            size = write_close(CLOSE_LIST, output.text, size)
        if not end_message(output, place, gaps, size):
            return


@inlined
def _field(data: Array, at: int, end: int) -> tuple[int, int, int]:
    """The tag, and the start and end of the value. `BAD` if the field is not whole before `end`."""
    tag, start = read_varint(data, at)
    if tag & 7 == DELIMITED:
        length, start = read_varint(data, start)
    elif tag & 7 == VARINT:
        length = read_varint(data, start)[1] - start
    else:
        length = 8 if tag & 7 == FIXED_64 else 4 if tag & 7 == FIXED_32 else BAD
    if tag < 8 or not 0 <= length <= end - start:
        return BAD, end, end
    return tag, start, start + length


@kernel
def _find(data: Array, at: int, end: int, wanted: int) -> tuple[int, int]:
    """The start and end of the last field with this tag, which are equal if there is none."""
    found = at, at
    while at < end:
        tag, start, at = _field(data, at, end)
        if tag == wanted:
            found = start, at
    return found


@inlined
def _write_resource(work: Work, first: int, end: int, output: Output, size: int) -> int:
    data, at = work.data, first
    resource, resource_end = _find(data, first, end, FIRST)
    while at < end and size >= 0:
        tag, inner, at = _field(data, at, end)
        if tag == BAD:
            return BAD
        scope, scope_end = _find(data, inner, at if tag == SECOND else inner, FIRST)
        # A scope's records share the text of its attributes and the resource's, unless it has gaps.
        shared = shared_end = 0
        while tag == SECOND and inner < at and size >= 0:
            inner_tag, record, inner = _field(data, inner, at)
            if inner_tag == BAD:
                return BAD
            if inner_tag != SECOND:
                continue
            if size + shared_end - shared + VALUE_BYTES > len(output.text):
                return NO_ROOM
            if shared_end:
                size = copy(output.text, shared, shared_end, output.text, size)
            else:
                shared, gaps, size = (
                    size,
                    output.gaps[0].at,
                    write_byte(OPEN_OBJECT, output.text, size),
                )
                size = _write_values(work, resource, resource_end, FIRST, output, size)
                size = _write_values(work, scope, scope_end, THIRD, output, size)
                shared_end = size if output.gaps[0].at == gaps else 0
            size = _write_record(work, record, inner, output, size) if size >= 0 else size
    return size


@inlined
def _write_record(work: Work, first: int, end: int, output: Output, size: int) -> int:
    data, fields, out, at = work.data, work.fields, output.text, first
    while at < end:
        tag, start, at = _field(data, at, end)
        if tag == BAD:
            return BAD
        if tag < TAGS:
            fields[tag, 0], fields[tag, 1] = start, at
    began, ended = _time(work, SPAN_START, first), _time(work, SPAN_END, first)
    is_span = began != 0 or ended != 0
    if not is_span:
        ended = _time(work, LOG_TIME, first) or _time(work, LOG_OBSERVED, first)
    if ended or is_span:
        attribute = SPAN_ATTRIBUTE if is_span else LOG_ATTRIBUTE
        size = _write_values(work, first, end, attribute, output, size)
    body, body_end = _span(work, LOG_BODY, first)
    if work.with_body and ended and not is_span and body < body_end and size >= 0:
        size = _write_values(work, body, body_end, _A_VALUE, output, write_key(own.BODY, out, size))
    if size < 0 or size + GROWTH * (end - first) + OWN_FIELDS_BYTES > len(out):
        return size if size < 0 else NO_ROOM
    level = 0
    for key in (own.NAME, own.SEVERITY, own.TRACE_ID):
        if key == own.SEVERITY:
            start, stop = _span(work, 0 if is_span else LOG_SEVERITY, first)
            at, level_end = _span(work, LOG_LEVEL, first)
            level = read_varint(data, at)[0] if start == stop and at < level_end else 0
        elif key == own.NAME:
            start, stop = _span(work, SPAN_NAME if is_span else LOG_NAME, first)
        else:
            start, stop = _span(work, SPAN_TRACE if is_span else LOG_TRACE, first)
        if start < stop:
            size = write_key(key, out, size)
            if key == own.TRACE_ID:
                size = write_hex(data, start, stop, out, write_byte(QUOTE, out, size))
                size = write_byte(QUOTE, out, size)
            else:
                size = write_string(data, start, stop, True, out, size)
            size = write_byte(COMMA, out, size)
    start, stop = _span(work, SPAN_STATUS, first)
    start, stop = _find(data, start, stop, STATUS_CODE)
    status = read_varint(data, start)[0] if start < stop else 0
    return end_record(status, level, began, ended, out, size)


@inlined
def _span(work: Work, tag: int, record: int) -> tuple[int, int]:
    """Fields of earlier records lie before this one, so `fields` need not be cleared for each."""
    return (work.fields[tag, 0], work.fields[tag, 1]) if work.fields[tag, 0] > record else (0, 0)


@inlined
def _time(work: Work, tag: int, record: int) -> int:
    start, end = _span(work, tag, record)
    return eight_bytes(work.data, start) if start < end else 0


@kernel
def _write_values(work: Work, at: int, end: int, wanted: int, output: Output, size: int) -> int:
    """The KeyValues that have this tag, each with a comma after it. A bad `size` is passed on."""
    data, stack, out = work.data, work.stack, output.text
    depth, keyed = 0, wanted != _A_VALUE
    while size >= 0 and (at < end or depth):
        if at >= end:
            size = write_close(CLOSE_OBJECT if keyed else CLOSE_LIST, out, size)
            size, depth = write_byte(COMMA, out, size), depth - 1
            at, end, wanted, keyed = (
                stack[depth, 0],
                stack[depth, 1],
                stack[depth, 2],
                stack[depth, 3] != 0,
            )
            continue
        tag, start, at = (wanted, at, end) if wanted == _A_VALUE else _field(data, at, end)
        if tag != wanted:
            size = BAD if tag == BAD else size
            continue
        if size + GROWTH * (at - start) + 2 * depth + VALUE_BYTES > len(out):
            return NO_ROOM
        stop = at
        if keyed:
            key = key_end = value = value_end = 0
            while start < at:
                tag, inner, start = _field(data, start, at)
                if tag == FIRST:
                    key, key_end = inner, start
                elif tag == SECOND:
                    value, value_end = inner, start
            size = write_byte(COLON, out, write_string(data, key, key_end, True, out, size))
            start, stop = value, value_end
        if tag != BAD:
            tag, start, stop = _field(data, start, stop) if start < stop else (0, 0, 0)
        if tag == BAD or depth == len(stack):
            return BAD
        if tag == ARRAY or tag == PAIRS:  # noqa: SIM109
            stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3] = (
                at,
                end,
                wanted,
                keyed,
            )
            at, end, wanted, keyed, depth = start, stop, FIRST, tag == PAIRS, depth + 1
            size = write_byte(OPEN_OBJECT if keyed else OPEN_LIST, out, size)
        else:
            size = write_byte(COMMA, out, _write_scalar(data, tag, start, stop, output, size))
    return size


@inlined
def _write_scalar(data: Array, tag: int, start: int, end: int, output: Output, size: int) -> int:
    out = output.text
    if tag == STRING:
        return write_string(data, start, end, True, out, size)
    if tag == INTEGER:
        return write_decimal(read_varint(data, start)[0], 0, out, size)
    if tag == BOOLEAN:
        return write_boolean(data[start] != 0, out, size)
    if tag == DOUBLE:
        return write_double(data, start, output.gaps, out, size)
    return write_base64(data, start, end, out, size) if tag == BYTES else write_null(out, size)
