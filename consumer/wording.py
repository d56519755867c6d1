"""Numbers, items and patterns as text for people. Users' text stays text."""

import math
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
    "baskets": "{:,}".format,
    "count": "{:,}".format,
    "support": percent,
    "baseline_count": "{:,}".format,
    "baseline_support": percent,
}
# The fields that hold a row's items, in the order shown, each with that of their catalog names.
NAME_FIELDS = {
    "antecedent": "antecedent_names",
    "consequent": "consequent_name",
    "item": "name",
    "partner": "partner_name",
}


def pattern_text(row: dict[str, Any] | Sequence[str]) -> str:
    """The items of a result's row, with their names, or of a member of `entered` or `left`."""
    if isinstance(row, str):
        return _item_text(row)
    if not isinstance(row, dict):
        return ", ".join(map(_item_text, row))
    if "items" in row:
        return _named(row["items"], row.get("names"))
    return " => ".join(
        _named(row[field], row.get(name)) for field, name in NAME_FIELDS.items() if field in row
    )


def cause_text(row: Mapping[str, Any], query: Mapping[str, Any]) -> str:
    """What the numbers of a `causes` row say."""
    rate, expected = row["rate"], row["expected_rate"]
    if query.get("target") or query.get("target_where"):
        return f"{_rough(rate)} of these fail, against {_rough(expected)} expected"
    # With no target, the rates are the shares of baskets that are recent.
    recent, earlier = counted(row["count"], "recent basket"), row["baskets"] - row["count"]
    if expected == 1:  # every earlier basket holds a cause, so nothing steady gives a scale
        return f"{row['direction']}, {recent} against {earlier:,} earlier"
    usual = earlier * expected / (1 - expected)
    return f"{row['direction']}, {recent} against {usual:,.0f} expected"


def _rough(share: float) -> str:
    """A percentage to two digits, or more where those would round it up to 100%."""
    if 0.995 <= share < 1:
        return f"{math.floor(share * 10_000) / 100:g}%"
    return f"{float(f'{share * 100:.2g}'):g}%"


def _named(items: str | list[str], names: str | list[str] | None) -> str:
    if isinstance(items, str):
        return _named([items], [names] if isinstance(names, str) else None)
    if not names:
        return pattern_text(items)
    return ", ".join(
        f"{_item_text(name)} [{_item_text(item)}]" if name and name != item else _item_text(item)
        for item, name in zip(items, names, strict=True)
    )


@lru_cache(maxsize=100_000)
def _item_text(item: str) -> str:
    """In quotes where it could be taken for several items, or for another."""
    if "," in item or "=>" in item or item != item.strip() or item.startswith('"'):
        item = orjson.dumps(item).decode()
    return as_text(item)
