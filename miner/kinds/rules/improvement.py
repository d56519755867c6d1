"""Finds the rules that beat every simpler rule by `min_improvement`, one length at a time.

A rule is open while a longer antecedent could still improve enough, and is judged only if all the
rules with one item fewer are open. Where the frequent rules are few, one search finds them all.
Otherwise each length's candidates are joined from the open rules, and only those are counted.
"""

import numpy as np

from miner.jit.compiling import Array
from miner.kinds.rules.candidates import Candidates, Rules, Sieve, frequent_rules, split
from miner.kinds.rules.fractions import meet
from miner.kinds.rules.levels import Level, indexed, joined, with_open_parts
from miner.search.collecting import EvidenceCollector
from miner.search.found import Found
from miner.search.narrowing import holding, keeping
from miner.search.scope import NO_ITEMS, Scope
from miner.search.tally import tally
from miner.search.task import Task
from miner.sorting import Sequences

_ITEMS_A_PATTERN = 4  # joining wins once there is a pattern for so many items in the baskets
_MOST_PATTERNS = 1_000_000
_BYTES_A_CELL = 30
_MARGIN = 1 + 1e-9


def improving_rules(
    task: Task, scope: Scope, consequents: Array | None, improvement: float, frequent: Found | None
) -> Candidates:
    """Those of the task's patterns. `frequent`, if given, has the frequent ones of every length."""
    if frequent is None:
        known, is_complete = _first_rules(task, scope, consequents)
    else:
        known, is_complete = split(frequent, 2, NO_ITEMS, scope, consequents, Sieve()), True
    numbers = known.numbers
    joiner = None if is_complete else _Joiner(task, scope, numbers)
    counts, baskets = scope.counts.take(numbers), np.full(len(numbers), scope.baskets)
    rows = np.arange(len(numbers), dtype=np.uint32)[:, None]
    level = indexed(rows, np.column_stack((counts, baskets, baskets - counts)))
    included, kept = (
        np.isin(numbers, task.include),
        [(np.zeros((0, 2), np.uint32), NO_ITEMS, NO_ITEMS)],
    )
    lengths = known.antecedents.lengths.take(known.rules.antecedent)
    for length in range(2, task.longest + 1):
        if joiner and length > 2:
            rows, simpler, count, out_of = joiner.extended(level)
        else:
            rows, simpler, count, out_of = _among(known, lengths == length - 1, level)
        if not len(rows):
            break
        best_count, best_out_of, fewest_misses = simpler.T
        gain = count * best_out_of - best_count * out_of
        improves = meet(gain, out_of * best_out_of, improvement, is_inclusive=False)
        if len(task.include):
            improves &= included[rows].sum(axis=1) == len(task.include)
        if length >= task.shortest:
            kept.append((rows[improves], count[improves], out_of[improves]))
        best = np.where(gain > 0, count, best_count), np.where(gain > 0, out_of, best_out_of)
        # An item that rules out only so many misses can add only so much to any longer rule.
        ruled_out = fewest_misses - (out_of - count)
        most_gain = np.minimum(ruled_out / (task.floor + ruled_out), (best[1] - best[0]) / best[1])
        is_open = most_gain * _MARGIN > improvement
        level = indexed(rows[is_open], np.column_stack((*best, out_of - count))[is_open])
        scope.budget.check_time()
    return _as_candidates(kept, numbers)


def _first_rules(task: Task, scope: Scope, consequents: Array | None) -> tuple[Candidates, bool]:
    """All the frequent rules and True, or else just those of two items, in order."""
    usable = scope.without(np.flatnonzero(task.scope.counts < task.floor))
    every = task._replace(scope=usable, shortest=1, include=NO_ITEMS)
    if not len(task.include):  # with `include`, most of the frequent rules are of no use
        most = min(scope.counts.sum() / _ITEMS_A_PATTERN, _MOST_PATTERNS)
        collector = EvidenceCollector(task.floor, scope.budget, most)
        if found := frequent_rules(every, scope, consequents, collector, Sieve()):
            return found, True
    collector = EvidenceCollector(task.floor, scope.budget)
    pairs = frequent_rules(every._replace(longest=2), scope, consequents, collector, Sieve())
    assert pairs is not None
    items = pairs.antecedents.take(pairs.rules.antecedent).flat()
    return pairs._replace(
        rules=pairs.rules.take(np.lexsort((items, pairs.rules.consequent)))
    ), False


def _among(known: Candidates, is_next: Array, level: Level) -> tuple[Array, Array, Array, Array]:
    """The known rules that come after the level and are to be judged. See `_Joiner.extended`."""
    rules = known.rules.where(is_next)
    antecedents = known.antecedents.take(rules.antecedent).flat().reshape(-1, level.rows.shape[1])
    rows = np.column_stack((rules.consequent, antecedents))
    chosen, simpler = with_open_parts(rows, level)
    return rows[chosen], simpler, rules.whole_count[chosen], rules.antecedent_count[chosen]


class _Joiner:
    """Makes and counts the next length's rules from pairs that differ only in their last items."""

    def __init__(self, task: Task, scope: Scope, numbers: Array) -> None:
        self._least, self._scope, self._numbers = task.floor, scope, numbers
        self._included = keeping(scope, holding(scope, task.include)) if len(task.include) else None

    def extended(self, level: Level) -> tuple[Array, Array, Array, Array]:
        """The rows, the figures of their simpler rules, their counts and their antecedents'."""
        parts, cells = [], 0
        for rows in joined(level.rows):
            chosen, simpler = with_open_parts(rows, level)
            rows = rows[chosen]
            counts = self._counts(self._included or self._scope, rows)
            is_frequent = counts >= self._least
            rows, simpler, counts = rows[is_frequent], simpler[is_frequent], counts[is_frequent]
            if self._included:
                counts = self._counts(self._scope, rows)
            parts.append((rows, simpler, counts, self._counts(self._scope, rows[:, 1:])))
            cells += rows.size + simpler.size
            self._scope.budget.check_time()
            self._scope.budget.check_memory(cells * _BYTES_A_CELL)
        rows, simpler, counts, out_of = map(np.concatenate, zip(*parts, strict=True))
        return rows, simpler, counts, out_of

    def _counts(self, scope: Scope, rows: Array) -> Array:
        is_used = np.zeros(len(self._numbers), bool)
        is_used[rows] = True
        items = (is_used.cumsum(dtype=np.uint32) - 1).take(rows).ravel()
        patterns = Sequences.end_to_end(items, np.full(len(rows), rows.shape[1]))
        return tally(scope, self._numbers[is_used], patterns)


def _as_candidates(levels: list[tuple[Array, Array, Array]], numbers: Array) -> Candidates:
    rows, counts, out_of = zip(*levels, strict=True)
    antecedents = Sequences.end_to_end(
        np.concatenate([each[:, 1:].ravel() for each in rows]),
        np.concatenate([np.full(len(each), each.shape[1] - 1) for each in rows]),
    )
    consequents = np.concatenate([each[:, 0] for each in rows])
    places = np.arange(len(consequents))
    rules = Rules(places, consequents, np.concatenate(counts), np.concatenate(out_of))
    return Candidates(rules, antecedents, numbers)
