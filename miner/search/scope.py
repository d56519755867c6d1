"""The part of a window that a query looks at."""

from collections.abc import Sequence
from itertools import chain, repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from miner.budget import Budget
from miner.jit.compiling import Array
from miner.panes.mapped_tree import STRETCH, MappedTree, recounted
from miner.panes.vocabulary import Vocabulary
from miner.search.paths import count_baskets

NO_ITEMS = np.zeros(0, np.int64)


class Forest(NamedTuple):
    """Some panes, oldest first. Their baskets are read through `stretches`.

    A narrowed or grouped forest has the same paths as its panes' trees, in the same order, but its
    stretches point at rewritten copies. A path that is left out has no baskets.
    """

    panes: Sequence[Sequence[MappedTree]]
    stretches: Array
    baskets: int  # this and the rest describe the trees as they are
    nbytes: int
    longest: int  # the most items in a basket
    widest: int  # the most nodes in a stretch
    copies: tuple[Array, ...] = ()  # kept alive here for the stretches that point at them

    @classmethod
    def of(cls, panes: Sequence[Sequence[MappedTree]]) -> "Forest":
        trees = list(chain.from_iterable(panes))
        return cls(
            panes,
            np.frombuffer(b"".join(map(attrgetter("stretches"), trees)), STRETCH),
            sum(map(attrgetter("baskets"), trees)),
            sum(map(attrgetter("nbytes"), trees)),
            max(map(attrgetter("longest"), trees), default=0),
            max(map(attrgetter("widest"), trees), default=0),
        )

    def of_panes(self, positions: Sequence[int]) -> "Forest":
        """Only the panes at these ascending positions."""
        forest = Forest.of([self.panes[position] for position in positions])
        if not self.copies:
            return forest
        is_chosen = np.zeros(len(self.panes), bool)
        is_chosen[list(positions)] = True
        sizes = [
            sum(len(tree.stretches) for tree in pane) // STRETCH.itemsize for pane in self.panes
        ]
        return forest.rewritten(self.stretches[is_chosen.repeat(sizes)], *self.copies)

    def first_paths(self) -> Array:
        """Where each pane's paths start, and where the last one's end."""
        sizes = (sum(len(each.tree.paths) for each in pane) for pane in self.panes)
        return np.cumsum([0, *sizes])

    def rewritten(self, stretches: Array, *copies: Array) -> "Forest":
        stretches.flags.writeable = False  # as in every forest, so that kernels compile once
        return self._replace(stretches=stretches, copies=self.copies + copies)

    def __reduce__(self) -> tuple[object, tuple[Sequence[Sequence[MappedTree]]]]:
        """A copy must find its own trees' addresses."""
        return Forest.of, (self.panes,)


class Scope(NamedTuple):
    """A forest's baskets, and each item's count in them. An item with a count of 0 is left out."""

    forest: Forest
    vocabulary: Vocabulary
    counts: Array
    baskets: int
    budget: Budget

    def newest(self, panes: int | None) -> "Scope":
        held = len(self.forest.panes)
        return self if panes is None else self.of_panes(range(max(0, held - panes), held))

    def of_panes(self, positions: Sequence[int]) -> "Scope":
        """Only the panes at these ascending positions."""
        if len(positions) == len(self.forest.panes):
            return self
        return self.over(self.forest.of_panes(positions))

    def over(self, forest: Forest) -> "Scope":
        """The scope of a forest with some of these baskets. Items that were left out stay out."""
        if forest.copies:
            counts, baskets = count_baskets(
                forest.stretches, forest.longest, len(self.counts), self.budget
            )
        else:
            trees = zip(chain(*forest.panes), repeat(1))
            counts, baskets = recounted(NO_ITEMS, len(self.counts), trees), forest.baskets
        return self._replace(forest=forest, counts=counts * (self.counts > 0), baskets=baskets)

    def without(self, numbers: Array) -> "Scope":
        if not len(numbers):
            return self
        counts = self.counts.copy()
        counts[numbers] = 0
        return self._replace(counts=counts)

    def numbers(self, names: Sequence[str]) -> Array:
        """The numbers of those of the names that are in scope, each once."""
        if not names:
            return NO_ITEMS
        numbers = self.vocabulary.numbers(dict.fromkeys(names))
        numbers = numbers[numbers < len(self.counts)]
        present: Array = numbers[self.counts[numbers] > 0]
        return present
