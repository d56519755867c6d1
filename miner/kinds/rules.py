"""Rules: frequent patterns, each with one item as the consequent."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from miner.kinds.common import as_typed, float_score, least_count, ranked, task_for
from miner.kinds.subsets import splits
from miner.kinds.tally import tally
from miner.machine.compiling import Array, kernel
from miner.machine.instructions import multiply_add
from miner.query import Query
from miner.results.table import Table
from miner.search.collecting import Collector
from miner.search.plan import find_all
from miner.search.scope import Scope

# Up to this many baskets, lifts that differ are different floats.
_FLOATS_SUFFICE = 2**17


def mine_rules(query: Query, scope: Scope) -> Table:
    task = task_for(query, scope, "frequent", least_count(query, scope.baskets))
    shortest = max(2, task.shortest)
    found = find_all(replace(task, shortest=shortest - 1), Collector(task.floor, scope.budget))
    wholes = (found.patterns.lengths >= shortest).nonzero()[0]
    patterns, whole, consequents, rest = splits(found, wholes, task.include, scope.budget)
    unmet = patterns.take(np.arange(len(found.counts), len(patterns.starts)))
    counts = np.concatenate((found.counts, tally(scope, found.numbers, unmet)))
    item_counts = scope.counts[found.numbers]

    if query.min_confidence:
        kept = _at_least(counts.take(whole), counts.take(rest), query.min_confidence)
        whole, consequents, rest = whole.take(kept), consequents.take(kept), rest.take(kept)
    if query.min_lift:
        chance = counts.take(rest) * item_counts.take(consequents)
        kept = _at_least(counts.take(whole) * scope.baskets, chance, query.min_lift)
        whole, consequents, rest = whole.take(kept), consequents.take(kept), rest.take(kept)
    scope.budget.check_answer(min(len(whole), query.top_k or len(whole)), 0)

    # Rules that tie on all else keep this order.
    kept = np.sort(consequents.astype(np.int64) << 32 | np.arange(len(whole))) & (1 << 32) - 1
    whole, consequents, rest = whole.take(kept), consequents.take(kept), rest.take(kept)
    count, antecedent_count = counts.take(whole), counts.take(rest)
    actual, chance = count * scope.baskets, antecedent_count * item_counts.take(consequents)
    lift = actual / chance
    scores = [float_score(lift), count]
    if scope.baskets > _FLOATS_SUFFICE:
        scores.insert(1, rounding_errors(actual, chance, lift))
    antecedents = patterns.take(rest)
    order = ranked(antecedents, len(found.names), scores, scope.budget)
    columns = {
        "count": count,
        "support": count / max(1, scope.baskets),
        "confidence": count / antecedent_count,
        "lift": lift,
    }
    return Table(found.names, antecedents, columns, order, consequents)


def _at_least(above: Array, below: Array, threshold: float) -> Array:
    """The places of the fractions that meet the threshold. Floats decide unless they are equal."""
    ratios = above / below
    meets = ratios > threshold
    level = (ratios == threshold).nonzero()[0]
    divisors = np.gcd(above[level], below[level])
    tops, bottoms = above[level] // divisors, below[level] // divisors
    while len(level):
        same = (tops == tops[0]) & (bottoms == bottoms[0])
        meets[level[same]] = Fraction(int(tops[0]), int(bottoms[0])) >= as_typed(threshold)
        level, tops, bottoms = level[~same], tops[~same], bottoms[~same]
    places: Array = meets.nonzero()[0]
    return places


def rounding_errors(above: Array, below: Array, ratios: Array) -> Array:
    """A score that orders fractions whose floats are equal."""
    errors = np.empty(len(ratios), np.int64)
    _measure_errors(above, below, ratios, errors)
    return errors


@kernel
def _measure_errors(above: Array, below: Array, ratios: Array, errors: Array) -> None:
    for at in range(len(ratios)):
        remainder = multiply_add(-ratios[at], float(below[at]), float(above[at]))  # exact
        errors[at] = remainder / below[at] / ratios[at] * 2.0**100
