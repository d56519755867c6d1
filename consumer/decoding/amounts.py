"""The factors of each item's amount."""

from collections.abc import Sequence

import numpy as np

from consumer.decoding.document import Document
from consumer.decoding.matching import SINGLE
from consumer.decoding.selection import Found, Goal, Selector
from consumer.decoding.tokens import BOOLEAN, LIST, NULL, TEXT
from consumer.settings.paths import JsonPath
from miner.jit.compiling import Array


class Amounts:
    """A factor is in the item's own line, once in the record, or in a parallel list."""

    def __init__(self, paths: Sequence[str], items: JsonPath) -> None:
        self._paths = [JsonPath(path) for path in paths]
        self._stem = items.stem
        in_line = [path.steps[len(self._stem) :] for path in self._paths if self._is_in_line(path)]
        self._in_lines = Selector([Goal(steps, SINGLE) for steps in in_line])
        self._in_records = {
            path.text: Selector(
                [Goal(path.steps if path.singular else (), SINGLE), Goal.members(path)]
            )
            for path in self._paths
            if not self._is_in_line(path)
        }

    def factors(
        self, document: Document, roots: Array, found: Found
    ) -> tuple[Array, dict[int, str]]:
        """A row of tokens for each factor, a column for each hit; and the records that lack one."""
        items = np.flatnonzero(found.hits["label"] == found.hits["label_end"])
        records, tokens = found.records[items], found.hits["token"][items]
        in_lines = self._in_lines.find(document, found.hits["line"][items]).singles
        counts = (document.kinds(tokens) > NULL) & (document.spans(tokens).lengths > 0)
        factors, problems = np.zeros((len(self._paths), len(found.hits)), np.int32), {}
        for row, path in zip(factors, self._paths, strict=True):
            if self._is_in_line(path):
                values = in_lines[path.steps[len(self._stem) :]]
            else:
                values = _in_parallel(document, self._in_records[path.text], roots, records)
            kinds = document.kinds(values)
            is_bad = (kinds < TEXT) | (kinds >= BOOLEAN)
            row[items] = np.where(is_bad, 0, values)
            for place in np.flatnonzero(is_bad & counts)[::-1].tolist():
                what = "missing" if kinds[place] < TEXT else "not a number"
                item = document.value(tokens[place])
                problems[int(records[place])] = f"{path.text}: the amount of {item!r:.60} is {what}"
        return factors, problems

    def _is_in_line(self, path: JsonPath) -> bool:
        return bool(self._stem) and path.stem == self._stem


def _in_parallel(document: Document, selector: Selector, roots: Array, records: Array) -> Array:
    """For the items of these records: the one value, or their places in a list as long."""
    found = selector.find(document, roots)
    ((steps, whole),) = found.singles.items()
    values, items = np.diff(found.bounds), np.bincount(records, minlength=len(roots))
    is_one = (values == 1) & (document.kinds(whole) != LIST) & bool(steps)
    position = np.arange(len(records)) - (items.cumsum() - items)[records]
    places = found.bounds[records] + np.where(is_one[records], 0, position)
    fits = (is_one | (values == items))[records]
    tokens: Array = np.append(found.hits["token"], 0)[np.where(fits, places, -1)]
    return tokens
