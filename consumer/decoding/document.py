"""The JSON of some messages, tokenized. A value is known by the number of its token."""

import math
from typing import Any

import numpy as np
import orjson

from consumer.batches.texts import Texts
from consumer.decoding.buffers import PADDING, Scratch, joined
from consumer.decoding.strings import unescape
from consumer.decoding.tokens import FLOAT, LIST, MAX_DEPTH, OBJECT, TEXT, TOKEN, tokenize
from miner.jit.compiling import Array

NOT_JSON = -1  # the link of a TEXT that was found to hold no list or object


class Document:
    """`roots` has each message's token, or 0 where it is not JSON. `texts` is as `joined` gives."""

    def __init__(self, texts: Texts, scratch: Scratch, keeps_repeated_keys: bool = False) -> None:
        self.text, self._scratch = texts.data, scratch
        self.keeps_repeated_keys = keeps_repeated_keys
        """Whether a path finds each value of a key that an object repeats, or only the last."""
        self.tape = np.zeros(1, TOKEN)
        self.roots = self._tokenize(texts.starts, texts.ends)

    def kinds(self, tokens: Array) -> Array:
        kinds: Array = self.tape["kind"][tokens]
        return kinds

    def spans(self, tokens: Array) -> Texts:
        """The values as they stand in the text, strings without their quotes."""
        starts, ends = (self.tape[name][tokens].astype(np.int64) for name in ("start", "end"))
        return Texts(self.text, starts, ends)

    def as_json(self, tokens: Array) -> Texts:
        spans, quotes = self.spans(tokens), self.kinds(tokens) == TEXT
        return Texts(self.text, spans.starts - quotes, spans.ends + quotes)

    def strings(self, tokens: Array) -> Texts:
        """The values as plain UTF-8, in a buffer of their own."""
        spans = self.spans(tokens)
        data = np.zeros(spans.lengths.sum() + len(spans) + PADDING, np.uint8)
        ends = np.empty(len(spans), np.int64)
        unescape(self.text, spans.starts, spans.ends, data, ends)
        return Texts(data, np.append(0, ends + 1)[:-1], ends)

    def value(self, token: int) -> Any:
        """As a Python object, for the few values that kernels leave alone. None if missing."""
        kind, _, _, start, end, _, _ = self.tape[token].item()
        text = self.text[start - (kind == TEXT) : end + (kind == TEXT)].tobytes()
        try:
            return orjson.loads(text or b"null")
        except orjson.JSONDecodeError:  # it has a number that is past the largest double
            return {LIST: [], OBJECT: {}}.get(kind, math.inf)

    def open_strings(self, tokens: Array) -> None:
        """Link each of these strings to the list or object that it holds, or to `NOT_JSON`."""
        roots = self._append(self.strings(tokens))
        self.tape["link"][tokens] = np.where(self.kinds(roots) >= LIST, roots, NOT_JSON)

    def shorten_floats(self, tokens: Array) -> None:
        """Link each FLOAT among these to a string: the text that equal numbers share."""
        floats = tokens[self.kinds(tokens) == FLOAT]
        written = self.spans(floats).lines().split()
        numbers = np.fromiter(map(float, written), np.float64, len(written))
        texts = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")
        size = np.abs(numbers)
        is_usual = (size >= 1e-4) & (size < 1e15) & (numbers != np.rint(numbers))
        for place in np.flatnonzero(~is_usual).tolist():
            texts[place] = float_text(written[place])
        (root,) = self._append(joined([b'["%b"]' % b'","'.join(texts)]))
        self.tape["link"][floats] = root + 1 + np.arange(len(floats))

    def _append(self, texts: Texts) -> Array:
        offset = len(self.text)
        self.text = np.concatenate([self.text, texts.data])
        return self._tokenize(texts.starts + offset, texts.ends + offset)

    def _tokenize(self, starts: Array, ends: Array) -> Array:
        count, roots = len(self.tape), np.empty(len(starts), np.int32)
        tape = self._scratch.at_least(count + int((ends - starts + 2).sum()) // 2 + MAX_DEPTH)
        if self.tape.base is not tape:
            tape[:count] = self.tape
        self.tape = tape[: tokenize(self.text, starts, ends, tape, count, roots)]
        return roots


def float_text(written: bytes) -> bytes:
    """500.0 and 500 are one JSON number."""
    number = float(written)
    if not math.isfinite(number):
        return written
    return repr(int(number) if number.is_integer() and abs(number) < 2**63 else number).encode()
