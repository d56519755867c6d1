"""Filters rules by confidence and lift, and puts them in order."""

import numpy as np

from miner.jit.compiling import Array
from miner.kinds.common import float_score, least_count, ranked, task_for
from miner.kinds.rules.candidates import Candidates, Rules, Sieve, frequent_rules, split
from miner.kinds.rules.fractions import meet, rounding_errors
from miner.kinds.rules.improvement import improving_rules
from miner.query import Query
from miner.results.columns import Column, Columns, ItemLists, Items
from miner.search.collecting import EvidenceCollector
from miner.search.found import Found
from miner.search.scope import Scope
from miner.standing.memory import Memory

# Up to this many baskets, lifts that differ are different floats.
_FLOATS_SUFFICE = 2**17
_JUST_UNDER = 1 - 1e-12
_BYTES_A_RULE = 100


def mine_rules(query: Query, scope: Scope, memory: Memory) -> Columns:
    rules, antecedents, numbers = _candidates(query, scope, memory)
    rules = _best(query, scope, rules, numbers)
    keys = rules.consequent.astype(np.int64) << 32 | np.arange(len(rules.whole_count))
    keys.sort()  # by consequent: the rules that tie on all else then stay in this order
    rules = rules.take(keys & (1 << 32) - 1)

    actual, chance = _lifts(scope, rules, numbers)
    lift = actual / chance
    scores = [float_score(lift), rules.whole_count]
    if scope.baskets > _FLOATS_SUFFICE:
        scores.insert(1, rounding_errors(actual, chance, lift))
    antecedents, names = antecedents.take(rules.antecedent), scope.vocabulary.packed(numbers)
    fields: dict[str, Column] = {
        "antecedent": ItemLists(names, antecedents),
        "consequent": Items(names, rules.consequent),
        "count": rules.whole_count,
        "support": rules.whole_count / max(1, scope.baskets),
        "confidence": rules.whole_count / rules.antecedent_count,
        "lift": lift,
    }
    return Columns(fields, ranked(antecedents, len(numbers), scores, scope.budget))


def _candidates(query: Query, scope: Scope, memory: Memory) -> Candidates:
    """Rules that meet the query, and include its answer."""
    sizes: list[int] = []

    def choose(rules: Rules, numbers: Array) -> Rules:
        if query.min_confidence:
            rules = rules.where(
                meet(rules.whole_count, rules.antecedent_count, query.min_confidence)
            )
        if query.min_lift:
            rules = rules.where(meet(*_lifts(scope, rules, numbers), query.min_lift))
        rules = _best(query, scope, rules, numbers)
        sizes.append(len(rules.whole_count))
        scope.budget.check_answer(min(sum(sizes), query.top_k or sum(sizes)), 0)
        scope.budget.check_memory(sum(sizes) * _BYTES_A_RULE)
        return rules

    least = least_count(query, scope.baskets)
    consequents = scope.numbers(query.consequents) if query.consequents else None
    if consequents is not None and not len(consequents):
        least = scope.baskets + 1
    task = task_for(query, scope, "frequent", least)
    sieve = Sieve(choose, (query.min_confidence or 0) * _JUST_UNDER)

    def answer(patterns: Found | None) -> Candidates:
        """`patterns`, if known, are all the frequent ones."""
        if query.min_improvement is not None:
            improving = improving_rules(task, scope, consequents, query.min_improvement, patterns)
            return improving._replace(rules=choose(improving.rules, improving.numbers))
        if patterns is not None:
            return split(patterns, max(2, task.shortest), task.include, scope, consequents, sieve)
        collector = EvidenceCollector(least, scope.budget)
        found = frequent_rules(task, scope, consequents, collector, sieve)
        assert found is not None
        return found

    return memory.answer(query, task._replace(shortest=1), None, lambda _: answer(None), answer)


def _lifts(scope: Scope, rules: Rules, numbers: Array) -> tuple[Array, Array]:
    """As numerators and denominators."""
    consequent_counts = scope.counts.take(numbers).take(rules.consequent)
    return rules.whole_count * scope.baskets, rules.antecedent_count * consequent_counts


def _best(query: Query, scope: Scope, rules: Rules, numbers: Array) -> Rules:
    """The `top_k` by lift, and all that tie with the last."""
    if query.top_k is None or len(rules.whole_count) <= query.top_k:
        return rules
    lifts = np.divide(*_lifts(scope, rules, numbers))
    return rules.where(lifts >= np.partition(lifts, -query.top_k)[-query.top_k])
