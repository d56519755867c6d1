"""The right answer to any query, by enumeration in exact arithmetic.

It follows the definitions word for word and shares nothing with `miner`. Its only shortcut is
that no superset of a pattern is in more baskets than the pattern.
"""

import math
from collections import Counter, defaultdict
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cache
from itertools import combinations

import pytest

SIGNIFICANCE = Fraction(1, 20)
TWO_SIDED_MAX_LENGTH = 4


def answer(panes, query, weights=None, default_weight=None, times=None, catalog=None):
    """The patterns of the result message for a window of these panes, oldest first.

    A condition must come from `tests.support.conditions`, which knows what it means.
    """
    query = {field: value for field, value in query.items() if value is not None}
    sides = [Baskets([mined for _, mined in side]) for side in select(panes, query, times, catalog)]
    if query["kind"] == "contrast":
        patterns = _contrast(*sides, query)
    elif query["kind"] == "weighted":
        patterns = _weighted(*sides, query, weights or {}, default_weight)
    elif query["kind"] == "rules":
        patterns = _rules(*sides, query)
    else:
        patterns = _by_count(*sides, query)
    return patterns[: query.get("top_k")]


def chosen_panes(panes, query, times=None):
    """Their positions."""
    since, until = (query.get(end) and query[end].timestamp() * 1000 for end in ("since", "until"))
    chosen = [
        position
        for position in range(len(panes))
        if (not since or times[position][1] > since) and (not until or times[position][0] < until)
    ]
    return chosen[-query["last_panes"] :] if query.get("last_panes") else chosen


def select(panes, query, times=None, catalog=None):
    """One side, or the target and the baseline. Each lists baskets as (whole, as mined)."""
    target, target_where = as_basket(query.get("target", ())), query.get("target_where")
    exclude, fields = as_basket(query.get("exclude", ())), set(query.get("exclude_fields", ()))
    named = target_where.items if target_where else set()
    prefixes = tuple(f"{field}=" for field in fields.union(getattr(target_where, "fields", ())))
    group_of = catalog[query["by"]] if query.get("by") else {}

    def meets(field, basket):
        return not query.get(field) or query[field].meets(basket)

    targets, others = [], []
    for age, position in enumerate(reversed(chosen_panes(panes, query, times))):
        for basket in filter(None, map(as_basket, panes[position])):
            items = (item for item in basket - exclude - named if not item.startswith(prefixes))
            mined = {group_of.get(item, item) for item in items} - exclude
            if not meets("where", basket):
                continue
            if target or target_where:
                is_target = target <= mined and meets("target_where", basket)
            else:
                is_target = age < (query.get("recent_panes") or math.inf)
            if is_target or meets("baseline_where", basket):
                (targets if is_target else others).append((basket, mined - target))
    return (targets, others) if query["kind"] == "contrast" else (targets,)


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

    def __init__(self, baskets):
        self.size = len(baskets)
        self.lengths = Counter(map(len, baskets))
        self.tids = defaultdict(int)
        for number, basket in enumerate(baskets):
            for item in basket:
                self.tids[item] |= 1 << number

    def count(self, pattern):
        tids = (1 << self.size) - 1
        for item in pattern:
            tids &= self.tids.get(item, 0)
        return tids.bit_count()

    def counts(self, least, max_length=math.inf):
        """Every pattern in at least `least` baskets, with its count."""
        found = {}
        branches = [((), (1 << self.size) - 1, sorted(self.tids))]
        while branches:
            prefix, tids, items = branches.pop()
            items = [item for item in items if (tids & self.tids[item]).bit_count() >= least]
            for place, item in enumerate(items):
                pattern, both = (*prefix, item), tids & self.tids[item]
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
    known = {item: weights.get(item, default) for item in window.tids}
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

    def is_wanted(consequent):
        return not query.get("consequents") or consequent in as_basket(query["consequents"])

    def improves(antecedent, consequent, confidence):
        return "min_improvement" not in query or all(
            confidence - Fraction(window.count((*fewer, consequent)), window.count(fewer))
            > as_typed(query["min_improvement"])
            for length in range(len(antecedent))
            for fewer in combinations(antecedent, length)
        )

    scored = []
    for pattern, count in _wanted(counts, query).items():
        for consequent, antecedent in _splits(pattern) if len(pattern) > 1 else ():
            confidence = Fraction(count, counts[antecedent])
            lift = confidence * window.size / counts[(consequent,)]
            if confidence < min_confidence or lift < min_lift:
                continue
            if is_wanted(consequent) and improves(antecedent, consequent, confidence):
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


def _contrast(target, baseline, query):
    more, less = (baseline, target) if query.get("direction") == "falling" else (target, baseline)
    longest = query.get("max_length", TWO_SIDED_MAX_LENGTH)
    tested = _wanted(more.counts(_least_count(query, more.size), longest), query)

    @cache
    def occurrences(length):
        lengths = more.lengths + less.lengths
        return sum(baskets * math.comb(size, length) for size, baskets in lengths.items())

    def adds_something(pattern, others):
        table = more.count(pattern), more.count(others), less.count(pattern), less.count(others)
        share = Fraction(table[0] + table[2], occurrences(len(pattern)) * 2 ** len(pattern))
        return table[0] * table[3] > table[2] * table[1] and fisher(*table) <= SIGNIFICANCE * share

    scored = []
    for pattern in tested:
        if all(adds_something(pattern, others) for _, others in _splits(pattern)):
            count, baseline_count = target.count(pattern), baseline.count(pattern)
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


def fisher(hits, size, other_hits, other_size):
    """The chance that the first sample gets this many of all the hits, or more."""
    both = hits + other_hits
    term, ways = math.comb(size, hits) * math.comb(other_size, other_hits), 0
    for own in range(hits, min(size, both) + 1):
        ways += term
        term = term * (size - own) * (both - own) // ((own + 1) * (other_size - both + own + 1))
    return Fraction(ways, math.comb(size + other_size, both))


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
