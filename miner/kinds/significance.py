"""Tests on 2x2 tables, and the share of a contrast's false alarms that each pattern may have."""

import math

import numpy as np

from miner.jit.compiling import Array, inlined, kernel

SIGNIFICANCE = 0.05  # for the whole answer
_ROUNDING = 1e-9


def log_levels(counts: Array, lengths: Array, baskets_of_size: Array) -> Array:
    """The logarithm of the p-value that each pattern must reach.

    Patterns of length n share SIGNIFICANCE / 2**n, in proportion to their `counts` on both sides
    together. The counts of all such patterns add up to the ways of choosing n items from a basket.
    Nothing here depends on which side a basket is, so luck cannot choose the patterns to test.
    """
    sizes = {size: n for size, n in enumerate(baskets_of_size.tolist()) if n}
    log_shares = np.zeros(lengths.max(initial=0) + 1)
    for length in np.bincount(lengths).nonzero()[0].tolist():
        ways = sum(n * math.comb(size, length) for size, n in sizes.items())
        log_shares[length] = math.log(SIGNIFICANCE) - math.log(ways << length)
    levels: Array = np.log(counts) + log_shares.take(lengths)
    return levels


def are_significant(
    hits: Array, sizes: Array, other_hits: Array, other_sizes: Array, levels: Array
) -> Array:
    """Whether each first sample has the higher rate, by Fisher's one-sided exact test.

    `levels` are logarithms, each below that of a half. The rates must differ in that direction.
    """
    passes = np.empty(len(hits), bool)
    _test(hits, sizes, other_hits, other_sizes, levels, passes)
    return passes


def g_statistic(hits: Array, size: int, other_hits: Array, other_size: int) -> Array:
    """Mirrored tables give the very same float."""
    total, all_hits = size + other_size, hits + other_hits

    def term(observed: Array, row: int, column: Array) -> Array:
        expected = np.maximum(row * column, 1)
        excess = np.where(observed > 0, (observed * total - expected) / expected, 0)
        value: Array = observed * np.log1p(excess)
        return value

    misses = total - all_hits
    diagonal = term(hits, size, all_hits) + term(other_size - other_hits, other_size, misses)
    across = term(size - hits, size, misses) + term(other_hits, other_size, all_hits)
    g: Array = np.abs(2 * (diagonal + across))
    return g


@kernel
def _test(
    hits: Array, sizes: Array, other_hits: Array, other_sizes: Array, levels: Array, passes: Array
) -> None:
    for at in range(len(hits)):
        size, other_size, both = sizes[at], other_sizes[at], hits[at] + other_hits[at]
        observed = _log_ways(size, hits[at]) + _log_ways(other_size, other_hits[at])
        observed -= _log_ways(size + other_size, both)
        room = math.exp(min(levels[at] + _ROUNDING - observed, 100.0))
        passes[at] = _is_tail_within(
            hits[at], size - hits[at], other_hits[at], other_size - other_hits[at], room
        )


@inlined
def _is_tail_within(
    hits: int, misses: int, other_hits: int, other_misses: int, room: float
) -> bool:
    """Whether this table and all more lopsided ones are at most `room` times as likely as it."""
    total, term = 1.0, 1.0
    for step in range(min(misses, other_hits)):
        ratio = (
            (misses - step) * (other_hits - step) / (hits + step + 1) / (other_misses + step + 1)
        )
        term *= ratio
        # The ratios fall, so a geometric series bounds the rest.
        if total > room or (ratio < 1 and total + term / (1 - ratio) <= room):
            break
        total += term
    return total <= room


@inlined
def _log_ways(size: int, chosen: int) -> float:
    return math.lgamma(size + 1.0) - math.lgamma(chosen + 1.0) - math.lgamma(size - chosen + 1.0)
