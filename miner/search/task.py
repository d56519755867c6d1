"""One projection and one walk: everything that meets a floor among some of the items."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from miner.machine.compiling import Array
from miner.machine.vectors import LANES
from miner.search.collecting import Collector
from miner.search.crew import Crew
from miner.search.found import Batch
from miner.search.projection import Projection, project
from miner.search.root import indexed
from miner.search.scope import Scope
from miner.search.state import BY_COUNT, BY_NAME, BY_WEIGHT, CANDIDATE, FOUND, GOAL, ITEM
from miner.search.walkers import first_walker

Shape = Literal["frequent", "closed", "maximal"]


@dataclass(frozen=True)
class Task:
    """What to look for. Items are the window's numbers. A score is a count, or count x weight."""

    scope: Scope
    shape: Shape
    floor: float
    shortest: int
    longest: int
    include: Array
    weights: Array | None = None
    slack: float = 0.0  # how far rounding can move a score, as a fraction of it

    def eligible(self, floor: float) -> Array:
        """The items that could be in a pattern that meets the floor, beside `include`."""
        counts = self.scope.counts
        is_eligible = counts >= self.least_count(floor)
        is_eligible[self.include] = False
        return is_eligible.nonzero()[0]

    def least_count(self, floor: float) -> int:
        if self.shape == "maximal":
            floor = self.floor  # only the threshold itself says what is maximal
        if self.weights is None or floor <= 0:
            return min(max(1, math.ceil(floor)), self.scope.baskets + 1)
        # A pattern's heaviest item meets the floor alone.
        alone = self.weights[self.scope.counts * self.weights >= floor]
        return max(1, math.ceil(floor / alone.max())) if len(alone) else self.scope.baskets + 1

    def named(self, items: Array) -> Array:
        """These items and `include`, in the order of their names."""
        numbers = [*items.tolist(), *self.include.tolist()]
        numbers.sort(key=self.scope.vocabulary.names.__getitem__)
        return np.array(numbers, np.int64)

    def walk(self, named: Array, collector: Collector, *, by_name: bool = False) -> None:
        """Report patterns of the `named` items. `by_name`, they come in order, on one thread."""
        scope = self.scope
        order = BY_NAME if by_name else BY_COUNT if self.weights is None else BY_WEIGHT
        places = self._arranged(named, order)
        items = np.zeros(len(named), ITEM)
        items["name"] = places
        if self.weights is not None:
            items["weight"] = self.weights[named[places]]
        projection = project(scope, named[places], len(self.include), self.shortest)
        least = self.least_count(collector.floor)
        if projection.baskets < least:
            return
        kinds = self.weights is not None, self.shape != "frequent", self.shape == "maximal"
        fields = (collector.floor, 0, least, self.shortest, self.longest, order, *kinds)
        self._walk_projection(np.array([fields], GOAL), items, projection, collector)

    def _arranged(self, named: Array, order: int) -> Array:
        """Places in `named`, in the order that the walk numbers them: `include` is last."""
        if order == BY_NAME:
            places = np.arange(len(named))[::-1]
        elif self.weights is None:
            places = np.argsort(-self.scope.counts[named])
        else:
            places = np.lexsort((-self.scope.counts[named], self.weights[named]))
        if len(self.include):
            places = places[np.argsort(np.isin(named[places], self.include), kind="stable")]
        return places

    def _walk_projection(
        self, goal: Array, items: Array, projection: Projection, collector: Collector
    ) -> None:
        free = len(items) - len(self.include)
        counts = projection.counts[:free]
        is_candidate = counts >= goal[0]["least"]
        bottom = items[free:]
        if self.shape != "frequent":
            is_everywhere = counts == projection.baskets
            is_candidate &= ~is_everywhere
            bottom = items[[*is_everywhere.nonzero()[0], *range(free, len(items))]]
        chosen = is_candidate.nonzero()[0]
        pattern, weight = np.sort(bottom["name"]), float(bottom["weight"].sum())
        if self.shortest <= len(pattern) <= self.longest and not (
            self.shape == "maximal" and len(chosen)
        ):
            self._report(pattern, projection.baskets, weight, collector)
        if not len(chosen) or len(pattern) >= self.longest:
            return
        candidates = np.zeros(len(chosen), CANDIDATE)
        candidates["item"], candidates["count"] = chosen, counts[chosen]
        branches = np.arange(len(chosen))
        if goal[0]["order"] == BY_WEIGHT and not len(pattern):
            scores = candidates["count"] * items["weight"][chosen]
            branches = branches[scores >= collector.floor * (1 - self.slack)]
        root, blocks = indexed(goal, items, projection, candidates, branches)
        frame = {"count": projection.baskets, "weight": weight, "blocks": blocks}
        walker = first_walker(root, frame, pattern, candidates, projection.longest)
        threads = 1 if goal[0]["order"] == BY_NAME else self.scope.budget.threads
        Crew(root, collector, self.scope.budget, threads).run(walker)

    def _report(self, pattern: Array, count: int, weight: float, collector: Collector) -> None:
        score = count if self.weights is None else count * weight / len(pattern)
        if score >= collector.floor:
            items = np.zeros(len(pattern) + LANES, np.uint32)
            items[: len(pattern)] = pattern
            collector.add(Batch(np.array([(len(pattern), count, score)], FOUND), items))
