"""What sets the target baskets apart from the baseline."""

from statistics import NormalDist

import numpy as np

from miner.jit.compiling import Array
from miner.kinds.common import float_score, least_count, ranked, task_for
from miner.kinds.subsets import Splits, Splitter
from miner.kinds.tally import tally
from miner.query import Query
from miner.results.columns import Column, Columns, ItemLists
from miner.search.collecting import EvidenceCollector
from miner.search.plan import find_all
from miner.selection import Selection

SIGNIFICANCE = 0.05  # for the whole answer: each test gets an equal share


def mine_contrast(query: Query, selection: Selection) -> Columns:
    scope, target = selection.scope, selection.target
    task = task_for(query, target, "frequent", least_count(query, target.baskets))
    # Each pattern is tested against those that are one item shorter.
    shorter = task._replace(shortest=max(1, task.shortest - 1))
    found = find_all(shorter, EvidenceCollector(task.floor, scope.budget))
    splitter = Splitter(found, task.shortest, task.include, scope.budget)
    counts = np.concatenate((found.counts, tally(target, found.numbers, splitter.unmet)))
    baseline_counts = tally(scope, found.numbers, splitter.patterns) - counts
    critical = NormalDist().inv_cdf(SIGNIFICANCE / max(1, len(splitter.wholes)) / 2) ** 2

    def significant(splits: Splits) -> Array:
        """The patterns in which every item adds something."""
        whole, _, rest = splits
        rises = counts[whole] * baseline_counts[rest] > baseline_counts[whole] * counts[rest]
        whole, _, rest = splits.take(_where_all(rises, whole))
        g = _g(counts[whole], counts[rest], baseline_counts[whole], baseline_counts[rest])
        return np.unique(whole[_where_all(g >= critical, whole)])

    reported = np.concatenate(splitter.each(significant, counts, 0.0))
    count, baseline_count = counts[reported], baseline_counts[reported]
    baseline = scope.baskets - target.baskets
    g = _g(count, target.baskets, baseline_count, baseline)
    ratio = np.full(len(count), np.nan)
    np.divide(count * baseline, baseline_count * target.baskets, ratio, where=baseline_count > 0)
    patterns = splitter.patterns.take(reported)
    fields: dict[str, Column] = {
        "items": ItemLists(scope.vocabulary.packed(found.numbers), patterns),
        "count": count,
        "support": count / max(1, target.baskets),
        "baseline_count": baseline_count,
        "baseline_support": baseline_count / max(1, baseline),
        "ratio": ratio,
        "g": g,
    }
    order = ranked(patterns, len(found.numbers), [float_score(g)], scope.budget)
    return Columns(fields, order)


def _where_all(passes: Array, whole: Array) -> Array:
    """The places of the splits whose pattern has no split that fails."""
    return np.isin(whole, whole[~passes], invert=True).nonzero()[0]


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
