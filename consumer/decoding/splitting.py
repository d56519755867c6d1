"""Messages as records: one each, or with `records`, as many as that path finds."""

from typing import NamedTuple

import numpy as np
import orjson

from consumer.batches.texts import Texts
from consumer.decoding.buffers import Scratch
from consumer.decoding.document import Document
from consumer.decoding.formats.base import Converted
from consumer.decoding.selection import Goal, Selector
from consumer.decoding.tokens import MAX_DEPTH, TOKEN
from consumer.settings.paths import JsonPath
from miner.jit.compiling import Array

MAX_RECORDS = 100_000  # in one message
REGISTRY_MAGIC = b"\0"


class Records(NamedTuple):
    """Each message has at least one, whose root is 0 if the message holds none or is unreadable."""

    document: Document
    roots: Array
    origins: Array
    """The place of each record's message."""
    problems: dict[int, str]
    """By the place of a message: why it is unreadable."""


class Splitter:
    def __init__(self, records: str | None, keeps_repeated_keys: bool) -> None:
        self._keeps_repeated_keys = keeps_repeated_keys
        self._selector = Selector([Goal.members(JsonPath(records))]) if records else None
        self._tape = Scratch(TOKEN)

    def split(self, converted: Converted) -> Records:
        """The records hold until the next call."""
        texts, problems = converted
        document = Document(texts, self._tape, self._keeps_repeated_keys)
        roots, origins = document.roots, np.arange(len(texts))
        roots[list(problems)] = 0
        for place in np.flatnonzero(roots == 0).tolist():
            if place not in problems:
                problems[place] = _why_not_json(texts, place)
        if not self._selector:
            return Records(document, roots, origins, problems)
        found = self._selector.find(document, roots)
        counts = np.diff(found.bounds)
        for place in np.flatnonzero(counts > MAX_RECORDS).tolist():
            problems[place] = f"it has {counts[place]:,} records; the limit is {MAX_RECORDS:,}"
        has_records = (counts > 0) & (counts <= MAX_RECORDS)
        origins = np.repeat(origins, np.where(has_records, counts, 1))
        roots = np.zeros(len(origins), np.int32)
        roots[has_records[origins]] = found.tokens[np.repeat(has_records, counts)]
        return Records(document, roots, origins, problems)


def _why_not_json(texts: Texts, place: int) -> str:
    text = texts.item(place)
    if text.startswith(REGISTRY_MAGIC):
        return "not JSON: it starts as Schema Registry records do, so check input.format"
    try:
        orjson.loads(text)
    except orjson.JSONDecodeError as error:
        return f"not JSON: {error.msg}, at character {error.pos + 1}"
    return f"not JSON: it has a bad string, or is nested more than {MAX_DEPTH:,} deep"
