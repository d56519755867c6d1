"""Hits as packed baskets: an item for a hit with no label, and `field=value` for the others."""

from typing import NamedTuple

import numpy as np

from consumer.batches.texts import Texts
from consumer.decoding.buffers import NO_ROOM, PADDING, Scratch, copy
from consumer.decoding.document import Document
from consumer.decoding.selection import Found
from consumer.decoding.strings import BACKSLASH, ZERO, read_escape
from consumer.decoding.tokens import DECIMAL, FLOAT, INTEGER, LIST, NULL, POINT, TEXT
from miner.jit.compiling import Array, inlined, kernel
from miner.limits import MAX_ITEM_BYTES

TAB, BEFORE_FACTOR = b"\t\x1f"
_ELLIPSIS = tuple("…".encode())
_FLOATS_UNREAD = -1
_NO_FACTORS = np.empty((0, 0), np.int32)


class Packed(NamedTuple):
    baskets: Texts
    faults: Array
    """For each record, the token of a value that can't be an item, or 0."""


class Packer:
    """With `for_conditions`, no value is shortened, dropped for being empty, or a fault."""

    def __init__(self, *, for_conditions: bool = False) -> None:
        self._for_conditions = for_conditions
        self._out = Scratch(np.uint8)

    def pack(self, document: Document, found: Found, factors: Array | None = None) -> Packed:
        """`factors[:, n]` are the tokens whose product is the amount of hit n, if it is an item."""
        ends, faults = np.zeros_like(found.bounds), np.zeros(len(found.bounds) - 1, np.int32)
        hits = _Hits(*found[:3], _NO_FACTORS if factors is None else factors)

        def write(out: Array) -> int:
            whole = self._for_conditions
            while True:
                size = _pack(document.text, document.tape, hits, whole, out, ends, faults)
                if size != _FLOATS_UNREAD:
                    return size
                document.shorten_floats(found.hits["token"])

        return Packed(Texts(self._out.filled(write).copy(), ends[:-1], ends[1:]), faults)


def unions(these: Texts, those: Texts) -> Texts:
    """Each basket of one column, followed by that of the other."""
    in_turns = np.arange(2 * len(these)).reshape(2, -1).T.ravel()
    data = Texts.concat([these, those])[in_turns].joined()
    return Texts.end_to_end(data, these.lengths + those.lengths)


class _Hits(NamedTuple):
    hits: Array
    bounds: Array
    labels: Array
    factors: Array


@kernel
def _pack(
    text: Array, tape: Array, found: _Hits, whole: bool, out: Array, ends: Array, faults: Array
) -> int:
    size = 0
    for record in range(len(faults)):
        for place in range(found.bounds[record], found.bounds[record + 1]):
            hit = found.hits[place]
            token, is_item = tape[hit.token], hit.label == hit.label_end
            if token.kind > INTEGER and (is_item or (token.kind >= LIST and not whole)):
                faults[record] = hit.token
                break
            if token.kind == FLOAT:
                if not token.link:
                    return _FLOATS_UNREAD
                token = tape[token.link]
            start, end = token.start, _end_of_value(text, token.kind, token.start, token.end)
            if token.kind <= NULL or (start == end and not whole):
                continue
            if size + hit.label_end - hit.label + end - start + PADDING > len(out):
                return NO_ROOM
            first, size = size, copy(found.labels, hit.label, hit.label_end, out, size)
            size = copy(text, start, end, out, size)
            if size - first > MAX_ITEM_BYTES and not whole:
                size, was_long = _shorten(out, first, size)
                if was_long and is_item:
                    faults[record] = hit.token
                    break
            for row in range(len(found.factors) if is_item else 0):
                factor = tape[found.factors[row, place]]
                if size + factor.end - factor.start + PADDING > len(out):
                    return NO_ROOM
                out[size] = BEFORE_FACTOR
                size = copy(text, factor.start, factor.end, out, size + 1)
            out[size] = TAB
            size += 1
        ends[record + 1] = size
    return size


@inlined
def _end_of_value(text: Array, kind: int, start: int, end: int) -> int:
    """A decimal loses its trailing zeros, and of a container only the bracket is left."""
    if kind == TEXT:
        return end
    if kind == DECIMAL:
        while text[end - 1] == ZERO:
            end -= 1
        return end - int(text[end - 1] == POINT)
    return start + 1 if kind >= LIST else end


@inlined
def _shorten(out: Array, at: int, end: int) -> tuple[int, bool]:
    """Cut an item that is past the limit at a whole character, and mark the cut. Gives its end."""
    cut = at
    for length in range(MAX_ITEM_BYTES):
        if length <= MAX_ITEM_BYTES - len(_ELLIPSIS) and out[at] & 0xC0 != 0x80:
            cut = at
        at = read_escape(out, at)[1] if out[at] == BACKSLASH else at + 1
        if at == end:
            return end, False
    out[cut], out[cut + 1], out[cut + 2] = _ELLIPSIS
    return cut + len(_ELLIPSIS), True
