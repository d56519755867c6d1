"""The window's header table: each item's number, and its count over the trees."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from miner.machine.compiling import Array, kernel
from miner.panes.baskets import unpack
from miner.panes.tree import PaneTree
from miner.weights import Weights

_NAME_OVERHEAD_BYTES = 130  # a str, an int, a dict entry and a list entry


class HeldTree(NamedTuple):
    """A tree, with the window's number for each of its items."""

    tree: PaneTree
    numbers: Array


class Vocabulary:
    """Numbers the items of a window. It only grows, so snapshots share it without a lock."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.nbytes = 0
        self._numbers: dict[str, int] = defaultdict(itertools.count().__next__)
        self._weighed: tuple[Weights | None, Array] = (None, np.zeros(0))

    def admit(self, tree: PaneTree) -> HeldTree:
        names = unpack(tree.names)
        numbers = np.fromiter(map(self._numbers.__getitem__, names), np.uint32, len(names))
        if added := len(self._numbers) - len(self.names):
            self.names += list(itertools.islice(reversed(self._numbers), added))[::-1]
            self.nbytes += added * (_NAME_OVERHEAD_BYTES + len(tree.names) // len(names))
        return HeldTree(tree, numbers)

    def number(self, name: str) -> int | None:
        return self._numbers.get(name)

    def weights(self, weights: Weights, size: int) -> Array:
        """The weights of the first `size` items, NaN where there is none."""
        last_used, known = self._weighed
        if last_used is not weights:
            known = known[:0]
        if len(known) < size:
            default = np.nan if weights.default is None else weights.default
            found = map(
                weights.by_item.get, self.names[len(known) : size], itertools.repeat(default)
            )
            known = np.concatenate((known, np.fromiter(found, np.float64, size - len(known))))
            self._weighed = (weights, known)
        return known[:size]


def recounted(
    counts: Array, size: int, came: Iterable[HeldTree], went: Sequence[HeldTree] = ()
) -> Array:
    """A copy of `counts`, grown to `size` items, after these trees came and went."""
    grown = np.zeros(size, np.int64)
    grown[: len(counts)] = counts
    for sign, trees in ((1, came), (-1, went)):
        for tree, numbers in trees:
            _add(grown, numbers, tree.counts, sign)
    return grown


@kernel
def _add(counts: Array, numbers: Array, tree_counts: Array, sign: int) -> None:
    for item in range(len(numbers)):
        counts[numbers[item]] += sign * tree_counts[item]
