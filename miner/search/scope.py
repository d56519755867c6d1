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

NO_ITEMS = np.zeros(0, np.int64)


class Forest(NamedTuple):
    """Some panes, oldest first, with what a projection needs to know of their trees."""

    panes: Sequence[Sequence[MappedTree]]
    stretches: Array
    baskets: int
    nbytes: int
    longest: int  # the most items in a basket
    widest: int  # the most nodes in a stretch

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

    def __reduce__(self) -> tuple[object, tuple[Sequence[Sequence[MappedTree]]]]:
        """A copy must find its own trees' addresses."""
        return Forest.of, (self.panes,)


class Scope(NamedTuple):
    """The forest's baskets that hold all the `marks`. An item with a count of 0 is left out."""

    forest: Forest
    vocabulary: Vocabulary
    counts: Array
    baskets: int
    budget: Budget
    marks: Array = NO_ITEMS

    def newest(self, panes: int | None) -> "Scope":
        if panes is None or panes >= len(self.forest.panes):
            return self
        forest = Forest.of(self.forest.panes[-panes:])
        trees = zip(chain(*forest.panes), repeat(1))
        counts = recounted(NO_ITEMS, len(self.counts), trees) * (self.counts > 0)
        return self._replace(forest=forest, counts=counts, baskets=forest.baskets)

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
