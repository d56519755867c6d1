"""A tree as a window holds it."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from miner.jit.compiling import Array, kernel
from miner.jit.instructions import address_of
from miner.panes.paths import PATH, STRETCH_PATHS
from miner.panes.tree import PaneTree

# One stretch of a tree, by address, so that one call of a kernel can read any number of trees.
STRETCH = np.dtype(
    [
        (field, "i8")
        for field in (
            *("paths", "path_count", "nodes", "node_count", "node_bytes", "numbers", "item_count"),
            "size",  # its baskets, plus all their items
        )
    ],
    align=True,
)


class MappedTree:
    """A tree, and the window's number for each of its items.

    The addresses in `stretches` are good for as long as this object lives.
    """

    __slots__ = ("baskets", "index", "longest", "nbytes", "numbers", "stretches", "tree", "widest")

    def __init__(self, tree: PaneTree, numbers: Array) -> None:
        self.tree, self.numbers = tree, numbers
        self.index: Any = None  # kept here by the first `complete` query that reads the tree
        self.baskets, self.longest = len(tree), tree.longest
        paths, nodes, items = (address_of(array) for array in (tree.paths, tree.nodes, numbers))
        width, self.widest = tree.nodes.itemsize, 0
        stretches: list[int] = []
        for number, (before, after) in enumerate(pairwise(tree.stretches.tolist())):
            first, node_count = number * STRETCH_PATHS, after[0] - before[0]
            stretches += paths + first * PATH.itemsize, min(STRETCH_PATHS, len(tree.paths) - first)
            stretches += nodes + before[0] * width, node_count, width, items, len(numbers)
            stretches.append(sum(after[1:]) - sum(before[1:]))
            self.widest = max(self.widest, node_count)
        self.stretches = np.array(stretches, np.int64).tobytes()
        self.nbytes = tree.nbytes + numbers.nbytes + len(self.stretches)

    def __reduce__(self) -> tuple[type["MappedTree"], tuple[PaneTree, Array]]:
        """A copy must find its own addresses."""
        return MappedTree, (self.tree, self.numbers)


def recounted(counts: Array, size: int, changes: Iterable[tuple[MappedTree, int]]) -> Array:
    """A copy of `counts`, grown to `size` items, with each tree added so many times."""
    grown = np.zeros(size, np.int64)
    grown[: len(counts)] = counts
    for held, times in changes:
        if times:
            _add(grown, held.numbers, held.tree.counts, times)
    return grown


@kernel
def _add(counts: Array, numbers: Array, tree_counts: Array, times: int) -> None:
    for item in range(len(numbers)):
        counts[numbers[item]] += times * tree_counts[item]
