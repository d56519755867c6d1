"""JSON text as a tape of tokens, one for each value, in the order of the text.

A container's members follow it, and each token's `next` is the first token past all that it holds.
Token 0 stands for a value that is not there.
"""

import numpy as np

from consumer.decoding.strings import BAD, QUOTE, SPACE, ZERO, scan_string
from miner.jit.compiling import Array, inlined, kernel
from miner.jit.instructions import eight_bytes

MAX_DEPTH = 1_024

# A DECIMAL, less its trailing zeros, is the shortest text of its double. A FLOAT may not be.
MISSING, NULL, TEXT, INTEGER, DECIMAL, FLOAT, BOOLEAN, LIST, OBJECT = range(9)
# `start` and `end` leave out a string's quotes. `link` is a token with another reading of this
# one: the JSON inside a TEXT, or the shortest text of a FLOAT.
TOKEN = np.dtype(
    [(name, np.int32) for name in ("kind", "key", "key_end", "start", "end", "next", "link")]
)

COMMA, COLON, MINUS, PLUS, POINT, NINE = b",:-+.9"
OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT = b"[]{}"
_TAB, _NEWLINE, _RETURN, _LETTER_E = b"\t\n\re"
_NULL, _TRUE, _FALSE, _TINY, _NEGATIVE_ZERO = (
    int.from_bytes(word, "little") for word in (b"null", b"true", b"false", b"0.0000", b"-0.0")
)
_DIGITS_IN_A_DOUBLE = 15


@kernel
def tokenize(text: Array, starts: Array, ends: Array, tape: Array, count: int, roots: Array) -> int:
    """Add each text's tokens to `tape[:count]`, and give the new count.

    A zero byte must follow each text. Its root is its first token, or 0 if it is not JSON.
    """
    for place in range(len(starts)):
        grown = _tokenize_one(text, starts[place], ends[place], tape, count)
        roots[place] = 0 if grown == BAD else count
        count = max(count, grown)
    return count


@inlined
def _tokenize_one(text: Array, at: int, end: int, tape: Array, count: int) -> int:
    # While a container is open, its `next` holds its parent.
    parent, depth, in_object = 0, 0, False
    while True:
        key = key_end = 0
        at = _skip_space(text, at)
        if in_object:
            if text[at] != QUOTE:
                return BAD
            key = at + 1
            key_end, at = scan_string(text, key)
            at = _skip_space(text, at)
            if key_end == BAD or text[at] != COLON:
                return BAD
            at = _skip_space(text, at + 1)
        token, first = tape[count], text[at]
        token.key, token.key_end, token.link = key, key_end, 0
        if first == OPEN_LIST or first == OPEN_OBJECT:  # noqa: SIM109
            in_object = first == OPEN_OBJECT
            token.kind, token.start, token.next = OBJECT if in_object else LIST, at, parent
            parent, depth, count, at = count, depth + 1, count + 1, _skip_space(text, at + 1)
            if depth > MAX_DEPTH:
                return BAD
            if text[at] != (CLOSE_OBJECT if in_object else CLOSE_LIST):
                continue
        else:
            token.kind, token.start, token.end, at = _scalar(text, at)
            token.next = count = count + 1
            if token.end == BAD:
                return BAD
        while True:
            at = _skip_space(text, at)
            if not depth:
                return count if at == end else BAD
            at += 1
            if text[at - 1] == COMMA:
                break
            if text[at - 1] != (CLOSE_OBJECT if in_object else CLOSE_LIST):
                return BAD
            closed = tape[parent]
            parent, depth = closed.next, depth - 1
            closed.next, closed.end = count, at
            in_object = tape[parent].kind == OBJECT


@inlined
def _skip_space(text: Array, at: int) -> int:
    while text[at] <= SPACE:
        byte = text[at]
        if byte != SPACE and byte != _NEWLINE and byte != _TAB and byte != _RETURN:
            break
        at += 1
    return at


@inlined
def _scalar(text: Array, at: int) -> tuple[int, int, int, int]:
    """The kind, start and end of the value at `at`, and the place after it."""
    if text[at] == QUOTE:
        end, after = scan_string(text, at + 1)
        return TEXT, at + 1, end, after
    if text[at] <= NINE:
        kind, start, end = _number(text, at)
        return kind, start, end, end
    if _starts_with(text, at, _FALSE, 5):
        return BOOLEAN, at, at + 5, at + 5
    if _starts_with(text, at, _TRUE, 4):
        return BOOLEAN, at, at + 4, at + 4
    return NULL, at, at + 4 if _starts_with(text, at, _NULL, 4) else BAD, at + 4


@inlined
def _number(text: Array, start: int) -> tuple[int, int, int]:
    digits = start + (text[start] == MINUS)
    at = digits + 1 if text[digits] == ZERO else end_of_digits(text, digits)
    if at == digits:
        return INTEGER, start, BAD
    kind = INTEGER
    if text[at] == POINT:
        at = end_of_digits(text, at + 1)
        if text[at - 1] == POINT:
            return DECIMAL, start, BAD
        is_odd = _starts_with(text, digits, _TINY, 6) or _starts_with(
            text, start, _NEGATIVE_ZERO, 4
        )
        kind = FLOAT if is_odd or at - digits > _DIGITS_IN_A_DOUBLE + 1 else DECIMAL
    if text[at] | 0x20 == _LETTER_E:
        exponent = at + 1 + (text[at + 1] == MINUS) + (text[at + 1] == PLUS)
        at = end_of_digits(text, exponent)
        return FLOAT, start, at if at > exponent else BAD
    return kind, digits if kind == INTEGER and text[digits] == ZERO else start, at  # -0 is 0


@inlined
def end_of_digits(text: Array, at: int) -> int:
    while ZERO <= text[at] <= NINE:
        at += 1
    return at


@inlined
def _starts_with(text: Array, at: int, word: int, length: int) -> bool:
    return bool(eight_bytes(text, at) & (1 << 8 * length) - 1 == word)
