"""Which walks a task needs: one for a threshold, and sometimes more for the best k."""

import math
from collections.abc import Callable

import numpy as np

from miner.machine.compiling import Array
from miner.search.collecting import Best, Collector, First, just_above
from miner.search.found import Batch, Found, as_batch, merged
from miner.search.task import Task

_FEWEST_PROBED = 24
_PROBE_GROWTH = 8
# A probe is worth its cost only if it reads less than this share of what a full walk would.
_PROBE_SHARE = 0.5


def find_all(task: Task, collector: Collector) -> Found:
    """Every pattern that meets the task's floor."""
    named = task.named(task.eligible(task.floor))
    task.walk(named, collector)
    return _found(task, named, collector.batches, 0.0)


def find_best(task: Task, k: int, are_ties_exact: Callable[[Found, float], bool]) -> Found:
    """Patterns that include the best k, in the full order of score and then items.

    `are_ties_exact` says whether all the scores within rounding of one are in truth equal.
    """
    named, best = _walk_for_best(task, k, may_drop_ties=task.shape == "frequent")
    if best.kth_score is None:
        return _found(task, named, best.batches, 0.0)
    floor = best.kth_score * (1 - task.slack)
    found = _found(task, named, best.batches, floor)
    if best.dropped_at == -math.inf or floor >= just_above(best.dropped_at, 2 * task.slack):
        return found
    if not are_ties_exact(found, best.dropped_at):
        named, best = _walk_for_best(task, k, may_drop_ties=False)
        return _found(task, named, best.batches, floor)
    # The ties that belong in the answer are among the first k patterns by name.
    # With `include`, a pattern can be met before longer ones that sort ahead of it.
    early = task.scope.longest if len(task.include) else 0
    first = First(best.dropped_at * (1 - task.slack), k + early, task.scope.budget)
    task.walk(named, first, by_name=True)
    above = just_above(best.dropped_at, task.slack)
    batches = [as_batch(*merged(best.batches, above)), *_below(first.batches, above)]
    return _found(task, named, batches, 0.0)


def _walk_for_best(task: Task, k: int, may_drop_ties: bool) -> tuple[Array, Best]:
    """Guess a floor from the most promising items, so that few others need to be read."""

    def walk(items: Array, floor: float) -> tuple[Array, Best]:
        named, best = (
            task.named(items),
            Best(floor, k, task.slack, may_drop_ties, task.scope.budget),
        )
        task.walk(named, best)
        return named, best

    eligible = task.eligible(task.floor)
    if task.shape == "maximal":
        return walk(eligible, task.floor)
    counts = task.scope.counts[eligible]
    scores = counts if task.weights is None else counts * task.weights[eligible]
    probed = max(_FEWEST_PROBED, 2 * math.isqrt(k), 2 * task.shortest)
    guess = None
    if task.shortest == 1 and not len(task.include) and len(scores) >= k:
        guess = float(np.partition(scores, -k)[-k])
    while guess is None and probed < len(eligible):
        promising = np.argpartition(scores, -probed)[-probed:]
        if counts[promising].sum() > _PROBE_SHARE * counts.sum():
            break
        guess = walk(eligible[promising], task.floor)[1].kth_score
        probed *= _PROBE_GROWTH
    # Closed patterns can be fewer than they seemed, so a guess may be too high.
    for floor in () if guess is None else (guess * (1 - task.slack), guess / 2):
        if floor > task.floor:
            named, best = walk(task.eligible(floor), floor)
            if best.kth_score is not None:
                return named, best
    return walk(eligible, task.floor)


def _below(batches: list[Batch], score: float) -> list[Batch]:
    for batch in batches:
        scores = batch.records["score"]
        scores[scores >= score] = -1  # `merged` drops what is under its floor
    return batches


def _found(task: Task, named: Array, batches: list[Batch], floor: float) -> Found:
    names = list(map(task.scope.vocabulary.names.__getitem__, named.tolist()))
    return Found(*merged(batches, floor), names, named)
