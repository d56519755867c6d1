"""One projection and one walk: everything that meets a floor among some of the items."""

import math
from typing import Literal, NamedTuple

import numpy as np

from miner.jit.compiling import Array, kernel
from miner.search import walkers
from miner.search.collecting import Collector
from miner.search.maximal_rows import are_quick_to_compare, maximal_rows
from miner.search.parallel import ParallelSearch
from miner.search.projection import Projection, project
from miner.search.root import opened
from miner.search.scope import Scope
from miner.search.state import BY_COUNT, BY_NAME, BY_WEIGHT, GOAL, ITEM, Root

Shape = Literal["frequent", "closed", "maximal"]

_NO_WORDS, _NO_TIDS, _NO_WEIGHTS = np.zeros(0, np.int64), np.zeros(0, np.uint32), np.zeros(0)
_LEAST_SCAN_LIMIT = 64


class Task(NamedTuple):
    """What to look for. Items are the window's numbers. A score is a count, or count x weight."""

    scope: Scope
    shape: Shape
    floor: float
    shortest: int
    longest: int
    include: Array
    weights: Array | None = None
    slack: float = 0.0  # how far rounding can move a score, as a fraction of it
    is_by_heaviest: bool = False  # a pattern weighs what its heaviest item does; with no `include`

    def least_count(self, floor: float) -> int:
        """The fewest baskets that a pattern with this score can be in."""
        if self.weights is not None and floor > 0:
            # A pattern's heaviest item meets the floor alone.
            alone = self.weights[self.scope.counts * self.weights >= floor]
            floor = floor / alone.max() if len(alone) else math.inf
        return max(1, math.ceil(min(floor, self.scope.baskets + 1)))

    def walk(self, collector: Collector, named: Array | None = None) -> Array:
        """Report what meets the collector's floor.

        Returns the window's numbers of the items that it reports as 0, 1 and so on. Given those of
        an earlier walk, from a floor no higher, it reports in the order of names.
        """
        scope, least = self.scope, self.least_count(collector.floor)
        by_name = named is not None
        if named is None:
            named = scope.vocabulary.by_name(scope.counts >= least)
        if len(self.include) and scope.counts[self.include].min() < least:
            return named
        order = BY_NAME if by_name else BY_COUNT if self.weights is None else BY_WEIGHT
        places = self._arranged(named, order)
        numbers = named.take(places)
        required = len(self.include)
        if self.weights is not None and self.is_by_heaviest:  # every pattern has a weighty item
            required = int(np.count_nonzero(self.weights.take(numbers)))
        projection = project(scope, numbers, required, self.shortest, not self.is_by_heaviest)
        needs_maximal_rows = (
            least == 1 and self.shape != "frequent" and are_quick_to_compare(projection)
        )
        least += needs_maximal_rows
        if projection.baskets >= least and not (needs_maximal_rows and self.shape == "maximal"):
            self._search(projection, places, numbers, order, least, collector)
        if needs_maximal_rows and projection.baskets and collector.floor <= 1:
            copies = projection.baskets if self.shape == "maximal" else 1
            collector.add(maximal_rows(projection, places, self.longest, copies, scope.budget))
        return named

    def _search(
        self,
        projection: Projection,
        places: Array,
        numbers: Array,
        order: int,
        least: int,
        collector: Collector,
    ) -> None:
        longest_basket, budget = self.scope.forest.longest, self.scope.budget
        kinds = (
            self.weights is not None,
            self.is_by_heaviest,
            self.shape != "frequent",
            self.shape == "maximal",
        )
        scan_limit = 2 * longest_basket + _LEAST_SCAN_LIMIT
        goal = np.array(
            [(collector.floor, 0, least, self.shortest, self.longest, scan_limit, order, *kinds)],
            GOAL,
        )
        items = np.empty(len(places), ITEM)
        _describe(places, numbers, _NO_WEIGHTS if self.weights is None else self.weights, items)
        root = Root(goal, items, projection.rows, _NO_WORDS, _NO_TIDS)
        walker = walkers.first(root, min(len(places), longest_basket), collector.block_size())
        root = opened(root, walker, projection, len(self.include))
        ParallelSearch(root, collector, budget, 1 if order == BY_NAME else budget.threads).run(
            walker
        )

    def _arranged(self, named: Array, order: int) -> Array:
        """Places in `named`, in the order that the walk numbers them: `include` is last."""
        if order == BY_NAME:
            places = np.arange(len(named) - 1, -1, -1)
        elif self.weights is None:
            places = (-self.scope.counts.take(named)).argsort()
        else:
            places = np.lexsort((-self.scope.counts.take(named), self.weights.take(named)))
        if len(self.include):
            places = places[np.isin(named[places], self.include).argsort(kind="stable")]
        return places


@kernel
def _describe(names: Array, numbers: Array, weights: Array, items: Array) -> None:
    for item in range(len(items)):
        items[item].name = names[item]
        items[item].weight = weights[numbers[item]] if len(weights) else 0
