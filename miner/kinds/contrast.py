"""What sets the target baskets apart from the baseline."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from miner.kinds.common import float_score, least_count, ranked, task_for
from miner.kinds.subsets import splits
from miner.kinds.tally import tally
from miner.machine.compiling import Array
from miner.query import Query
from miner.results.table import Table
from miner.search.collecting import Collector
from miner.search.plan import find_all
from miner.search.projection import project
from miner.search.scope import Scope

SIGNIFICANCE = 0.05  # for the whole answer: each test gets an equal share


def mine_contrast(query: Query, scope: Scope) -> Table:
    target = _target_side(query, scope)
    task = task_for(query, target, "frequent", least_count(query, target.baskets))
    # Each pattern is tested against those that are one item shorter.
    shorter = replace(task, shortest=max(1, task.shortest - 1))
    found = find_all(shorter, Collector(task.floor, scope.budget))
    tested = (found.patterns.lengths >= task.shortest).nonzero()[0]
    patterns, whole, _, rest = splits(found, tested, task.include, scope.budget)
    unmet = patterns.take(np.arange(len(found.counts), len(patterns.starts)))
    counts = np.concatenate((found.counts, tally(target, found.numbers, unmet)))
    baseline_counts = tally(scope, found.numbers, patterns) - counts

    rises = counts[whole] * baseline_counts[rest] > baseline_counts[whole] * counts[rest]
    kept = _where_all(rises, whole, len(counts))
    whole, rest = whole[kept], rest[kept]
    scope.budget.check_time()
    g = _g(counts[whole], counts[rest], baseline_counts[whole], baseline_counts[rest])
    critical = NormalDist().inv_cdf(SIGNIFICANCE / max(1, len(tested)) / 2) ** 2
    reported = np.unique(whole[_where_all(g >= critical, whole, len(counts))])

    count, baseline_count = counts[reported], baseline_counts[reported]
    baseline = scope.baskets - target.baskets
    g = _g(count, target.baskets, baseline_count, baseline)
    ratio = np.full(len(count), np.nan)
    np.divide(count * baseline, baseline_count * target.baskets, ratio, where=baseline_count > 0)
    columns = {
        "count": count,
        "support": count / max(1, target.baskets),
        "baseline_count": baseline_count,
        "baseline_support": baseline_count / max(1, baseline),
        "ratio": ratio,
        "g": g,
    }
    patterns = patterns.take(reported)
    order = ranked(patterns, len(found.names), [float_score(g)], scope.budget)
    return Table(found.names, patterns, columns, order)


def _target_side(query: Query, scope: Scope) -> Scope:
    if not query.target:
        return scope.newest(query.recent_panes)
    marks = scope.numbers(query.target)
    if len(marks) < len(set(query.target)):
        return scope._replace(panes=(), counts=np.zeros_like(scope.counts), baskets=0)
    baskets = project(scope, marks, len(marks), 1).baskets
    return scope.without(marks)._replace(marks=marks, baskets=baskets)


def _where_all(passes: Array, whole: Array, patterns: int) -> Array:
    """Whether every split of each split's pattern passes."""
    is_sound = np.ones(patterns, bool)
    is_sound[whole[~passes]] = False
    return is_sound[whole]


def _g(hits: Array, size: Array | int, other_hits: Array, other_size: Array | int) -> Array:
    """The G statistic of 2x2 tables. Mirrored tables give the very same float."""
    total, all_hits = size + other_size, hits + other_hits

    def term(observed: Array, row: Array | int, column: Array) -> Array:
        expected = np.maximum(row * column, 1)
        excess = np.where(observed > 0, (observed * total - expected) / expected, 0)
        value: Array = observed * np.log1p(excess)
        return value

    misses = total - all_hits
    diagonal = term(hits, size, all_hits) + term(other_size - other_hits, other_size, misses)
    across = term(size - hits, size, misses) + term(other_hits, other_size, all_hits)
    g: Array = np.abs(2 * (diagonal + across))
    return g
