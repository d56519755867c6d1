"""What the kinds share: reading a query's numbers exactly, making its task, and ranking."""

import math
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import numpy as np

from miner.budget import Budget
from miner.limits import MAX_BASKET_ITEMS
from miner.machine.compiling import Array
from miner.machine.threads import side_by_side
from miner.query import Query
from miner.search.scope import Scope
from miner.search.task import Shape, Task
from miner.sorting import Sequences, sorted_order

_NANOSECONDS_TO_SORT_ONE = 20
_SAMPLED_SCORES = 1024
_BEYOND_ANY_SCORE = 1e200


def as_typed(number: float) -> Fraction:
    """The decimal that was typed, rather than the float nearest to it."""
    return Fraction(Decimal(repr(float(number))))


def least_count(query: Query, baskets: int) -> int:
    if query.min_support is None:
        return query.min_count or 1
    return max(1, math.ceil(as_typed(query.min_support) * baskets))


def task_for(query: Query, scope: Scope, shape: Shape, floor: float) -> Task:
    include = scope.numbers(query.include)
    if len(include) < len(set(query.include)):
        floor = _BEYOND_ANY_SCORE
    longest = min(query.longest or MAX_BASKET_ITEMS, MAX_BASKET_ITEMS)
    return Task(scope, shape, floor, query.min_length, longest, include)


def wanted(query: Query) -> int | None:
    """How many of the best to look for. One more than `max_patterns` is enough to refuse."""
    return query.top_k and min(query.top_k, query.max_patterns + 1)


def ranked(patterns: Sequences, distinct: int, scores: Sequence[Array], budget: Budget) -> Array:
    """The patterns' numbers by descending scores, then items. Each thread sorts a range."""
    size = len(patterns.starts)
    if not size:
        return np.zeros(0, np.uint32)
    threads = budget.threads_for(size * _NANOSECONDS_TO_SORT_ONE)
    leading = next((score for score in scores if threads > 1 and np.ptp(score)), None)
    if leading is None:
        return sorted_order(patterns, distinct, scores, check=budget.check_time)
    sample = np.sort(leading[:: max(1, size // _SAMPLED_SCORES)])[::-1]
    cuts = [sample[len(sample) * part // threads] for part in range(1, threads)]

    def sort(bounds: tuple[int, int]) -> Array:
        among = ((leading <= bounds[0]) & (leading > bounds[1])).nonzero()[0]
        return sorted_order(patterns, distinct, scores, among, budget.check_time)

    limits = np.iinfo(np.int64)
    return np.concatenate(side_by_side(sort, list(pairwise([limits.max, *cuts, limits.min]))))


def float_score(values: Array) -> Array:
    """Floats of 0 or more, as integers in the same order."""
    return values.view(np.int64)
