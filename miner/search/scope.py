"""The part of a window that a query looks at."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from miner.budget import Budget
from miner.header import HeldTree, Vocabulary, recounted
from miner.machine.compiling import Array


class Scope(NamedTuple):
    """Some panes of a window, and each item's count in them: 0 for an item that is left out."""

    panes: Sequence[Sequence[HeldTree]]
    vocabulary: Vocabulary
    counts: Array
    baskets: int
    budget: Budget
    marks: Array = np.zeros(0, np.int64)  # only the baskets that hold all these items are in scope

    @property
    def trees(self) -> list[HeldTree]:
        return [held for pane in self.panes for held in pane]

    @property
    def longest(self) -> int:
        return max((held.tree.longest for held in self.trees), default=0)

    def newest(self, panes: int | None) -> "Scope":
        if panes is None or panes >= len(self.panes):
            return self
        scope = self._replace(panes=self.panes[-panes:])
        counts = recounted(self.counts[:0], len(self.counts), scope.trees) * (self.counts > 0)
        return scope._replace(counts=counts, baskets=sum(len(held.tree) for held in scope.trees))

    def without(self, numbers: Array) -> "Scope":
        if not len(numbers):
            return self
        counts = self.counts.copy()
        counts[numbers] = 0
        return self._replace(counts=counts)

    def numbers(self, names: Iterable[str]) -> Array:
        """The numbers of those of the names that are in scope, each once."""
        known = map(self.vocabulary.number, dict.fromkeys(names))
        size = len(self.counts)
        present = [n for n in known if n is not None and n < size and self.counts[n]]
        return np.array(present, np.int64)
