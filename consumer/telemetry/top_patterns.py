"""The first patterns of each schedule, as series that go when their pattern does."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from miner import Pattern, Rule

MAX_LABEL_CHARACTERS = 200
_MEANINGS = {
    "rank": "A pattern's place in its schedule's newest result, from 1.",
    "baskets": "A pattern's count.",
    "support": "A pattern's support.",
    "score": "What the result is ordered by: weighted count, lift, G, or else count.",
}
_NEEDS_QUOTES = re.compile(r"""^['"\s]|\s$|(^|\s)[+→](\s|$)""")


class _Row(NamedTuple):
    label: str
    rank: int
    baskets: int
    support: float
    score: float


class TopPatterns(Collector):
    """A scrape sees each schedule's newest patterns whole, never a mix of two results."""

    def __init__(self, namespace: str) -> None:
        self._prefix = f"{namespace}_top_pattern_"
        self._rows: dict[str, list[_Row]] = {}

    def show(self, schedule_id: str, patterns: Sequence[Pattern | Rule]) -> None:
        """Replace this schedule's series."""
        self._rows[schedule_id] = [
            _Row(label(pattern), rank, pattern.count, pattern.support, _score(pattern))
            for rank, pattern in enumerate(patterns, start=1)
        ]

    def clear(self) -> None:
        self._rows = {}

    def collect(self) -> Iterator[GaugeMetricFamily]:
        shown = self._rows.copy()
        for field, meaning in _MEANINGS.items():
            gauge = GaugeMetricFamily(self._prefix + field, meaning, labels=("schedule", "pattern"))
            for schedule_id, rows in shown.items():
                for row in rows:
                    gauge.add_metric((schedule_id, row.label), getattr(row, field))
            yield gauge


def label(pattern: Pattern | Rule) -> str:
    """`bread + jam`, or `bread → jam` for a rule: printable, bounded, and unique to the pattern."""
    if isinstance(pattern, Rule):
        text = f"{_joined(pattern.antecedent)} → {_joined([pattern.consequent])}"
    else:
        text = _joined(pattern.items)
    if len(text) <= MAX_LABEL_CHARACTERS:
        return text
    ending = "… " + hashlib.sha256(text.encode()).hexdigest()[:12]
    return text[: MAX_LABEL_CHARACTERS - len(ending)] + ending


def _joined(items: Iterable[str]) -> str:
    return " + ".join(
        item if item.isprintable() and not _NEEDS_QUOTES.search(item) else repr(item)
        for item in items
    )


def _score(pattern: Pattern | Rule) -> float:
    if isinstance(pattern, Rule):
        return pattern.lift
    scores = (pattern.weighted_count, pattern.g, pattern.count)
    return next(score for score in scores if score is not None)
