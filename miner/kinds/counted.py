"""Frequent, closed and maximal patterns: the kinds that rank by count."""

from miner.kinds.common import counted_fields, find, least_count, ranked, task_for
from miner.query import Query
from miner.results.columns import Columns
from miner.search.scope import Scope
from miner.search.task import Shape
from miner.standing.memory import Memory


def mine_counted(
    query: Query, scope: Scope, memory: Memory, shape: Shape, least: int | None = None
) -> Columns:
    task = task_for(query, scope, shape, least or least_count(query, scope.baskets))
    found = find(query, task, memory, are_ties_exact=lambda found, score: True)
    order = ranked(found.patterns, len(found.numbers), [found.counts], scope.budget)
    return Columns(counted_fields(scope, found), order)
