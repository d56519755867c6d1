"""Patterns by weighted count: searched in floats, then settled in exact decimals."""

import bisect
import math
from fractions import Fraction
from functools import partial

import numpy as np

from miner.jit.compiling import Array
from miner.kinds.common import as_typed, counted_fields, find, ranked, task_for
from miner.kinds.counted import mine_counted
from miner.kinds.decimals import exactly_weighed
from miner.query import Query
from miner.results.columns import Columns
from miner.search.found import Found
from miner.search.scope import Scope
from miner.standing.memory import Memory
from miner.weights import Weights

_ROUNDING = 2.0**-51  # four times the most that one operation on floats loses
_LARGEST_THRESHOLD = Fraction(10**150)


def mine_weighted(query: Query, scope: Scope, memory: Memory, table: Weights) -> Columns:
    weights = scope.vocabulary.weights(table, len(scope.counts))
    unweighted = (np.isnan(weights) & (scope.counts > 0)).nonzero()[0]
    notes = tuple(
        f"include: {item!r} has no weight."
        for item in query.include
        if np.isnan(weights[scope.numbers([item])]).any()
    )
    scope = scope.without(unweighted)
    if query.min_weighted_support is None:
        threshold = as_typed(query.min_weighted_count or 0)
    else:
        threshold = as_typed(query.min_weighted_support) * scope.baskets
    threshold = min(threshold, _LARGEST_THRESHOLD)
    in_use = weights[scope.counts > 0]
    if len(in_use) and 0 < in_use.min() == in_use.max():
        answer = _with_one_weight(query, scope, memory, as_typed(in_use[0]), threshold)
    else:
        answer = _with_many_weights(query, scope, memory, weights, threshold)
    return answer._replace(unweighted_items=len(unweighted), notes=notes)


def _with_one_weight(
    query: Query, scope: Scope, memory: Memory, weight: Fraction, threshold: Fraction
) -> Columns:
    """These are just the frequent patterns."""
    least = min(max(1, math.ceil(threshold / weight)), scope.baskets + 1)
    answer = mine_counted(query, scope, memory, "frequent", least)
    counts = answer.fields["count"]
    assert isinstance(counts, np.ndarray)
    answer.fields["weight"] = np.full(len(counts), float(weight))
    answer.fields["weighted_count"] = counts * float(weight.numerator) / float(weight.denominator)
    return answer


def _with_many_weights(
    query: Query, scope: Scope, memory: Memory, weights: Array, threshold: Fraction
) -> Columns:
    longest = scope.forest.longest
    slack = (longest + 8) * _ROUNDING
    task = task_for(query, scope, "frequent", float(threshold) * (1 - slack))
    task = task._replace(weights=weights, slack=slack)
    found = find(query, task, memory, partial(_are_ties_exact, weights, longest, slack))
    exact = exactly_weighed(found, np.fmax(weights.take(found.numbers), 0), scope.budget)
    order = ranked(found.patterns, len(found.numbers), exact.scores, scope.budget)

    def misses(pattern: int) -> bool:
        return _weighted_count(found, weights, pattern) < threshold

    doubtful = int(np.count_nonzero(found.scores < task.floor * (1 + 4 * slack)))
    order = order[: bisect.bisect(order, False, lo=len(order) - doubtful, key=misses)]
    weighed = {"weight": exact.weights, "weighted_count": exact.weighted_counts}
    return Columns(counted_fields(scope, found) | weighed, order)


def _weighted_count(found: Found, weights: Array, pattern: int) -> Fraction:
    items, starts, lengths = found.patterns
    own = weights[found.numbers[items[starts[pattern] :][: lengths[pattern]]]]
    return sum(map(as_typed, own), Fraction()) * int(found.counts[pattern]) / len(own)


def _are_ties_exact(weights: Array, longest: int, slack: float, found: Found, score: float) -> bool:
    """Whether no other weighted count can lie within rounding of this one.

    Each is a whole number of the weights' common unit, divided by a length.
    """
    if not score:
        return True
    distinct = np.unique(weights[found.numbers]).tolist()
    if any(float(f"{weight:.15g}") != weight for weight in distinct):
        return True  # computed, not typed: only typed decimals are promised an exact order
    decimals = list(map(as_typed, distinct))
    unit = Fraction(
        math.gcd(*(decimal.numerator for decimal in decimals)),
        math.lcm(*(decimal.denominator for decimal in decimals)),
    )
    tie = _weighted_count(found, weights, int(np.abs(found.scores - score).argmin())) / unit
    return bool(unit / (tie.denominator * longest) > 16 * slack * score)
