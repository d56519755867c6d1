"""The frequent patterns that earn most: by the sum of their items' amounts in their baskets.

The search adds up int64 multiples of one power of ten. If the amounts have too many digits for
that, it rounds them up, keeps every pattern that might then belong, and adds those up again.
"""

import math
from itertools import chain

import numpy as np

from miner.errors import BadQuery
from miner.jit.compiling import Array, kernel
from miner.kinds.common import as_typed, least_count, most_items, most_patterns, ranked
from miner.panes.amounts import LIMBS, Amounts, units_in
from miner.panes.decimals import PLACES
from miner.panes.paths import lengths_of
from miner.query import Query
from miner.results.columns import Column, Columns, ItemLists
from miner.search.grouping import with_repeats
from miner.search.inverted import places_of, rows_of
from miner.search.narrowing import holding, keeping
from miner.search.scope import Scope
from miner.search.utility_search import Goal, PricedRows, search
from miner.search.utility_state import FOUND, MOST_TOTAL
from miner.sorting import Sequences, renumbered

_EXACT_IN_A_FLOAT = 2**53
_PATTERNS_BETWEEN_CHECKS = 64


def mine_utility(query: Query, scope: Scope, original: Scope) -> Columns:
    """Patterns come by descending utility, then count, then by their items."""
    columns = _amounts_of(scope)
    window_baskets, least = scope.baskets, least_count(query, scope.baskets)
    include = scope.numbers(query.include)
    if len(include) < len(set(query.include)):
        scope = scope._replace(counts=np.zeros_like(scope.counts))
    elif len(include):
        scope = keeping(scope, holding(scope, include))
    numbers = scope.vocabulary.by_name(scope.counts >= least)
    stretches = (with_repeats(scope, original) if query.by else scope).forest.stretches
    places = places_of(numbers, len(scope.counts))
    rows, items, sources = rows_of(stretches, places, shortest=1, with_sources=True)
    exponent, is_exact = _common_exponent(columns)
    baskets = PricedRows(rows, items, _rounded_up(columns, exponent).take(sources))

    floor = None if query.min_utility is None else as_typed(query.min_utility) * 10**PLACES
    threshold = -MOST_TOTAL if floor is None else math.ceil(floor / 10**exponent)
    goal = Goal(
        threshold=min(max(threshold, -MOST_TOTAL), MOST_TOTAL),
        least=least,
        shortest=query.min_length - len(include),
        longest=most_items(query) - len(include),
        top_k=most_patterns(query),
        error=0 if is_exact else LIMBS * len(items),
    )
    found, patterns = _found(baskets, np.isin(numbers, include), goal, scope)
    counts, scores = found["count"].copy(), found["utility"].copy()
    if is_exact and np.abs(scores).max(initial=0) < _EXACT_IN_A_FLOAT and exponent <= PLACES:
        utilities = scores / 10.0 ** (PLACES - exponent)
        order = ranked(patterns, len(numbers), [scores, counts], scope.budget)
    else:
        limbs = np.concatenate([column.limbs() for column in columns])[sources]
        units = np.array(_exact_units(baskets, limbs, patterns, len(numbers), scope), object)
        utilities = (units / 10**PLACES).astype(np.float64)
        scores = np.unique(units, return_inverse=True)[1]
        order = ranked(patterns, len(numbers), [scores, counts], scope.budget)
        order = order if floor is None else order[: np.count_nonzero(units >= floor)]
    fields: dict[str, Column] = {
        "items": ItemLists(scope.vocabulary.packed(numbers), patterns),
        "count": counts,
        "support": counts / max(1, window_baskets),
        "utility": utilities,
    }
    return Columns(fields, order)


def _amounts_of(scope: Scope) -> list[Amounts]:
    """Those of each tree, in the order of the stretches. There is always a column."""
    trees = [held.tree for held in chain(*scope.forest.panes)]
    if scope.baskets and all(tree.amounts is None for tree in trees):
        raise BadQuery(
            "a utility query needs amounts, and these baskets have none: give input.amount, "
            "--amount-column, or baskets that map each item to its amount"
        )
    columns = [tree.amounts or Amounts(int(lengths_of(tree.paths).sum()), []) for tree in trees]
    return columns or [Amounts(0, [])]


def _common_exponent(columns: list[Amounts]) -> tuple[int, bool]:
    """The finest power of ten that amounts have and sums can take, and whether it loses nothing."""
    terms = [term for column in columns for term in column.terms]
    finest = min([PLACES, *(term.exponent for term in terms)])
    total = sum(np.abs(values, dtype=np.float64).sum() * 10.0**power for power, values in terms)
    needed = math.ceil(math.log10(2 * total / MOST_TOTAL)) if total else 0
    return max(finest, needed), finest >= needed


def _rounded_up(columns: list[Amounts], exponent: int) -> Array:
    """Each amount as a multiple of this power of ten. Each of its terms is rounded up."""
    amounts, start = np.zeros(sum(column.size for column in columns), np.int64), 0
    for column in columns:
        part, start = amounts[start : start + column.size], start + column.size
        for power, values in column.terms:
            if power >= exponent:
                part += np.multiply(values, 10 ** (power - exponent), dtype=np.int64)
            else:
                part -= values.astype(np.int64) // -(10 ** min(exponent - power, PLACES))
    return amounts


def _found(
    baskets: PricedRows, is_included: Array, goal: Goal, scope: Scope
) -> tuple[Array, Sequences]:
    """The search's patterns with the included items put back, and the pattern of only those."""
    found, items = np.zeros(0, FOUND), np.zeros(0, np.int64)
    if goal.longest > 0:
        found, items = search(baskets, is_included, goal, scope.budget)
    included = np.flatnonzero(is_included)
    if len(included) and goal.shortest <= 0 <= goal.longest:
        utility = baskets.amounts[is_included[baskets.items]].sum()
        if utility >= goal.threshold:
            found = np.append(found, np.array((utility, scope.baskets, 0), FOUND))
    ends = found["length"].cumsum().repeat(len(included))
    items = np.insert(items, ends, np.tile(included, len(found))).astype(np.uint32)
    lengths = (found["length"] + len(included)).astype(np.uint32)
    counts = np.bincount(items, minlength=len(is_included))
    return found, renumbered(items, lengths, counts, np.arange(len(counts)))[0]


def _exact_units(
    baskets: PricedRows, limbs: Array, patterns: Sequences, distinct: int, scope: Scope
) -> list[int]:
    entries = np.argsort(baskets.items, kind="stable")
    bounds = np.append(0, np.bincount(baskets.items, minlength=distinct).cumsum())
    tids = np.arange(len(baskets.rows)).repeat(baskets.rows["length"])[entries]
    sums, held = np.zeros((len(patterns.starts), LIMBS), np.int64), np.zeros_like(tids)
    limbs = limbs[entries]
    for first in range(0, len(sums), _PATTERNS_BETWEEN_CHECKS):
        scope.budget.check_time()
        some = np.arange(first, min(first + _PATTERNS_BETWEEN_CHECKS, len(sums)))
        _add_up(*patterns.take(some), bounds, tids, limbs, held, sums[first:])
    return units_in(sums)


@kernel
def _add_up(
    items: Array,
    starts: Array,
    lengths: Array,
    bounds: Array,
    tids: Array,
    limbs: Array,
    held: Array,
    sums: Array,
) -> None:
    """`held` says how many of a pattern's first items each row has, and ends as zeros."""
    for number in range(len(starts)):
        pattern = items[starts[number] :][: lengths[number]]
        for place in range(len(pattern)):
            for tid in tids[bounds[pattern[place]] : bounds[pattern[place] + 1]]:
                held[tid] += held[tid] == place
        for item in pattern:
            for at in range(bounds[item], bounds[item + 1]):
                for limb in range(LIMBS if held[tids[at]] == len(pattern) else 0):
                    sums[number, limb] += limbs[at, limb]
        for tid in tids[bounds[pattern[0]] : bounds[pattern[0] + 1]]:
            held[tid] = 0
