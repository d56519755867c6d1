"""Narrows a scope to some of its baskets. They are chosen with a boolean for each path."""

from functools import partial

import numpy as np

from miner.conditions.condition import Condition
from miner.conditions.evaluating import Baskets, evaluate
from miner.conditions.matching import Matcher
from miner.jit.compiling import Array
from miner.jit.instructions import address_of
from miner.panes.paths import lengths_of
from miner.search.paths import by_size, paths_of, unite
from miner.search.scope import Forest, Scope

_WORD_BITS = 64


def repeats(scope: Scope) -> Array:
    """How many baskets each path stands for: 0 if it is outside the scope."""
    baskets: Array = paths_of(scope.forest.stretches)["baskets"]
    return baskets


def union(scope: Scope, bits: Array) -> Array:
    """For each path, the OR of its items' bits. `bits` has an int64 for each item."""
    return unite(scope.forest.stretches, scope.forest.longest, bits, scope.budget)


def baskets_by_size(scope: Scope, left_out: Array | int = 0) -> Array:
    """How many baskets have no items, one item, and so on. Items that are left out don't count.

    Each path is known to have at least `left_out` of those. If that is all, no item is read.
    """
    forest, paths = scope.forest, paths_of(scope.forest.stretches)
    baskets = by_size(
        paths, np.subtract(lengths_of(paths), left_out, dtype=np.int64), forest.longest
    )
    if baskets @ np.arange(len(baskets)) == scope.counts.sum():
        return baskets
    is_kept = np.minimum(scope.counts, 1)
    sizes = unite(forest.stretches, forest.longest, is_kept, scope.budget, adds=True)
    return by_size(paths, sizes, forest.longest)


def meeting(scope: Scope, condition: Condition) -> Array:
    """Whether each path meets the condition. Items that the scope leaves out count too."""

    baskets = Baskets(
        Matcher(scope.vocabulary, len(scope.counts)),
        partial(union, scope),
        lambda: lengths_of(paths_of(scope.forest.stretches)),
    )
    return evaluate(condition.root, baskets)


def holding(scope: Scope, numbers: Array) -> Array:
    """Whether each path holds all of these items."""
    holds = np.ones(scope.forest.stretches["path_count"].sum(), bool)
    for first in range(0, len(numbers), _WORD_BITS):
        some, bits = numbers[first : first + _WORD_BITS], np.zeros(len(scope.counts), np.int64)
        bits[some] = np.int64(1) << np.arange(len(some))
        holds &= union(scope, bits) == np.bitwise_or.reduce(bits[some])
    return holds


def keeping(scope: Scope, is_kept: Array) -> Scope:
    """The scope's baskets on the paths that are kept."""
    return scope.over(narrowed(scope.forest, is_kept))


def narrowed(forest: Forest, is_kept: Array) -> Forest:
    paths, stretches = paths_of(forest.stretches), forest.stretches.copy()
    paths["baskets"] *= is_kept
    sizes = stretches["path_count"]
    stretches["paths"] = address_of(paths) + (sizes.cumsum() - sizes) * paths.itemsize
    return forest.rewritten(stretches, paths)
