"""Applies the fields that every kind of query shares: which panes, baskets and items it mines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from miner.conditions.condition import Condition
from miner.conditions.matching import Matcher
from miner.errors import BadQuery
from miner.jit.compiling import Array
from miner.query import Query
from miner.results.patterns import Mined
from miner.search.grouping import grouped
from miner.search.narrowing import holding, keeping, meeting, narrowed
from miner.search.scope import NO_ITEMS, Scope
from miner.times import Span, milliseconds

CatalogColumns = Mapping[str, Mapping[str, str]]
"""For each column of a catalog, each item's value."""


@dataclass(frozen=True)
class Selection:
    """What a query mines. `scope`, `original` and `in_target` have the same paths."""

    panes: Sequence[int]  # positions in the window
    scope: Scope  # with two sides, both; the items that choose the target are left out
    original: Scope  # its panes as they are, before any condition or grouping
    in_target: Array | None = None  # for each path, if the query has two sides
    target_panes: int | None = None  # if the target is simply so many of the newest panes
    ungrouped: Sequence[str] = ()  # the items for which `by` found no value

    @cached_property
    def target(self) -> Scope:
        assert self.in_target is not None
        if self.target_panes:
            return self.scope.newest(self.target_panes)
        return keeping(self.scope, self.in_target)

    @cached_property
    def baseline(self) -> Scope:
        assert self.in_target is not None
        scope, target = self.scope, self.target
        if self.target_panes:
            forest = scope.forest.of_panes(range(len(self.panes) - self.target_panes))
        else:
            forest = narrowed(scope.forest, ~self.in_target)
        return scope._replace(
            forest=forest,
            counts=scope.counts - target.counts,
            baskets=scope.baskets - target.baskets,
        )

    @property
    def mined(self) -> Mined:
        baskets = self.scope.baskets
        if self.in_target is None:
            return Mined(tuple(self.panes), baskets)
        return Mined(tuple(self.panes), baskets, self.target.baskets, baskets - self.target.baskets)


def select(
    query: Query, window: Scope, times: Sequence[Span | None], catalog: CatalogColumns | None
) -> Selection:
    """Conditions see each basket as it came. Lists of items name groups, if the query has `by`."""
    panes = chosen_panes(query, times)
    scope = original = window.of_panes(panes)
    ungrouped: Sequence[str] = ()
    if query.where:
        scope = keeping(scope, meeting(original, Condition(query.where)))
    scope = scope.without(_left_out(query, original))
    if query.by:
        scope, ungrouped = grouped(scope, _column(catalog, query.by))
        scope = scope.without(scope.numbers(query.exclude))
    in_target = _in_target(query, scope, original)
    if in_target is not None and query.baseline_where:
        scope = keeping(scope, in_target | meeting(original, Condition(query.baseline_where)))
    scope = scope.without(scope.numbers(query.target))
    target_panes = None if query.target or query.target_where else query.recent_panes
    return Selection(panes, scope, original, in_target, target_panes, ungrouped)


def chosen_panes(query: Query, times: Sequence[Span | None]) -> Sequence[int]:
    """The positions of the newest `last_panes` of those that overlap `since` to `until`."""
    panes: Sequence[int] = range(len(times))
    if query.since or query.until:
        if times and not any(times):
            raise BadQuery("since and until need panes with times, and this window's have none")
        since = milliseconds(query.since) if query.since else -np.inf
        until = milliseconds(query.until) if query.until else np.inf
        panes = [
            at for at, span in enumerate(times) if span and span[0] < until and since < span[1]
        ]
    return panes[-(query.last_panes or 0) :]


def _left_out(query: Query, scope: Scope) -> Array:
    """The items that are in no pattern: those excluded, and those that `target_where` names."""
    fields, items = query.exclude_fields, query.exclude
    if query.target_where:
        condition = Condition(query.target_where)
        fields, items = fields + condition.fields, items + condition.items
    if not fields:
        return scope.numbers(items)
    matcher = Matcher(scope.vocabulary, len(scope.counts))
    return np.concatenate([scope.numbers(items), *map(matcher.of_field, fields)])


def _column(catalog: CatalogColumns | None, name: str) -> Mapping[str, str]:
    if catalog is None:
        raise BadQuery("by needs a catalog")
    if name not in catalog:
        raise BadQuery(
            f"by: the catalog has no column {name!r}, only {', '.join(map(repr, catalog))}"
        )
    return catalog[name]


def _in_target(query: Query, scope: Scope, original: Scope) -> Array | None:
    if query.target_where:
        return meeting(original, Condition(query.target_where))
    if query.target:
        numbers = scope.vocabulary.numbers(target := set(query.target))
        if np.count_nonzero(numbers < len(scope.counts)) == len(target):
            return holding(scope, numbers)
        return ~holding(scope, NO_ITEMS)
    if query.recent_panes:
        firsts = scope.forest.first_paths()
        is_recent: Array = np.arange(firsts[-1]) >= firsts[-query.recent_panes - 1 :][0]
        return is_recent
    return None
