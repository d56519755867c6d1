"""Finds the frequent rules, with the counts that their confidence needs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array
from miner.search.collecting import EvidenceCollector
from miner.search.found import Found, joined
from miner.search.scope import NO_ITEMS, Scope
from miner.search.subsets import Splits, Splitter
from miner.search.tally import tally
from miner.search.task import Task
from miner.sorting import Sequences

# Each has a pass over the window, so with more, one search for all rules is quicker.
_CONSEQUENTS_SEARCHED_APART = 8


class Rules(NamedTuple):
    """Rule n has the antecedent numbered `antecedent[n]`, and the item `consequent[n]`."""

    antecedent: Array
    consequent: Array
    whole_count: Array
    antecedent_count: Array

    def take(self, chosen: Array) -> "Rules":
        return Rules(*(column.take(chosen) for column in self))

    def where(self, is_kept: Array) -> "Rules":
        return self if is_kept.all() else self.take(is_kept.nonzero()[0])

    @classmethod
    def concat(cls, parts: Sequence["Rules"]) -> "Rules":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Candidates(NamedTuple):
    rules: Rules
    antecedents: Sequences
    numbers: Array  # the window's number for each of the rules' items, in the order of names


class Sieve(NamedTuple):
    """What drops rules a slice at a time, so that they are never all held at once."""

    choose: Callable[[Rules, Array], Rules] = lambda rules, numbers: rules
    least_confidence: float = 0.0  # `choose` would drop all below this


def frequent_rules(
    task: Task, scope: Scope, consequents: Array | None, collector: EvidenceCollector, sieve: Sieve
) -> Candidates | None:
    """The rules of the task's patterns, or None if the collector had enough before the end."""
    shortest = max(2, task.shortest)
    if consequents is not None and 0 < len(consequents) <= _CONSEQUENTS_SEARCHED_APART:
        return _for_each(task._replace(shortest=shortest), scope, consequents, collector, sieve)
    numbers = task._replace(shortest=shortest - 1).walk(collector)
    if collector.has_enough():
        return None
    found = Found(*joined(collector.blocks, scope.budget), numbers)
    return split(found, shortest, task.include, scope, consequents, sieve)


def split(
    found: Found,
    shortest: int,
    include: Array,
    scope: Scope,
    consequents: Array | None,
    sieve: Sieve,
) -> Candidates:
    """The rules of the found patterns of `shortest` items or more. See `Splitter`."""
    splitter = Splitter(found, shortest, include, scope.budget)
    counts = np.concatenate((found.counts, tally(scope, found.numbers, splitter.unmet)))
    is_consequent = None if consequents is None else np.isin(found.numbers, consequents)

    def chosen(splits: Splits) -> Rules:
        if is_consequent is not None:
            splits = splits.take(is_consequent.take(splits.item).nonzero()[0])
        whole, item, rest = splits
        return sieve.choose(Rules(rest, item, counts.take(whole), counts.take(rest)), found.numbers)

    rules = Rules.concat(splitter.each(chosen, counts, sieve.least_confidence))
    return Candidates(rules, splitter.patterns, found.numbers)


def _for_each(
    task: Task, scope: Scope, consequents: Array, collector: EvidenceCollector, sieve: Sieve
) -> Candidates | None:
    """Search only the baskets that hold each consequent. Then count the antecedents in all."""
    numbers, ends = NO_ITEMS, []
    for consequent in consequents:
        numbers = task._replace(include=np.union1d(task.include, consequent)).walk(collector)
        ends.append(collector.patterns)
        if collector.has_enough():
            return None
    patterns, counts, _ = joined(collector.blocks, scope.budget)
    places = np.zeros(len(scope.counts), np.uint32)
    places[numbers] = np.arange(len(numbers))
    consequent = places[consequents].repeat(np.diff(ends, prepend=0))
    items = patterns.flat()
    others = items[items != consequent.repeat(patterns.lengths)]
    antecedents = Sequences.end_to_end(others, patterns.lengths - 1)
    rules = Rules(np.arange(len(counts)), consequent, counts, tally(scope, numbers, antecedents))
    return Candidates(sieve.choose(rules, numbers), antecedents, numbers)
