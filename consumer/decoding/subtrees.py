"""Every field whose dotted name fits a pattern, such as `*` or `http.*`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from consumer.decoding.buffers import NO_ROOM, PADDING, Scratch, copy, joined
from consumer.decoding.document import Document
from consumer.decoding.matching import HIT, add_hit
from consumer.decoding.selection import Found, spelt
from consumer.decoding.tokens import LIST, OBJECT, POINT, TEXT
from miner.jit.compiling import Array, inlined, kernel
from miner.limits import MAX_BASKET_ITEMS

MAX_NAME_BYTES = 512
MAX_FIELD_DEPTH = 64

FAULTS = (
    "",
    "not an object: if a message is a list of records, set input.records",
    f"a field's name is longer than {MAX_NAME_BYTES} bytes",
    f"the fields are nested more than {MAX_FIELD_DEPTH} deep",
    f"the record has more than {MAX_BASKET_ITEMS:,} values: leave some out with input.ignore",
)
_NOT_AN_OBJECT, _LONG_NAME, _TOO_DEEP, _TOO_MANY = range(1, 5)
_STAR, _EQUALS = b"*="


class _Patterns(NamedTuple):
    """The first `ignored` leave fields out, and the rest take them in."""

    text: Array
    starts: Array
    ends: Array
    ignored: int


class Subtrees:
    """A list's members have the name of the list, and to ignore a field ignores all below it."""

    def __init__(self, patterns: Sequence[str], ignored: Sequence[str]) -> None:
        texts = joined([spelt(pattern) for pattern in (*ignored, *patterns)])
        self._patterns = _Patterns(texts.data, texts.starts, texts.ends, len(ignored))
        self._hits, self._labels = Scratch(HIT), Scratch(np.uint8)
        self._stack = np.empty((MAX_FIELD_DEPTH, 4), np.int64)

    def find(self, document: Document, roots: Array) -> tuple[Found, Array]:
        """Also gives each record's place in `FAULTS`."""
        bounds, faults = np.zeros(len(roots) + 1, np.int64), np.zeros(len(roots), np.uint8)
        text, tape, stack = document.text, document.tape, self._stack
        hits = self._hits.at_least(len(tape))
        labels = self._labels.filled(
            lambda out: _walk(text, tape, roots, self._patterns, stack, hits, out, bounds, faults)
        )
        assert labels.base is not None
        return Found(hits[: bounds[-1]], bounds, labels.base, {}), faults


@kernel
def _walk(
    text: Array,
    tape: Array,
    roots: Array,
    patterns: _Patterns,
    stack: Array,
    hits: Array,
    labels: Array,
    bounds: Array,
    faults: Array,
) -> int:
    """Writes each member's label, `name=`, after the last, and gives their size."""
    count = size = 0
    for record in range(len(roots)):
        # The container that is being read, its next member, and its label.
        parent = _opened(tape, roots[record])
        member, name, name_end, depth = parent + 1, 0, 0, 0
        fault = 0 if tape[parent].kind == OBJECT else _NOT_AN_OBJECT
        first_label = size
        while not fault and (depth or member < tape[parent].next):
            if member == tape[parent].next:
                depth -= 1
                parent, member = stack[depth, 0], stack[depth, 1]
                name, name_end = stack[depth, 2], stack[depth, 3]
                continue
            token, value, label, label_end = tape[member], _opened(tape, member), name, name_end
            member = token.next
            if tape[parent].kind == OBJECT:
                if name_end - name + token.key_end - token.key > MAX_NAME_BYTES:
                    fault = _LONG_NAME
                    break
                if size + MAX_NAME_BYTES + PADDING > len(labels):
                    return NO_ROOM
                label = label_end = size
                if name < name_end:
                    label_end = copy(labels, name, name_end, labels, label)
                    labels[label_end - 1] = POINT
                label_end = copy(text, token.key, token.key_end, labels, label_end) + 1
                labels[label_end - 1] = _EQUALS
                if _fits_any(patterns, 0, patterns.ignored, labels, label, label_end - 1):
                    continue
                size = label_end
            if tape[value].kind < LIST:
                last = len(patterns.starts)
                if _fits_any(patterns, patterns.ignored, last, labels, label, label_end - 1):
                    count = add_hit(hits, count, value, 0, label, label_end)
                    fault = _TOO_MANY if count - bounds[record] > MAX_BASKET_ITEMS else 0
            elif depth + 1 == len(stack):
                fault = _TOO_DEEP
            else:
                stack[depth, 0], stack[depth, 1] = parent, member
                stack[depth, 2], stack[depth, 3] = name, name_end
                parent, member, name, name_end = value, value + 1, label, label_end
                depth += 1
        if fault:
            count, size = bounds[record], first_label
        bounds[record + 1], faults[record] = count, fault
    return size


@inlined
def _opened(tape: Array, token: int) -> int:
    """The JSON inside a string, if a path has gone into it."""
    return int(tape[token].link) if tape[token].link > 0 and tape[token].kind == TEXT else token


@inlined
def _fits_any(patterns: _Patterns, first: int, last: int, name: Array, at: int, end: int) -> bool:
    place = first
    while place < last:
        if _fits(patterns.text, patterns.starts[place], patterns.ends[place], name, at, end):
            return True
        place += 1
    return False


@inlined
def _fits(pattern: Array, step: int, last: int, name: Array, at: int, end: int) -> bool:
    """Whether the pattern fits the name, or its part before a dot."""
    after_star, star_took = 0, 0  # the latest star takes one more byte after each mismatch
    while True:
        if step == last and (at == end or name[at] == POINT):
            return True
        if step < last and pattern[step] == _STAR:
            step += 1
            if step == last:
                return True
            after_star, star_took = step, at
        elif step < last and at < end and pattern[step] == name[at]:
            step, at = step + 1, at + 1
        elif after_star and star_took < end:
            star_took += 1
            step, at = after_star, star_took
        else:
            return False
