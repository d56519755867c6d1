"""What the earlier panes say is normal."""

import numpy as np

from miner.causes.evidence import difference
from miner.jit.compiling import Array

RAISED = 1.2  # times the median pane's rate

_RAISED_EVIDENCE = 5
_ENOUGH_BASKETS = 10
_MEDIAN_ERROR = 2.33  # bounds the relative standard error of a median of chi-squares


def calm_panes(hits: Array, sizes: Array) -> Array:
    """Which panes' target rates are not clearly above the median pane's.

    An incident would otherwise enter its own baseline as the window slides, and seem to fade.
    """
    filled = np.flatnonzero(sizes)
    if not len(filled):
        return np.zeros(len(sizes), bool)
    rates = hits / np.maximum(sizes, 1)
    median = np.quantile(rates[filled], 0.5, method="lower")
    lower = filled[rates[filled] <= median]
    pooled = float(hits[lower].sum()), float(sizes[lower].sum())
    is_calm: Array = sizes > 0
    for pane in np.flatnonzero(rates > RAISED * median):
        is_calm[pane] = (
            difference(float(hits[pane]), float(sizes[pane]), *pooled) < _RAISED_EVIDENCE
        )
    return is_calm


def dispersion(counts: Array, exposures: Array) -> float:
    """How many times more the items' counts vary between groups of panes than chance would have.

    Baskets that come in bursts, such as a trace's spans, are less evidence than their number
    suggests. Both arrays have a row for each group and a column for each item, whose counts should
    be in proportion to its exposures. The estimate is 1 unless it is clearly more.
    """
    sums, freedom = counts.sum(axis=0), len(counts) - 1
    usable = (sums >= _ENOUGH_BASKETS) & exposures.all(axis=0)
    if freedom < 1 or not usable.any():
        return 1.0
    counts, sums, exposures = counts[:, usable], sums[usable], exposures[:, usable]
    expected = sums * exposures / exposures.sum(axis=0)
    squares = ((counts - expected) ** 2 / expected).sum(axis=0)
    weights = np.sqrt(sums)  # so that a field with many values does not decide alone
    median = np.quantile(squares, 0.5, weights=weights, method="inverted_cdf")
    estimate = median / (freedom * (1 - 2 / (9 * freedom)) ** 3)  # chi-square's own median
    error = _MEDIAN_ERROR * np.sqrt(sums.sum() / freedom) / weights.sum()
    return float(estimate * (1 + error)) if estimate > 1 + 3 * error else 1.0
