"""The right answer to any query, by enumeration in exact arithmetic.

It follows the definitions word for word and shares nothing with `miner`. Its only shortcut is
that no superset of a pattern is in more baskets than the pattern.
"""

import math
from collections import defaultdict
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cache

import pytest

SIGNIFICANCE = 0.05
CONTRAST_MAX_LENGTH = 4


def answer(panes, query, weights=None, default_weight=None):
    """The patterns of the result message for a window of these panes, oldest first."""
    query = {field: value for field, value in query.items() if value is not None}
    panes = [[basket for basket in map(as_basket, pane) if basket] for pane in panes]
    panes = panes[-query["last_panes"] :] if "last_panes" in query else panes
    if query["kind"] == "contrast":
        patterns = _contrast(panes, query)
    else:
        window = Baskets([basket for pane in panes for basket in pane], query.get("exclude", ()))
        if query["kind"] == "weighted":
            patterns = _weighted(window, query, weights or {}, default_weight)
        elif query["kind"] == "rules":
            patterns = _rules(window, query)
        else:
            patterns = _by_count(window, query)
    return patterns[: query.get("top_k")]


def assert_same(patterns, expected):
    """Items, counts and order must be equal, and floats equal but for rounding."""
    for place, (found, right) in enumerate(zip(patterns, expected, strict=False)):
        if found != right and not _close(found, right):
            pytest.fail(f"at place {place}: found {found}, expected {right}")
    surplus, missing = patterns[len(expected) :], expected[len(patterns) :]
    assert not surplus, f"{len(surplus)} too many, from {surplus[0]}"
    assert not missing, f"{len(missing)} too few, from {missing[0]}"


def _close(found, right):
    return found.keys() == right.keys() and all(
        math.isclose(found[field], value, rel_tol=1e-9)
        if isinstance(value, float)
        else found[field] == value
        for field, value in right.items()
    )


def as_basket(record):
    return {str(item) for item in record if item is not None and item != ""}


def as_typed(number):
    """The decimal that was typed, not the float nearest to it."""
    return Fraction(str(number))


class Baskets:
    """Some baskets, as the set of basket numbers (the bits of an integer) of each item."""

    def __init__(self, baskets, without=()):
        self.size = len(baskets)
        self.holders = defaultdict(int)
        without = as_basket(without)
        for number, basket in enumerate(baskets):
            for item in basket - without:
                self.holders[item] |= 1 << number

    def count(self, pattern):
        holders = (1 << self.size) - 1
        for item in pattern:
            holders &= self.holders.get(item, 0)
        return holders.bit_count()

    def counts(self, least, max_length=math.inf):
        """Every pattern in at least `least` baskets, with its count."""
        found = {}
        branches = [((), (1 << self.size) - 1, sorted(self.holders))]
        while branches:
            prefix, holders, items = branches.pop()
            items = [item for item in items if (holders & self.holders[item]).bit_count() >= least]
            for place, item in enumerate(items):
                pattern, both = (*prefix, item), holders & self.holders[item]
                found[pattern] = both.bit_count()
                if len(pattern) < max_length:
                    branches.append((pattern, both, items[place + 1 :]))
        return found


def _least_count(query, size):
    by_support = math.ceil(as_typed(query.get("min_support", 0)) * size)
    return max(1, query.get("min_count", 1), by_support)


def _wanted(counts, query):
    include = as_basket(query.get("include", ()))
    shortest, longest = query.get("min_length", 1), query.get("max_length", math.inf)
    return {
        pattern: count
        for pattern, count in counts.items()
        if shortest <= len(pattern) <= longest and include.issubset(pattern)
    }


def _splits(pattern):
    """Each item of a pattern, with the other items."""
    return [(item, pattern[:place] + pattern[place + 1 :]) for place, item in enumerate(pattern)]


def _fields(pattern, count, size):
    return {"items": list(pattern), "count": count, "support": count / size}


def _by_count(window, query):
    longest = query.get("max_length", math.inf) if query["kind"] == "frequent" else math.inf
    counts = window.counts(_least_count(query, window.size), longest)
    covered = {
        subset
        for pattern, count in counts.items()
        for _, subset in _splits(pattern)
        if query["kind"] == "maximal" or (query["kind"] == "closed" and counts.get(subset) == count)
    }
    kept = sorted(_wanted(counts, query).keys() - covered, key=lambda p: (-counts[p], p))
    return [_fields(pattern, counts[pattern], window.size) for pattern in kept]


def _weighted(window, query, weights, default):
    weights = {str(item): weight for item, weight in weights.items()}
    known = {item: weights.get(item, default) for item in window.holders}
    known = {item: as_typed(weight) for item, weight in known.items() if weight is not None}
    threshold = max(
        as_typed(query.get("min_weighted_count", 0)),
        as_typed(query.get("min_weighted_support", 0)) * window.size,
    )
    heaviest = max(known.values(), default=0)
    least = max(_least_count(query, window.size), threshold / heaviest if heaviest else 1)
    counts = window.counts(math.ceil(least), query.get("max_length", math.inf))
    scored = []
    for pattern, count in _wanted(counts, query).items():
        if all(item in known for item in pattern):
            weight = sum(known[item] for item in pattern) / len(pattern)
            if count * weight >= threshold:
                scored.append((-count * weight, pattern, count, weight))
    return [
        _fields(pattern, count, window.size)
        | {"weight": float(weight), "weighted_count": float(count * weight)}
        for _, pattern, count, weight in sorted(scored)
    ]


def _rules(window, query):
    counts = window.counts(_least_count(query, window.size), query.get("max_length", math.inf))
    min_confidence = as_typed(query.get("min_confidence", 0))
    min_lift = as_typed(query.get("min_lift", 0))
    scored = []
    for pattern, count in _wanted(counts, query).items():
        for consequent, antecedent in _splits(pattern) if len(pattern) > 1 else ():
            confidence = Fraction(count, counts[antecedent])
            lift = confidence * window.size / counts[(consequent,)]
            if confidence >= min_confidence and lift >= min_lift:
                scored.append((-lift, -count, antecedent, consequent, confidence))
    return [
        {
            "antecedent": list(antecedent),
            "consequent": consequent,
            "count": -count,
            "support": -count / window.size,
            "confidence": float(confidence),
            "lift": float(-lift),
        }
        for lift, count, antecedent, consequent, confidence in sorted(scored)
    ]


def _sides(panes, query):
    marks = as_basket(query.get("target", ()))
    if marks:
        baskets = [basket for pane in panes for basket in pane]
        target = [basket for basket in baskets if marks <= basket]
        baseline = [basket for basket in baskets if not marks <= basket]
    else:
        target = [basket for pane in panes[-query["recent_panes"] :] for basket in pane]
        baseline = [basket for pane in panes[: -query["recent_panes"]] for basket in pane]
    without = [*marks, *query.get("exclude", ())]
    return Baskets(target, without), Baskets(baseline, without)


def _contrast(panes, query):
    target, baseline = _sides(panes, query)
    longest = query.get("max_length", CONTRAST_MAX_LENGTH)
    tested = _wanted(target.counts(_least_count(query, target.size), longest), query)

    def adds_something(count, baseline_count, others):
        in_target, in_baseline = target.count(others), baseline.count(others)
        if count * in_baseline <= baseline_count * in_target:
            return False
        g = g_statistic(count, in_target, baseline_count, in_baseline)
        return math.erfc(math.sqrt(g / 2)) <= SIGNIFICANCE / len(tested)

    scored = []
    for pattern, count in tested.items():
        baseline_count = baseline.count(pattern)
        if all(adds_something(count, baseline_count, others) for _, others in _splits(pattern)):
            g = g_statistic(count, target.size, baseline_count, baseline.size)
            scored.append((-g, pattern, count, baseline_count))
    return [
        _fields(pattern, count, target.size)
        | {
            "baseline_count": others,
            "baseline_support": others / baseline.size,
            "ratio": count * baseline.size / (others * target.size) if others else None,
            "g": float(-g),
        }
        for g, pattern, count, others in sorted(scored)
    ]


def g_statistic(hits, size, other_hits, other_size):
    """G of a 2x2 table, to 20 decimals, so that tables with equal G compare equal."""
    cells = (hits, size - hits, other_hits, other_size - other_hits, size + other_size)
    all_hits = hits + other_hits
    margins = (size, other_size, all_hits, size + other_size - all_hits)
    with localcontext(prec=50):
        return abs(round(2 * (sum(map(_n_log_n, cells)) - sum(map(_n_log_n, margins))), 20))


@cache
def _n_log_n(n):
    with localcontext(prec=50):
        return n * Decimal(n).ln() if n else Decimal(0)
