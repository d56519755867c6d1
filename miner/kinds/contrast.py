"""What sets the target baskets apart from the baseline."""

import numpy as np

from miner.jit.compiling import Array
from miner.kinds.common import float_score, least_count, ranked, task_for
from miner.kinds.significance import are_significant, g_statistic, log_levels
from miner.query import Query
from miner.results.columns import Column, Columns, ItemLists
from miner.search.collecting import EvidenceCollector
from miner.search.found import Found
from miner.search.narrowing import baskets_by_size
from miner.search.plan import find_all
from miner.search.scope import Scope
from miner.search.subsets import Splits, Splitter
from miner.search.tally import tally
from miner.selection import Selection


def mine_contrast(query: Query, selection: Selection) -> Columns:
    scope, target, baseline = selection.scope, selection.target, selection.baseline
    assert selection.in_target is not None
    marks = len(set(query.target))  # the target's own items are in no pattern
    sizes = baskets_by_size(scope, marks and selection.in_target * marks)
    if query.direction == "falling":
        found, count = _more_common(query, baseline, target, sizes)
        baseline_count = found.counts
    else:
        found, baseline_count = _more_common(query, target, baseline, sizes)
        count = found.counts
    g = g_statistic(count, target.baskets, baseline_count, baseline.baskets)
    ratio = np.full(len(count), np.nan)
    expected = baseline_count * target.baskets
    np.divide(count * baseline.baskets, expected, ratio, where=baseline_count > 0)
    fields: dict[str, Column] = {
        "items": ItemLists(scope.vocabulary.packed(found.numbers), found.patterns),
        "count": count,
        "support": count / max(1, target.baskets),
        "baseline_count": baseline_count,
        "baseline_support": baseline_count / max(1, baseline.baskets),
        "ratio": ratio,
        "g": g,
    }
    return Columns(
        fields, ranked(found.patterns, len(found.numbers), [float_score(g)], scope.budget)
    )


def _more_common(query: Query, side: Scope, other: Scope, sizes: Array) -> tuple[Found, Array]:
    """The patterns frequent on `side` in which every item adds to the difference from `other`.

    Also returns their counts in `other`. `sizes` has the baskets of each size, on both sides.
    """
    least = least_count(query, side.baskets) if other.baskets else side.baskets + 1
    task = task_for(query, side, "frequent", least)
    # Each pattern is tested against those that are one item shorter.
    shorter = task._replace(shortest=max(1, task.shortest - 1))
    found = find_all(shorter, EvidenceCollector(task.floor, side.budget))
    splitter = Splitter(found, task.shortest, task.include, side.budget)
    counts = np.concatenate((found.counts, tally(side, found.numbers, splitter.unmet)))
    others = tally(other, found.numbers, splitter.patterns)
    totals = found.counts + others[: len(found.counts)]
    levels = log_levels(totals, found.patterns.lengths, sizes)

    def significant(splits: Splits) -> Array:
        whole, _, rest = splits
        rises = counts[whole] * others[rest] > others[whole] * counts[rest]
        whole, _, rest = splits.take(_where_all(rises, whole))
        passes = are_significant(
            counts[whole], counts[rest], others[whole], others[rest], levels[whole]
        )
        return np.unique(whole[_where_all(passes, whole)])

    reported = np.concatenate(splitter.each(significant, counts, 0.0))
    return found.take(reported), others[reported]


def _where_all(passes: Array, whole: Array) -> Array:
    """The places of the splits whose pattern has no split that fails."""
    is_sound = np.ones(whole.max(initial=0) + 1, bool)
    is_sound[whole[~passes]] = False
    return is_sound.take(whole).nonzero()[0]
