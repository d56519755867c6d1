"""Rules: frequent patterns, each with one item as the consequent."""

from fractions import Fraction

import numpy as np

from miner.jit.compiling import Array, kernel
from miner.jit.instructions import multiply_add
from miner.kinds.common import as_typed, float_score, least_count, ranked, task_for
from miner.kinds.subsets import Splits, Splitter
from miner.kinds.tally import tally
from miner.query import Query
from miner.results.columns import Column, Columns, ItemLists, Items
from miner.search.collecting import EvidenceCollector
from miner.search.plan import find_all
from miner.search.scope import Scope

# Up to this many baskets, lifts that differ are different floats.
_FLOATS_SUFFICE = 2**17
_JUST_UNDER = 1 - 1e-12
_BYTES_A_RULE = 100


def mine_rules(query: Query, scope: Scope) -> Columns:
    task = task_for(query, scope, "frequent", least_count(query, scope.baskets))
    shortest = max(2, task.shortest)
    found = find_all(
        task._replace(shortest=shortest - 1), EvidenceCollector(task.floor, scope.budget)
    )
    splitter = Splitter(found, shortest, task.include, scope.budget)
    counts = np.concatenate((found.counts, tally(scope, found.numbers, splitter.unmet)))
    item_counts = scope.counts.take(found.numbers)
    rules = _chosen(query, scope, splitter, counts, item_counts)

    count, antecedent_count = counts.take(rules.whole), counts.take(rules.rest)
    actual, chance = count * scope.baskets, antecedent_count * item_counts.take(rules.item)
    lift = actual / chance
    scores = [float_score(lift), count]
    if scope.baskets > _FLOATS_SUFFICE:
        scores.insert(1, rounding_errors(actual, chance, lift))
    antecedents = splitter.patterns.take(rules.rest)
    order = ranked(antecedents, len(found.numbers), scores, scope.budget)
    names = scope.vocabulary.packed(found.numbers)
    fields: dict[str, Column] = {
        "antecedent": ItemLists(names, antecedents),
        "consequent": Items(names, rules.item),
        "count": count,
        "support": count / max(1, scope.baskets),
        "confidence": count / antecedent_count,
        "lift": lift,
    }
    return Columns(fields, order)


def _chosen(
    query: Query, scope: Scope, splitter: Splitter, counts: Array, item_counts: Array
) -> Splits:
    """Rules that include the answer, by consequent: those that tie on all else stay in order."""
    sizes: list[int] = []

    def lift_of(rules: Splits) -> tuple[Array, Array]:
        chance = counts.take(rules.rest) * item_counts.take(rules.item)
        return counts.take(rules.whole) * scope.baskets, chance

    def best_of(rules: Splits) -> Splits:
        if query.top_k is None or len(rules.item) <= query.top_k:
            return rules
        lifts = np.divide(*lift_of(rules))
        return rules.take((lifts >= np.partition(lifts, -query.top_k)[-query.top_k]).nonzero()[0])

    def choose(rules: Splits) -> Splits:
        if query.min_confidence:
            confidence = counts.take(rules.whole), counts.take(rules.rest)
            rules = _at_least(rules, *confidence, query.min_confidence)
        if query.min_lift:
            rules = _at_least(rules, *lift_of(rules), query.min_lift)
        rules = best_of(rules)
        sizes.append(len(rules.item))
        scope.budget.check_answer(min(sum(sizes), query.top_k or sum(sizes)), 0)
        scope.budget.check_memory(sum(sizes) * _BYTES_A_RULE)
        return rules

    slices = splitter.each(choose, counts, (query.min_confidence or 0) * _JUST_UNDER)
    rules = best_of(Splits(*map(np.concatenate, zip(*slices, strict=True))))
    keys = rules.item.astype(np.int64) << 32 | np.arange(len(rules.item))
    keys.sort()
    return rules.take(keys & (1 << 32) - 1)


def _at_least(rules: Splits, above: Array, below: Array, threshold: float) -> Splits:
    """The rules whose fractions meet the threshold. Floats decide unless they are equal."""
    ratios = above / below
    meets = ratios > threshold
    level = (ratios == threshold).nonzero()[0]
    divisors = np.gcd(above[level], below[level])
    tops, bottoms = above[level] // divisors, below[level] // divisors
    while len(level):
        same = (tops == tops[0]) & (bottoms == bottoms[0])
        meets[level[same]] = Fraction(int(tops[0]), int(bottoms[0])) >= as_typed(threshold)
        level, tops, bottoms = level[~same], tops[~same], bottoms[~same]
    return rules if meets.all() else rules.take(meets.nonzero()[0])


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
