"""What the kinds share: reading a query's numbers exactly, making its task, and ranking."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import numpy as np

from miner.budget import Budget
from miner.jit.compiling import Array
from miner.jit.threads import side_by_side
from miner.limits import MAX_BASKET_ITEMS
from miner.query import Query
from miner.results.columns import Column, ItemLists
from miner.search.collecting import AnswerCollector
from miner.search.found import Found
from miner.search.plan import find_all, find_best
from miner.search.projection import counts_with
from miner.search.scope import Scope
from miner.search.task import Shape, Task
from miner.sorting import Sequences, sorted_order
from miner.standing.memory import History, Memory

_NANOSECONDS_TO_SORT_ONE = 20
_SAMPLED_SCORES = 1024
_GUESS_MARGIN = 0.9  # a search for the best k starts a little under where the last one ended


def as_typed(number: float) -> Fraction:
    """The decimal that was typed, rather than the float nearest to it."""
    return Fraction(Decimal(repr(float(number))))


def least_count(query: Query, baskets: int) -> int:
    if query.min_support is None:
        return query.min_count or 1
    return max(1, math.ceil(as_typed(query.min_support) * baskets))


def most_items(query: Query) -> int:
    return min(query.longest or MAX_BASKET_ITEMS, MAX_BASKET_ITEMS)


def most_patterns(query: Query) -> int | None:
    """The k of a search for the best. One over `max_patterns` is enough to refuse."""
    return query.top_k and min(query.top_k, query.max_patterns + 1)


def task_for(query: Query, scope: Scope, shape: Shape, floor: float) -> Task:
    include = scope.numbers(query.include)
    if query.include:
        if len(include) < len(set(query.include)):
            counts = np.zeros_like(scope.counts)
        else:
            counts, _ = counts_with(scope, include, 1 if query.kind == "weighted" else int(floor))
        scope = scope._replace(counts=counts)
    return Task(scope, shape, floor, query.min_length, most_items(query), include)


def find(
    query: Query, task: Task, memory: Memory, are_ties_exact: Callable[[Found, float], bool]
) -> Found:
    """Patterns that include the query's answer."""
    budget, baskets, k = task.scope.budget, task.scope.baskets, most_patterns(query)

    def afresh(history: History) -> Found:
        if k is None:
            certain = task.floor * (1 + 2 * task.slack)
            return find_all(task, AnswerCollector(task.floor, certain, budget))
        expected = history.expected_score(baskets)
        found, score = find_best(task, k, expected and expected * _GUESS_MARGIN, are_ties_exact)
        history.note_score(score, baskets)
        return found

    return memory.answer(query, task, k, afresh, lambda found: found)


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


def counted_fields(scope: Scope, found: Found) -> dict[str, Column]:
    """The fields that every pattern has."""
    return {
        "items": ItemLists(scope.vocabulary.packed(found.numbers), found.patterns),
        "count": found.counts,
        "support": found.counts / max(1, scope.baskets),
    }


def float_score(values: Array) -> Array:
    """Floats of 0 or more, as integers in the same order."""
    return values.view(np.int64)
