"""Runs a kernel that writes messages as JSON, a bounded buffer at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import orjson

from consumer.batches.texts import Texts
from consumer.decoding.buffers import NO_ROOM, PADDING, Scratch, joined
from consumer.decoding.formats.base import Converted
from consumer.decoding.formats.writing import DOUBLE, GAP, GAP_BYTES, LONG_DECIMAL, SINGLE_FLOAT
from miner.jit.compiling import Array, inlined, kernel

USUAL_BYTES = 2 * 2**20
MAX_JSON_BYTES = 64 * 2**20  # of one message


class Output(NamedTuple):
    """Message n is `text[bounds[n] : bounds[n + 1] - 1]`, and empty if it is damaged."""

    text: Array
    bounds: Array
    gaps: Array


@inlined
def end_message(output: Output, place: int, gaps: int, size: int) -> bool:
    """Keep or drop what was written for a message, and say whether there is room to go on.

    `size` is the text's, or `BAD` or `NO_ROOM`. There were so many `gaps` before the message.
    """
    if size < 0:
        output.gaps[0].at = gaps
    if size == NO_ROOM:
        return False
    size = max(size, output.bounds[place])
    output.text[size], output.bounds[place + 1] = 0, size + 1
    return bool(size + PADDING < len(output.text))


class Transcoder:
    def __init__(self, damaged: str) -> None:
        self._damaged = damaged
        self._text, self._gaps = Scratch(np.uint8), Scratch(GAP)

    def run(
        self, data: Array, count: int, write: Callable[[int, Output], None]
    ) -> Iterator[Converted]:
        """`write(first, output)` writes the messages from `first` on, while there is room."""
        first, room = 0, USUAL_BYTES
        while first < count:
            text, gaps = self._text.at_least(room + PADDING), self._gaps.at_least(room // GAP_BYTES)
            gaps["at"][0] = 0
            output = Output(text[:room], np.zeros(count - first + 1, np.int64), gaps)
            write(first, output)
            if done := int(np.count_nonzero(output.bounds)):
                _fill(text, gaps[1 : gaps["at"][0] + 1], data)
                starts, ends = output.bounds[:done], output.bounds[1 : done + 1] - 1
                problems = dict.fromkeys(np.flatnonzero(starts == ends).tolist(), self._damaged)
                kept = text[: ends[-1] + PADDING].copy()  # a batch's dead letters point into it
                yield Converted(Texts(kept, starts, ends), problems)
            elif room < MAX_JSON_BYTES:
                room *= 2
                continue
            else:
                why = f"it would take more than {MAX_JSON_BYTES // 2**20} MiB as JSON"
                yield Converted(joined([b""]), {0: why})
            first, room = first + max(done, 1), USUAL_BYTES


def _fill(text: Array, gaps: Array, data: Array) -> None:
    for kind, bits, floats in (
        (DOUBLE, np.int64, np.float64),
        (SINGLE_FLOAT, np.uint32, np.float32),
    ):
        chosen = gaps["kind"] == kind
        numbers = gaps["value"][chosen].astype(bits).view(floats)
        written = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)
        _place(np.frombuffer(written, np.uint8), gaps["at"][chosen], text)
    for at, _, start, length, scale in gaps[gaps["kind"] == LONG_DECIMAL].tolist():
        number = int.from_bytes(data[start : start + length].tobytes(), signed=True)
        whole, fraction = divmod(abs(number), 10**scale)
        decimal = f"{'-' * (number < 0)}{whole}" + f".{fraction:0{scale}}" * (scale > 0)
        text[at : at + len(decimal) + 2] = np.frombuffer(orjson.dumps(decimal), np.uint8)


@kernel
def _place(numbers: Array, places: Array, text: Array) -> None:
    """Copy each member of a JSON list of numbers to its place."""
    at = 1
    for place in places:
        while at < len(numbers) - 1 and numbers[at] != ord(","):
            text[place] = numbers[at]
            place, at = place + 1, at + 1
        at += 1
