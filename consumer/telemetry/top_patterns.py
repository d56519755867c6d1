"""The first rows of each schedule, as series that go when their row does."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from miner import Cause, Row

MAX_LABEL_CHARACTERS = 200

# For each gauge: its meaning, and the fields that it can show. The first that a row has counts.
_OF_PATTERNS = {
    "top_pattern_rank": ("A pattern's place in its schedule's newest result, from 1.", ()),
    "top_pattern_baskets": ("A pattern's count.", ("count",)),
    "top_pattern_support": ("A pattern's support.", ("support",)),
    "top_pattern_score": (
        "What the result is ordered by: score, utility, weighted count, lift, G, or else count.",
        ("score", "utility", "weighted_count", "lift", "g", "count"),
    ),
}
_OF_CAUSES = {
    "cause_baskets": ("A cause's count: its baskets that are in the target.", ("count",)),
    "cause_rate": ("The share of a cause's baskets that are in the target.", ("rate",)),
    "cause_expected_rate": ("What that share should have been.", ("expected_rate",)),
}
_NEEDS_QUOTES = re.compile(r"""^['"\s]|\s$|(^|\s)[+→](\s|$)""")

_Sample = tuple[str, str, float]  # a gauge, a row's label, and the value


class TopPatterns(Collector):
    """A scrape sees each schedule's newest rows whole, never a mix of two results."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self._samples: dict[str, list[_Sample]] = {}

    def show(self, schedule_id: str, rows: Sequence[Row]) -> None:
        """Replace this schedule's series."""
        self._samples[schedule_id] = [
            sample for rank, row in enumerate(rows, start=1) for sample in _samples(row, rank)
        ]

    def clear(self) -> None:
        self._samples = {}

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauges = {
            name: GaugeMetricFamily(
                f"{self._namespace}_{name}", meaning, labels=("schedule", "pattern")
            )
            for name, (meaning, _) in (_OF_PATTERNS | _OF_CAUSES).items()
        }
        for schedule_id, samples in self._samples.copy().items():
            for name, text, value in samples:
                gauges[name].add_metric((schedule_id, text), value)
        yield from gauges.values()


def _samples(row: Row, rank: int) -> Iterator[_Sample]:
    """A row has no series in a gauge whose figure its kind lacks."""
    text = label(row)
    for name, (_, fields) in (_OF_CAUSES if isinstance(row, Cause) else _OF_PATTERNS).items():
        values = [getattr(row, field, None) for field in fields] or [rank]
        if (value := next((each for each in values if each is not None), None)) is not None:
            yield name, text, float(value)


def label(row: Row) -> str:
    """`bread + jam`, or `bread → jam` for a rule or a partner: printable, bounded and unique."""
    parts = (getattr(row, field) for field in row.identity)
    text = " → ".join(_joined([part] if isinstance(part, str) else part) for part in parts)
    if len(text) <= MAX_LABEL_CHARACTERS:
        return text
    ending = "… " + hashlib.sha256(text.encode()).hexdigest()[:12]
    return text[: MAX_LABEL_CHARACTERS - len(ending)] + ending


def _joined(items: Iterable[str]) -> str:
    return " + ".join(
        item if item.isprintable() and not _NEEDS_QUOTES.search(item) else repr(item)
        for item in items
    )
