"""The values that some paths reach in each record, found in one pass."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson

from consumer.decoding import matching
from consumer.decoding.buffers import PADDING, Scratch
from consumer.decoding.document import Document
from consumer.decoding.matching import SINGLE, SPREAD, UNPACK, WANTED, WHOLE, Trie
from consumer.settings.paths import JsonPath, Step, Steps
from miner.jit.compiling import Array


class Goal(NamedTuple):
    """A path, what it takes of a value (see `matching`), and what is written before that."""

    steps: Steps
    take: int
    label: str = ""

    @classmethod
    def field(cls, name: str, path: JsonPath) -> "Goal":
        return cls(path.steps, SPREAD if path.singular else WHOLE, f"{name}=")

    @classmethod
    def members(cls, path: JsonPath) -> "Goal":
        """Each match of a wildcard. A path without one that ends at a list gives its members."""
        return cls(path.steps, UNPACK if path.singular else WHOLE)


class Found(NamedTuple):
    """Record n has `hits[bounds[n] : bounds[n + 1]]`, whose labels are spans of `labels`."""

    hits: Array
    bounds: Array
    labels: Array
    singles: dict[Steps, Array]
    """For each path that takes a single value: each record's token, or 0."""

    @property
    def tokens(self) -> Array:
        return self.hits["token"].copy()

    @property
    def records(self) -> Array:
        """The record of each hit."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))


class Selector:
    """A dot in a key is the same as nesting, and a path goes on into JSON inside a string."""

    def __init__(self, goals: Sequence[Goal], *, through_lists: bool = False) -> None:
        self._singles = list({goal.steps: None for goal in goals if goal.take == SINGLE})
        self._trie = _trie(goals, self._singles, through_lists)
        self._hits, self._visits = Scratch(matching.HIT), Scratch(matching.VISIT)

    def find(self, document: Document, roots: Array) -> Found:
        """The hits hold until the next call."""
        bounds, wanted = np.zeros(len(roots) + 1, np.int64), np.zeros(1, np.int64)
        singles = np.zeros((len(self._singles), len(roots)), np.int32)

        def match(hits: Array) -> int:
            visits = self._visits.at_least(len(hits))
            text, tape = document.text, document.tape
            trie = self._trie._replace(keeps_repeats=document.keeps_repeated_keys)
            return matching.match(text, tape, roots, trie, visits, hits, bounds, singles, wanted)

        hits = self._hits.filled(match)
        if wanted[0]:
            document.open_strings(np.flatnonzero(document.tape["link"] == WANTED))
            return self.find(document, roots)
        return Found(hits, bounds, self._trie.text, dict(zip(self._singles, singles, strict=True)))


def spelt(text: str) -> bytes:
    """As the tokenizer leaves a string, and as a packed item has it."""
    return orjson.dumps(text)[1:-1]


def _trie(goals: Sequence[Goal], singles: list[Steps], through_lists: bool) -> Trie:
    numbers: dict[Steps, int] = {(): 0}
    children: dict[int, dict[Step, int]] = defaultdict(dict)
    goals_at: dict[int, list[Goal]] = defaultdict(list)
    for goal in goals:
        steps = _split_at_dots(goal.steps)
        for end in range(1, len(steps) + 1):
            child = numbers.setdefault(steps[:end], len(numbers))
            children[numbers[steps[: end - 1]]][steps[end - 1]] = child
            for start in reversed(range(end - 1)):  # one key may spell several steps
                if not all(isinstance(step, str) for step in steps[start:end]):
                    break
                children[numbers[steps[:start]]][".".join(map(str, steps[start:end]))] = child
        goals_at[numbers[steps]].append(goal)

    text = bytearray()

    def span(string: str) -> tuple[int, int]:
        start = len(text)
        text.extend(spelt(string))
        return start, len(text)

    nodes, names = [], []
    indexes: list[tuple[int, int]] = []
    rows: list[tuple[int, ...]] = []
    for node in numbers.values():
        steps_on, index, first_goal = children[node].items(), len(indexes), len(rows)
        named = [(node, *span(step), child) for step, child in steps_on if isinstance(step, str)]
        names += named
        indexes += [(step, child) for step, child in steps_on if isinstance(step, int)]
        for goal in goals_at[node]:
            row = singles.index(goal.steps) if goal.take == SINGLE else 0
            rows.append((goal.take, row, *span(goal.label)))
        opens = bool(steps_on) or any(goal.take == UNPACK for goal in goals_at[node])
        wildcard = children[node].get(None, 0)
        nodes.append((wildcard, bool(named), opens, index, len(indexes), first_goal, len(rows)))
    trie = Trie(
        np.array(nodes, matching.NODE),
        np.zeros(4 << len(names).bit_length(), matching.NAME),
        np.array(indexes, matching.INDEX),
        np.array(rows, matching.GOAL),
        np.frombuffer(text + bytes(PADDING), np.uint8),
        through_lists,
    )
    for name in names:
        matching.add_name(trie, *name)
    return trie


def _split_at_dots(steps: Steps) -> Steps:
    split: list[Step] = []
    for step in steps:
        split += step.split(".") if isinstance(step, str) else [step]
    return tuple(split)
