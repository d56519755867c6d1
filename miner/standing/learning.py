"""Mines the patterns that a standing query keeps: for every head, or again for a few."""

from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array
from miner.jit.vectors import BLOCK_BITS
from miner.search.collecting import EvidenceCollector
from miner.search.found import joined
from miner.search.narrowing import baskets_by_size
from miner.search.scope import NO_ITEMS, Scope
from miner.search.task import Task
from miner.sorting import Sequences, renumbered, sorted_order
from miner.standing.border import Border, border_of

# Patterns are kept from so far under the threshold, as a fraction of it.
LEAST_SLACK, MOST_SLACK = 0.2, 0.6
_DEVIATIONS = 7  # and at least this many times its square root, which is how far chance moves it
_JUST_UNDER_ONE = 1 - 1e-12
_PAIRS_A_BLOCK = 0.6  # a basket's pairs that are counted in the time that one block is intersected
_BYTES_AN_ENTRY = 12


class Room(NamedTuple):
    """The most that is worth keeping."""

    patterns: int
    nbytes: int


class Learnt(NamedTuple):
    patterns: Sequences  # of ranks, in the trie's order
    border: Border


def learn(task: Task, score: float, slack: float, room: Room) -> Learnt | None:
    """What is worth keeping for a threshold of about `score`. None if that is too much."""
    scope, least = task.scope, _least_counts(task.scope, task.weights, score, slack)
    if not (is_head := scope.counts >= least).any():
        return None
    items = np.flatnonzero(scope.counts >= least[is_head].min())
    ranked = items.take(np.lexsort((scope.counts.take(items), least.take(items))))
    if not (mined := _mined(task, ranked, least.take(ranked), room)):
        return None
    has_pairs = _longest(task) > 1 and _are_sparse(scope, ranked, _pairs(mined[0], len(ranked)))
    return _laid_out(task, *mined, ranked, least.take(ranked), has_pairs, room)


def relearn(
    task: Task, old: Learnt, stale: Array, weights: Array | None, score: float, room: Room
) -> Learnt | None:
    """Mine again only the patterns that these items head, with the most slack.

    Those that have no rank take the first ones, which changes nothing for the other heads.
    `weights` has, for each item, the most that a pattern which it heads can weigh.
    """
    scope, border = task.scope, old.border
    ranked = np.concatenate([np.setdiff1d(stale, border.numbers), border.numbers])
    is_stale, shift = np.isin(ranked, stale), len(ranked) - len(border.numbers)
    least = _least_counts(scope, weights, score, MOST_SLACK).take(ranked)
    if not (mined := _mined(task, ranked, np.where(is_stale, least, np.inf), room)):
        return None
    sound = old.patterns.take(np.flatnonzero(~is_stale[shift:].take(_heads(old.patterns))))
    patterns = Sequences.end_to_end(
        np.concatenate([mined[0].flat(), sound.flat() + shift]),
        np.concatenate([mined[0].lengths, sound.lengths]),
    )
    counts = np.concatenate([mined[1], np.zeros(len(sound.lengths), np.int64)])
    if new := _laid_out(task, patterns, counts, ranked, least, bool(border.pairs), room):
        new.border.copy_counters(border, ranked[~is_stale])
    return new


def _least_counts(scope: Scope, weights: Array | None, score: float, slack: float) -> Array:
    """For each item, the count from which the patterns that it heads are kept."""
    needed: Array | float = score
    if weights is not None:
        needed = score / np.fmax(weights, score / (4 * scope.baskets))
    least = np.ceil(needed * (1 - np.clip(_DEVIATIONS / np.sqrt(needed), slack, MOST_SLACK)))
    return np.broadcast_to(least, len(scope.counts))


def _mined(task: Task, ranked: Array, least: Array, room: Room) -> tuple[Sequences, Array] | None:
    """The patterns of these items, as ranks, whose counts reach their heads' `least`."""
    ranks = np.zeros(len(task.scope.counts), np.uint32)
    counts, weights = np.zeros_like(task.scope.counts), np.zeros(len(ranks))
    ranks[ranked], weights[ranked] = np.arange(len(ranked)), 1 / least
    counts[ranked] = task.scope.counts.take(ranked)
    scope = task.scope._replace(counts=counts)
    search = Task(scope, "frequent", least[0], 1, _longest(task), NO_ITEMS)
    if least.min() < least.max():
        search = search._replace(floor=_JUST_UNDER_ONE, weights=weights, is_by_heaviest=True)
    collector = EvidenceCollector(search.floor, scope.budget, room.patterns)
    numbers = search.walk(collector)
    if collector.has_enough():
        return None
    found, counts, _ = joined(collector.blocks, scope.budget)
    items, order = ranks.take(numbers).take(found.flat()), np.arange(len(ranked))
    patterns = in_order(Sequences.end_to_end(items, found.lengths), order)
    reaching = np.flatnonzero(counts >= least.take(_heads(patterns)))
    return patterns.take(reaching), counts.take(reaching)


def _laid_out(
    task: Task,
    patterns: Sequences,
    counts: Array,
    ranked: Array,
    least: Array,
    has_pairs: bool,
    room: Room,
) -> Learnt | None:
    nbytes = room.nbytes - 4 * _pairs(patterns, len(ranked)) * has_pairs
    if nbytes <= 0 or not len(counts):
        return None
    order = sorted_order(patterns, len(ranked))
    patterns, counts, least = patterns.take(order), counts.take(order), least.astype(np.int64)
    entries = nbytes // _BYTES_AN_ENTRY
    border = border_of(patterns, counts, ranked, least, _longest(task), has_pairs, entries)
    return border and Learnt(patterns, border)


def in_order(patterns: Sequences, order: Array) -> Sequences:
    """A copy in which item `order[n]` has the number n, and each pattern ascends."""
    items = patterns.flat()
    return renumbered(items, patterns.lengths, np.bincount(items, minlength=len(order)), order)[0]


def _longest(task: Task) -> int:
    """To tell whether a pattern is closed or maximal takes those with one more item."""
    return task.longest + (task.shape != "frequent")


def _heads(patterns: Sequences) -> Array:
    heads: Array = patterns.items.take(patterns.starts)
    return heads


def _pairs(patterns: Sequences, items: int) -> int:
    """How many counters a table of pairs would have."""
    return int((items - _heads(patterns)[patterns.lengths == 1].astype(np.int64)).sum())


def _are_sparse(scope: Scope, numbers: Array, pairs: int) -> bool:
    """Whether counting each basket's pairs beats intersecting vectors, on the newest baskets."""
    counts = np.zeros_like(scope.counts)
    counts[numbers] = scope.counts[numbers]
    sample = scope._replace(
        forest=scope.forest.rewritten(scope.forest.stretches[-2:].copy()), counts=counts
    )
    baskets = baskets_by_size(sample)
    sizes = np.arange(len(baskets))
    return bool(
        baskets @ (sizes * (sizes - 1) / 2) < _PAIRS_A_BLOCK * pairs * baskets.sum() / BLOCK_BITS
    )
