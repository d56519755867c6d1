"""Frequent, closed and maximal patterns: the kinds that rank by count."""

from miner.kinds.common import least_count, ranked, task_for, wanted
from miner.query import Query
from miner.results.table import Table
from miner.search.collecting import Answer
from miner.search.plan import find_all, find_best
from miner.search.scope import Scope
from miner.search.task import Shape


def mine_counted(query: Query, scope: Scope, shape: Shape, least: int | None = None) -> Table:
    task = task_for(query, scope, shape, least or least_count(query, scope.baskets))
    if k := wanted(query):
        found = find_best(task, k, are_ties_exact=lambda found, score: True)
    else:
        found = find_all(task, Answer(task.floor, task.floor, scope.budget))
    order = ranked(found.patterns, len(found.names), [found.counts], scope.budget)
    columns = {"count": found.counts, "support": found.counts / max(1, scope.baskets)}
    return Table(found.names, found.patterns, columns, order)
