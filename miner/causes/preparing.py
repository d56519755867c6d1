"""Turns a query's baskets into rows and terms, and learns from the earlier panes what is normal."""

from itertools import pairwise

import numpy as np

from miner.causes.baseline import calm_panes, dispersion
from miner.causes.counting import TermCounter
from miner.causes.evidence import RISE, TARGET_ONLY, TRAFFIC, Question
from miner.causes.fields import Counts
from miner.causes.rows import EARLIER_TARGET, OTHER, TARGET, Rows, read_rows, repeated_runs
from miner.causes.search import Trial
from miner.causes.terms import Terms, list_terms
from miner.jit.compiling import Array
from miner.kinds.common import least_count
from miner.query import Query
from miner.selection import Selection

STEP_SHARE = 0.25

_LEAST_SHARE = 0.005  # of the target's baskets, that a cause must account for
_LEAST_EXCESS = 2.0
_MOST_GROUPS = 8


def prepare(query: Query, selection: Selection) -> Trial:
    scope, has_target = selection.scope, bool(query.target or query.target_where)
    mode = (RISE if query.recent_panes else TARGET_ONLY) if has_target else TRAFFIC
    terms, least_excess = _terms(query, selection, mode)

    panes = len(scope.forest.panes)
    earlier_panes = max(panes - (query.recent_panes or panes), 0)
    earlier = scope.forest.first_paths()[: earlier_panes + 1]
    assert selection.in_target is not None
    sides = np.where(selection.in_target, np.uint8(TARGET), np.uint8(OTHER))
    if mode == RISE:
        sides[: earlier[-1]] += EARLIER_TARGET
    rows = read_rows(scope, terms, sides)
    _bar_ranges_of_lists(rows, terms)

    groups = _earlier_groups(rows, earlier, mode)
    parts = [*groups, np.arange(earlier[-1], len(sides), dtype=np.uint32)]
    counts = rows.count_each(parts, scope.budget)
    among = np.sort(np.concatenate(parts), kind="stable")
    counter = TermCounter(rows, terms, among, counts.sum(axis=0), scope.budget)
    noise = _dispersion(counts[:-1], terms, mode)
    recent_panes = query.recent_panes or 1
    recent_share = recent_panes / (recent_panes + max(int(np.count_nonzero(np.diff(earlier))), 1))
    assert query.longest is not None
    question = Question(mode, least_excess, recent_share, STEP_SHARE)
    return Trial(counter, question, noise, query.longest)


def _terms(query: Query, selection: Selection, mode: int) -> tuple[Terms, float]:
    """The terms, and the least excess of a cause."""
    scope, target = selection.scope, selection.target
    # Without `recent_panes`, the newer half serves to tell ids and clocks from other fields.
    recent_panes = query.recent_panes or (len(scope.forest.panes) + 1) // 2
    recent = target if mode == TRAFFIC else scope.newest(recent_panes)
    recent_target = target if mode == TRAFFIC else target.newest(recent_panes)
    examined = recent_target if mode == RISE else target
    least = max(_LEAST_SHARE * examined.baskets, _LEAST_EXCESS)
    if query.min_count or query.min_support:
        least = float(least_count(query, examined.baskets))
    if mode == TRAFFIC:
        expected = scope.counts * (target.baskets / max(scope.baskets, 1))
        may_matter, none = np.maximum(target.counts, expected) >= least, np.zeros_like(expected)
        counts = Counts(scope.counts, none, recent.counts, none)
    else:
        may_matter = examined.counts >= least
        counts = Counts(scope.counts, target.counts, recent.counts, recent_target.counts)
    return list_terms(scope, counts, may_matter, target.baskets), least


def _earlier_groups(rows: Rows, bounds: Array, mode: int) -> list[Array]:
    """The rows of the earlier panes that count as normal. Panes are dealt to the groups in turn."""
    heads = rows.heads[: bounds[-1]]

    def by_pane(baskets: Array) -> Array:
        return np.diff(np.append(0, baskets.cumsum(dtype=np.int64))[bounds])

    sizes = by_pane(heads["baskets"])
    hits = by_pane(heads["baskets"] * (heads["side"] == EARLIER_TARGET))
    is_kept = calm_panes(hits, sizes) if mode == RISE else sizes > 0
    spans = [span for span, keeps in zip(pairwise(bounds), is_kept, strict=True) if keeps]
    return [
        np.concatenate([np.arange(*span, dtype=np.uint32) for span in spans[first::_MOST_GROUPS]])
        for first in range(min(len(spans), _MOST_GROUPS))
    ]


def _dispersion(groups: Array, terms: Terms, mode: int) -> float:
    """`groups` has the `Rows.count` of each group of earlier panes."""
    items, ranges = terms.table[: terms.items], terms.table[terms.items :]
    slots = items["low"][~np.isin(items["field"], ranges["field"])]
    baskets = groups.sum(axis=1)
    if mode == TRAFFIC:
        return dispersion(baskets[:, slots], baskets[:, -1:] * (baskets[:, slots] > 0))
    hits = groups[:, EARLIER_TARGET]
    return dispersion(hits[:, slots], baskets[:, slots] * (hits[:, -1:] + 0.5) / baskets[:, -1:])


def _bar_ranges_of_lists(rows: Rows, terms: Terms) -> None:
    """A range's count is the sum of its slots', which is wrong if a basket has two of them."""
    fields = list(zip(terms.ranges[::2], terms.ranges[1::2], strict=True))
    low, high = terms.table["low"], terms.table["high"]
    runs = [(low[below.start], high[above.start]) for above, below in fields]
    for field in np.flatnonzero(repeated_runs(rows, runs)) if runs else ():
        above, below = fields[field]
        terms.table["cost"][above.start : below.stop] = np.inf
