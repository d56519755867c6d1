"""JSON strings in kernels: checked, and spelt as packed items are.

That spelling is orjson's. It escapes only quotes, backslashes and control characters, so it is
never longer than another spelling, and equal texts have equal bytes.
"""

import numpy as np

from consumer.decoding.buffers import end_of_plain
from miner.jit.compiling import Array, inlined, kernel

BAD = -1
QUOTE, BACKSLASH, SPACE, ZERO, LETTER_U = b'"\\ 0u'
HEX_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)

_LETTERS, _ESCAPED = list(b'"\\bfnrt'), list(b'"\\\b\f\n\r\t')
_LETTER_OF, _MEANING_OF = np.zeros((2, 256), np.uint8)
_LETTER_OF[_ESCAPED], _MEANING_OF[_LETTERS] = _LETTERS, _ESCAPED
_MEANING_OF[ord("/")] = ord("/")
_HEX_VALUE = np.full(256, -(2**20), np.int32)  # one bad digit makes the whole number negative
_HEX_VALUE[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


@inlined
def scan_string(text: Array, at: int) -> tuple[int, int]:
    """From just after an opening quote: the end of the content, and the place after the string.

    Escapes are respelt in place, and the bytes that this saves become spaces after the closing
    quote. The end is `BAD` if the string is.
    """
    at = end_of_plain(text, at, len(text))
    if text[at] == QUOTE:
        return at, at + 1
    return _scan_unusual(text, at)


@kernel
def _scan_unusual(text: Array, at: int) -> tuple[int, int]:
    end = at
    while text[at] != QUOTE:
        if text[at] == BACKSLASH:
            code, at = read_escape(text, at)
            if code < 0:
                return BAD, at
            end = write_character(code, text, end)
            continue
        stop = max(end_of_plain(text, at, len(text)), at + utf8_length(text, at))
        if stop == at:
            return BAD, at
        if end == at:
            end = at = stop
        while at < stop:
            text[end] = text[at]
            end, at = end + 1, at + 1
    text[end] = QUOTE
    for place in range(end + 1, at + 1):
        text[place] = SPACE
    return end, at + 1


@inlined
def read_escape(text: Array, at: int) -> tuple[int, int]:
    """The code point of the escape at `at`, negative if it is bad, and the place after it."""
    if text[at + 1] != LETTER_U:
        return int(_MEANING_OF[text[at + 1]]) or BAD, at + 2
    code = _four_hex_digits(text, at + 2)
    if not 0xD800 <= code < 0xE000:
        return code, at + 6
    low = _four_hex_digits(text, at + 8)
    is_pair = text[at + 6] == BACKSLASH and text[at + 7] == LETTER_U and 0xDC00 <= low < 0xE000
    if code >= 0xDC00 or not is_pair:
        return BAD, at
    return 0x10000 + (code - 0xD800) * 0x400 + low - 0xDC00, at + 12


@inlined
def _four_hex_digits(text: Array, at: int) -> int:
    code = 0
    for place in range(at, at + 4):
        code = code * 16 + _HEX_VALUE[text[place]]
    return code


@inlined
def write_character(code: int, out: Array, size: int) -> int:
    """Append a code point as a packed item has it, in at most 6 bytes. Gives the new size."""
    if code >= 0x80:
        more = 1 + (code >= 0x800) + (code >= 0x10000)
        out[size] = (0xFF80 >> more | code >> 6 * more) & 0xFF
        for n in range(1, more + 1):
            out[size + n] = 0x80 | code >> 6 * (more - n) & 0x3F
        return size + more + 1
    if _LETTER_OF[code]:
        out[size], out[size + 1] = BACKSLASH, _LETTER_OF[code]
        return size + 2
    if code >= SPACE:
        out[size] = code
        return size + 1
    out[size], out[size + 1], out[size + 2], out[size + 3] = BACKSLASH, LETTER_U, ZERO, ZERO
    out[size + 4], out[size + 5] = HEX_DIGITS[code >> 4], HEX_DIGITS[code & 15]
    return size + 6


@inlined
def utf8_length(text: Array, at: int) -> int:
    """The length of the well-formed character of 2 to 4 bytes at `at`, or 0 if there is none."""
    first, second = text[at], text[at + 1]
    least = 0xA0 if first == 0xE0 else 0x90 if first == 0xF0 else 0x80
    most = 0x9F if first == 0xED else 0x8F if first == 0xF4 else 0xBF
    if not (0xC2 <= first <= 0xF4 and least <= second <= most):
        return 0
    if first < 0xE0:
        return 2
    if text[at + 2] & 0xC0 != 0x80:
        return 0
    if first < 0xF0:
        return 3
    return 4 if text[at + 3] & 0xC0 == 0x80 else 0


@kernel
def unescape(text: Array, starts: Array, ends: Array, out: Array, out_ends: Array) -> None:
    """Write scanned strings as plain UTF-8, each followed by a zero byte."""
    size = 0
    for place in range(len(starts)):
        at = starts[place]
        while at < ends[place]:
            if text[at] == BACKSLASH:
                out[size], at = read_escape(text, at)
            else:
                out[size], at = text[at], at + 1
            size += 1
        out[size], out_ends[place] = 0, size
        size += 1
