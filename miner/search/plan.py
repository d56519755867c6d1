"""Which walks a task needs: one for a threshold, and sometimes more for the best k."""

import math
from collections.abc import Callable

import numpy as np

from miner.jit.compiling import Array
from miner.search.collecting import Collector, FirstK, TopK, just_above
from miner.search.found import Found, PatternBlock, as_block, joined, merged
from miner.search.task import Task

_FEWEST_FIRST_ITEMS, _MOST_FIRST_ITEMS = 24, 256
# What a guess is multiplied by when it gives too few patterns.
_LEAST_LOWERING, _MOST_LOWERING = 0.8, 0.3
_GUESSES = 10


def find_all(task: Task, collector: Collector) -> Found:
    """Every pattern that meets the task's floor."""
    named = task.walk(collector)
    return Found(*joined(collector.blocks, task.scope.budget), named)


def find_best(
    task: Task, k: int, guess: float | None, are_ties_exact: Callable[[Found, float], bool]
) -> tuple[Found, float]:
    """Patterns that include the best k, in the full order of score and then items.

    Also returns the kth score, or the floor if there are fewer. A good `guess` at it saves time.
    `are_ties_exact` says whether all the scores within rounding of one are in truth equal.
    """
    named, best = _walk_for_best(task, k, guess, may_drop_ties=task.shape == "frequent")
    score = task.floor if best.kth_score is None else best.kth_score
    floor = score * (1 - task.slack)
    found = Found(*merged(best.blocks, floor), named)
    dropped_at = best.dropped_at
    if dropped_at is None or floor >= just_above(dropped_at, 2 * task.slack):
        return found, score
    if not are_ties_exact(found, dropped_at):
        named, best = _walk_for_best(task, k, floor, may_drop_ties=False)
        return Found(*merged(best.blocks, floor), named), score
    # The ties that belong in the answer are among the first k patterns by name. With `include`,
    # a pattern can be met before longer ones that sort ahead of it.
    early = task.scope.forest.longest if len(task.include) else 0
    first = FirstK(dropped_at * (1 - task.slack), k + early, task.scope.budget)
    task.walk(first, named)
    above = just_above(dropped_at, task.slack)
    blocks = [as_block(*merged(best.blocks, above)), *_below(first.blocks, above)]
    return Found(*merged(blocks, 0.0), named), score


def _walk_for_best(
    task: Task, k: int, guess: float | None, may_drop_ties: bool
) -> tuple[Array, TopK]:
    """Walk from ever lower floors until one gives k patterns. Walks that give fewer are quick."""
    if task.shape == "maximal":  # only the threshold itself says what is maximal
        guess = task.floor
    elif guess is None:
        guess = _first_guess(task, k)
    for attempt in range(_GUESSES + 1):
        floor = guess * (1 - task.slack) if attempt < _GUESSES else 0
        best = TopK(max(floor, task.floor), k, task.slack, may_drop_ties, task.scope.budget)
        named = task.walk(best)
        # A kth score on the very edge of a guess may have ties that rounding put under it.
        is_settled = best.kth_score is not None and best.kth_score * (1 - task.slack) >= floor
        if is_settled or floor <= task.floor:
            break
        # As if halving the floor gave four times the patterns.
        lowering = max(math.sqrt(best.patterns / k), _MOST_LOWERING)
        guess *= min(lowering, _LEAST_LOWERING ** (attempt + 1))
    return named, best


def _first_guess(task: Task, k: int) -> float:
    """The score of an item far enough down the header for k patterns to be likely above it."""
    counts = task.scope.counts
    scores = counts if task.weights is None else counts * task.weights
    scores = scores[scores > 0]
    if task.shortest == 1 and k <= min(len(scores), _MOST_FIRST_ITEMS):
        place = k
    else:
        place = min(max(_FEWEST_FIRST_ITEMS, 2 * math.isqrt(k)), len(scores) // 3)
    return float(np.partition(scores, -place)[-place]) if place else 0.0


def _below(blocks: list[PatternBlock], score: float) -> list[PatternBlock]:
    """Mark, in place, the patterns that score this or more as ones to drop."""
    for block in blocks:
        scores = block.records["score"]
        scores[scores >= score] = -1  # `merged` drops what is under its floor
    return blocks
