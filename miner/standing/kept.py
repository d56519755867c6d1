"""The patterns that a standing query keeps: all those somewhat under its threshold and above."""

from collections import Counter
from itertools import chain

import numpy as np

from miner.conditions.condition import Condition
from miner.jit.compiling import Array
from miner.panes.mapped_tree import MappedTree, recounted
from miner.search.found import Found
from miner.search.narrowing import meeting, narrowed
from miner.search.scope import NO_ITEMS, Forest, Scope
from miner.search.subsets import Splits, Splitter
from miner.search.task import Task
from miner.standing.learning import LEAST_SLACK, Learnt, Room, in_order, relearn

_MOST_GROWTH = 2  # of the ranked items. Past it, learning afresh drops what has gone out of use


class KeptPatterns:
    """It serves one query, and one thread at a time."""

    def __init__(self, learnt: Learnt, task: Task, score: float) -> None:
        self._vocabulary = task.scope.vocabulary
        self._trees = Counter(chain(*task.scope.forest.panes))
        self._most_ranked = _MOST_GROWTH * len(learnt.border.numbers)
        self._keep(learnt, task, score)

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
        floor *= 1 - 2 * task.slack
        if self._reach(task, floor)[0].max() >= floor:
            return None
        return found._replace(counts=counts, scores=scores).take(wanted), score

    def mend(self, task: Task, score: float, room: Room) -> bool:
        """Mine again for the heads whose bounds have reached `score`, or soon will.

        False if learning afresh would do better.
        """
        scope, ranked = task.scope, self._border.numbers
        reach, weights = self._reach(task, score)
        trend = reach.astype(float)
        trend[: len(self._first_reach)] -= self._first_reach[: len(trend)]
        stale = np.flatnonzero(reach + np.maximum(trend, 0) >= score * (1 - LEAST_SLACK / 2))
        is_few = 0 < scope.counts.take(stale).sum() <= scope.baskets
        if not is_few or len(np.union1d(stale, ranked)) > self._most_ranked:
            return False
        if not scope.counts.take(ranked).all():  # an item with no weight now may get one back
            return False
        if learnt := relearn(task, self._learnt, stale, weights, score, room):
            self._keep(learnt, task, score)
        return learnt is not None

    def _keep(self, learnt: Learnt, task: Task, score: float) -> None:
        scope, self._learnt, self._border = task.scope, learnt, learnt.border
        ranks = np.full(len(scope.counts), -1)
        ranks[learnt.border.numbers] = np.arange(len(learnt.border.numbers))
        numbers, counts = scope.vocabulary.by_name(ranks >= 0), learnt.border.counts()
        patterns = in_order(learnt.patterns, ranks.take(numbers))
        self._found = Found(patterns, counts, counts.astype(float), numbers)
        self._numbered = int(numbers.max()) + 1
        self._items, self._starts = patterns.items, patterns.starts.astype(np.int64)
        self._singles = np.flatnonzero(patterns.lengths == 1)
        self._first_reach = self._reach(task, score)[0]
        self._splits = Splits(NO_ITEMS, NO_ITEMS, NO_ITEMS)
        if task.shape != "frequent":
            splitter = Splitter(self._found, 2, NO_ITEMS, scope.budget)
            parts = splitter.each(lambda splits: splits, np.append(counts, 0), 0.0)
            splits = Splits(*np.concatenate(parts, axis=1, dtype=np.int64))
            self._splits = splits.take(np.flatnonzero(splits.rest < len(counts)))  # those kept
        arrays = *patterns, *learnt.patterns, *self._found[1:], *self._splits, self._first_reach
        self.nbytes = learnt.border.nbytes + sum(array.nbytes for array in arrays)

    def _reach(self, task: Task, floor: float) -> tuple[Array, Array | None]:
        """For each item, the most that a pattern which it heads can score, if it is not kept.

        With weights, also the most that such a pattern can weigh, if it reaches the floor. An item
        with no rank counts as the head of all its patterns.
        """
        counts, border = task.scope.counts, self._border
        heads, bounds = border.numbers.take(border.heads), counts.copy()
        bounds[heads] = np.minimum(counts.take(heads), border.bounds())
        if task.weights is None:
            return bounds, None
        # A pattern scores at most its count times the weight of its heaviest item, which must
        # therefore reach the floor alone. A head's patterns have only items of later ranks.
        weights = np.where(counts * task.weights >= floor, task.weights, 0)
        heaviest = np.full(len(counts), weights.max())
        heaviest[border.numbers] = np.maximum.accumulate(weights.take(border.numbers)[::-1])[::-1]
        return bounds * heaviest, heaviest


def _scope_of(trees: list[MappedTree], window: Scope, where: str | None) -> Scope:
    """Those of the trees' baskets that meet `where`. The counts are of them all."""
    forest = Forest.of([trees])
    counts = recounted(NO_ITEMS, window.vocabulary.size, [(tree, 1) for tree in trees])
    scope = Scope(forest, window.vocabulary, counts, forest.baskets, window.budget)
    if where:
        return scope._replace(forest=narrowed(forest, meeting(scope, Condition(where))))
    return scope
