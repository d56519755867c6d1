"""Numbers, items and patterns as text for people. Users' text stays text."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import orjson

from consumer.telemetry.logs import printable


def as_text(text: str) -> str:
    """With control characters spelt out, so that it can't forge a line or drive the terminal."""
    return text if text.isprintable() else printable(text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def decimal(number: float | None) -> str:
    if number is None:
        return "-"
    return f"{number:,.2f}" if abs(number) >= 0.1 or not number else f"{number:.2g}"


def percent(share: float) -> str:
    return f"{share:.2%}" if share >= 0.0001 or not share else f"{share:.4%}"


# A row's numbers in the order shown, each with its form. A kind has some of them.
COLUMNS: dict[str, Callable[[Any], str]] = {
    "utility": decimal,
    "weighted_count": decimal,
    "weight": decimal,
    "score": decimal,
    "lift": decimal,
    "confidence": percent,
    "g": decimal,
    "ratio": decimal,
    "count": "{:,}".format,
    "support": percent,
    "baseline_count": "{:,}".format,
    "baseline_support": percent,
}


def pattern_text(row: Mapping[str, Any] | Sequence[str]) -> str:
    """The items of a result's row, or of a member of its `entered` or `left`."""
    if not isinstance(row, Mapping):
        return ", ".join(map(_item_text, row))
    if "antecedent" in row:
        return f"{pattern_text(row['antecedent'])} => {_item_text(row['consequent'])}"
    return pattern_text(row["items"])


@lru_cache(maxsize=100_000)
def _item_text(item: str) -> str:
    """In quotes where it could be taken for several items, or for another."""
    if "," in item or "=>" in item or item != item.strip() or item.startswith('"'):
        item = orjson.dumps(item).decode()
    return as_text(item)
