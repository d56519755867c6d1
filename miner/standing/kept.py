"""The patterns that a standing query keeps: all those somewhat under its threshold and above."""

from collections import Counter
from itertools import chain

import numpy as np

from miner.conditions.condition import Condition
from miner.jit.compiling import Array
from miner.jit.vectors import BLOCK_BITS
from miner.panes.mapped_tree import MappedTree, recounted
from miner.search.collecting import EvidenceCollector
from miner.search.found import Found, joined
from miner.search.narrowing import baskets_by_size, meeting, narrowed
from miner.search.scope import NO_ITEMS, Forest, Scope
from miner.search.subsets import Splits, Splitter
from miner.search.task import Task
from miner.sorting import Sequences, renumbered, sorted_order
from miner.standing.border import Border, border_of

# Patterns are kept from so far under the threshold, as a fraction of it.
LEAST_SLACK, MOST_SLACK = 0.2, 0.6
_DEVIATIONS = 7  # and at least this many times its square root, which is how far chance moves it
_JUST_UNDER_ONE = 1 - 1e-12
_PAIRS_A_BLOCK = 0.6  # a basket's pairs that are counted in the time that one block is intersected
_BYTES_AN_ENTRY = 12


class KeptPatterns:
    """It serves one query, and one thread at a time."""

    def __init__(self, found: Found, border: Border, task: Task) -> None:
        self._found, self._border = found, border
        self._vocabulary, self._numbered = task.scope.vocabulary, int(border.numbers.max()) + 1
        self._trees = Counter(chain(*task.scope.forest.panes))
        self._items = found.patterns.flat()
        self._starts = found.patterns.lengths.cumsum(dtype=np.int64) - found.patterns.lengths
        self._singles = np.flatnonzero(found.patterns.lengths == 1)
        self._splits = Splits(NO_ITEMS, NO_ITEMS, NO_ITEMS)
        if task.shape != "frequent":
            splitter = Splitter(found, 2, NO_ITEMS, task.scope.budget)
            parts = splitter.each(lambda splits: splits, found.counts, 0.0)
            self._splits = Splits(*np.concatenate(parts, axis=1, dtype=np.int64))
        arrays = *found.patterns, *found[1:], *self._splits, self._items, self._starts
        self.nbytes = border.nbytes + sum(array.nbytes for array in arrays)

    def follow(self, scope: Scope, where: str | None) -> bool:
        """Bring the counters to the scope's trees. False if it lacks our items' numbers."""
        is_older = len(scope.counts) < self._numbered
        if is_older or scope.vocabulary is not self._vocabulary:
            return False
        trees = Counter(chain(*scope.forest.panes))
        now, before = trees.items(), self._trees.items()
        for sign, changed in ((1, now - before), (-1, before - now)):
            if some := [tree for tree, copies in changed for _ in range(copies)]:
                self._border.add(_scope_of(some, scope, where), sign)
        self._trees = trees
        return True

    def find(self, task: Task, k: int | None) -> tuple[Found, float] | None:
        """Patterns that include the task's best k, and the least score of those.

        None if a pattern that is not kept might be among them.
        """
        found, border, lengths = self._found, self._border, self._found.patterns.lengths
        counts = border.counts()
        counts[self._singles] = task.scope.counts.take(border.numbers.take(border.heads))
        if not (present := task.scope.counts.take(found.numbers)).all():  # one lost its weight
            counts *= np.logical_and.reduceat(present.take(self._items), self._starts)
        scores = counts.astype(float)
        if task.weights is not None:
            weights = task.weights.take(found.numbers).take(self._items)
            scores = counts * np.add.reduceat(weights, self._starts) / lengths
        is_wanted = (scores >= task.floor) & (counts > 0)
        is_wanted &= (lengths >= task.shortest) & (lengths <= task.longest)
        whole, _, rest = self._splits
        least = counts.take(rest) if task.shape == "closed" else task.floor
        is_wanted[rest[counts.take(whole) >= least]] = False
        wanted, score, floor = np.flatnonzero(is_wanted), task.floor, task.floor
        if k is not None and len(wanted) >= k and task.shape != "maximal":
            score = float(np.partition(scores.take(wanted), -k)[-k])
            floor = max(floor, score * (1 - task.slack))
            wanted = wanted[scores.take(wanted) >= floor]
        if not self._is_complete(task, floor * (1 - 2 * task.slack)):
            return None
        return found._replace(counts=counts, scores=scores).take(wanted), score

    def _is_complete(self, task: Task, floor: float) -> bool:
        """Whether every pattern that is not kept scores under the floor."""
        counts, border = task.scope.counts, self._border
        unranked = counts.copy()
        unranked[border.numbers] = 0
        bounds = counts.take(border.numbers)
        bounds[border.heads] = np.minimum(bounds.take(border.heads), border.bounds())
        if task.weights is None:
            return bool(max(bounds.max(), unranked.max()) < floor)
        # A pattern scores at most its count times the weight of its heaviest item, which must
        # therefore reach the floor alone. A head's patterns have only items of later ranks.
        weights = np.where(counts * task.weights >= floor, task.weights, 0)
        heaviest = np.maximum.accumulate(weights.take(border.numbers)[::-1])[::-1]
        return bool(max((bounds * heaviest).max(), unranked.max() * weights.max()) < floor)


def learn(
    task: Task, score: float, slack: float, most_patterns: int, most_bytes: int
) -> KeptPatterns | None:
    """Mine what is worth keeping for a threshold of about `score`. None if that is too much."""
    scope, longest = task.scope, task.longest + (task.shape != "frequent")
    least = _least_counts(task, score, slack)
    if not (scope.counts >= least).any():
        return None
    search = Task(scope, "frequent", least[0], 1, longest, NO_ITEMS)
    if task.weights is not None:
        search = search._replace(floor=_JUST_UNDER_ONE, weights=1 / least, is_by_heaviest=True)
    collector = EvidenceCollector(search.floor, scope.budget, most_patterns)
    numbers = search.walk(collector)
    if collector.has_enough():
        return None
    found = Found(*joined(collector.blocks, scope.budget), numbers)

    by_rank = np.lexsort((scope.counts.take(numbers), least.take(numbers)))
    items, ranked = found.patterns.flat(), numbers.take(by_rank)
    counts = np.bincount(items, minlength=len(numbers))
    patterns, _ = renumbered(items, found.patterns.lengths, counts, by_rank)
    order = sorted_order(patterns, len(numbers))
    found, patterns = found.take(order), patterns.take(order)
    pairs = _pair_counters(patterns, len(numbers)) if longest > 1 else 0
    has_pairs = _are_sparse(scope, ranked, pairs)
    if (room := most_bytes - 4 * pairs * has_pairs) <= 0:
        return None
    least_of_rank = least.take(ranked).astype(np.int64)
    border = border_of(
        patterns, found.counts, ranked, least_of_rank, longest, has_pairs, room // _BYTES_AN_ENTRY
    )
    return border and KeptPatterns(found, border, task)


def _least_counts(task: Task, score: float, slack: float) -> Array:
    """For each item, the count from which the patterns that it heads are kept."""
    needed: Array | float = score
    if task.weights is not None:
        needed = score / np.fmax(task.weights, score / (4 * task.scope.baskets))
    least = np.ceil(needed * (1 - np.clip(_DEVIATIONS / np.sqrt(needed), slack, MOST_SLACK)))
    return np.broadcast_to(least, len(task.scope.counts))


def _pair_counters(patterns: Sequences, items: int) -> int:
    heads = patterns.items.take(patterns.starts[patterns.lengths == 1])
    return int((items - heads.astype(np.int64)).sum())


def _are_sparse(scope: Scope, numbers: Array, pairs: int) -> bool:
    """Whether counting each basket's pairs beats intersecting vectors, on the newest baskets."""
    counts = np.zeros_like(scope.counts)
    counts[numbers] = scope.counts[numbers]
    sample = scope._replace(
        forest=scope.forest.rewritten(scope.forest.stretches[-2:].copy()), counts=counts
    )
    baskets = baskets_by_size(sample)
    sizes = np.arange(len(baskets))
    return bool(
        baskets @ (sizes * (sizes - 1) / 2) < _PAIRS_A_BLOCK * pairs * baskets.sum() / BLOCK_BITS
    )


def _scope_of(trees: list[MappedTree], window: Scope, where: str | None) -> Scope:
    """Those of the trees' baskets that meet `where`. The counts are of them all."""
    forest = Forest.of([trees])
    counts = recounted(NO_ITEMS, window.vocabulary.size, [(tree, 1) for tree in trees])
    scope = Scope(forest, window.vocabulary, counts, forest.baskets, window.budget)
    if where:
        return scope._replace(forest=narrowed(forest, meeting(scope, Condition(where))))
    return scope
