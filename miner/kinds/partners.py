"""Each item's best partners: "frequently bought together".

A pair's score is its cosine: the weight of the baskets with both items, over the geometric mean
of the weights of those with each. That discounts bestsellers. A large basket weighs little, and
each item is credited with some baskets more, so that a rare pair doesn't win by luck.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.jit.threads import side_by_side
from miner.kinds.common import least_count
from miner.query import Query
from miner.results.columns import Column, Columns, Items
from miner.search.inverted import BASKET_WEIGHTS, inverted, places_of
from miner.search.scope import Scope

_DEFAULT_PER_ITEM = 5
# About 50 ordinary baskets. It is fixed, so a score moves only when its own items are sold.
_CREDIT = 50 * BASKET_WEIGHTS[7]
_STEPS_A_BLOCK = 2_000_000
_BLOCKS_BETWEEN_COUNTS = 8

_SUM = np.dtype([("weight", "i8"), ("count", "i8")], align=True)
_PAIR = np.dtype([("item", "u4"), ("partner", "u4"), ("count", "i8"), ("score", "f8")], align=True)


class _Ranking(NamedTuple):
    scales: Array  # for each item, one over the root of its weight
    least: int  # count of a pair
    per_item: int


def mine_partners(query: Query, scope: Scope) -> Columns:
    """Items come by descending count and then by name, which also settles ties among partners."""
    numbers = scope.vocabulary.by_name(scope.counts > 0)
    numbers = numbers[np.argsort(-scope.counts[numbers], kind="stable")]
    pairs = _best_pairs(query, scope, numbers)
    counts, together = scope.counts[numbers], pairs["count"].copy()
    names = scope.vocabulary.packed(numbers)
    fields: dict[str, Column] = {
        "item": Items(names, pairs["item"].copy()),
        "partner": Items(names, pairs["partner"].copy()),
        "count": together,
        "confidence": together / counts[pairs["item"]],
        "lift": together * scope.baskets / (counts[pairs["item"]] * counts[pairs["partner"]]),
        "score": pairs["score"].copy(),
    }
    return Columns(fields, np.arange(len(pairs), dtype=np.uint32))


def _best_pairs(query: Query, scope: Scope, numbers: Array) -> Array:
    budget, found = scope.budget, [np.zeros(0, _PAIR)]
    index = inverted(scope.forest.stretches, places_of(numbers, len(scope.counts)), len(numbers))
    if not index.weight:
        return found[0]
    ranking = _Ranking(
        1 / np.sqrt(index.postings["weight"] + _CREDIT),
        least_count(query, scope.baskets),
        min(query.per_item or _DEFAULT_PER_ITEM, len(numbers)),
    )
    reach = index.postings["reach"]
    steps, room = reach.cumsum(), np.minimum(reach, ranking.per_item)
    cuts = steps.searchsorted(np.arange(_STEPS_A_BLOCK, steps[-1], _STEPS_A_BLOCK))
    blocks = list(pairwise([0, *np.unique(cuts).tolist(), len(numbers)]))

    def search(share: list[tuple[int, int]]) -> list[Array]:
        sums, parts = np.zeros(len(numbers), _SUM), []
        for first, end in share:
            budget.check_time()
            pairs = np.empty(room[first:end].sum(), _PAIR)
            size = _rank(*index[:4], BASKET_WEIGHTS, ranking, first, end, sums, pairs)
            parts.append(pairs[:size])
        return parts

    threads, total = budget.threads_for(int(steps[-1])), 0
    while blocks and (query.top_k is None or total < query.top_k):
        size = min(len(blocks), threads * _BLOCKS_BETWEEN_COUNTS)
        shares = [blocks[size * n // threads : size * (n + 1) // threads] for n in range(threads)]
        for parts in side_by_side(search, shares):
            found += parts
            total += sum(map(len, parts))
        budget.check_answer(min(total, query.top_k or total), 0)
        del blocks[:size]
    return np.concatenate(found)


@kernel
def _rank(
    rows: Array,
    items: Array,
    postings: Array,
    tids: Array,
    weights: Array,
    ranking: _Ranking,
    first: int,
    end: int,
    sums: Array,
    pairs: Array,
) -> int:
    """Write the best pairs of items `first` to `end`, and return how many. `sums` stay zeros."""
    written = 0
    for item in range(first, end):
        own = tids[postings[item].first : postings[item].end]
        for tid in own:
            row = rows[tid]
            weight, baskets = weights[row.length] * row.baskets, row.baskets
            for other in items[row.start : row.start + row.length]:
                sums[other].weight += weight
                sums[other].count += baskets
        sums[item].weight = sums[item].count = 0
        heap, size = pairs[written:], 0
        if 4 * postings[item].reach > len(sums):
            for other in range(len(sums)):
                size = _offer(heap, size, item, other, sums, ranking)
        else:
            for tid in own:
                for other in items[rows[tid].start : rows[tid].start + rows[tid].length]:
                    size = _offer(heap, size, item, other + 0, sums, ranking)
        for last in range(size - 1, 0, -1):
            _swap(heap, 0, last)
            _sift_down(heap, 0, last)
        written += size
    return written


@inlined
def _offer(heap: Array, size: int, item: int, other: int, sums: Array, ranking: _Ranking) -> int:
    """Take a partner out of `sums`, into a heap with the worst on top. Returns the heap's size."""
    count = sums[other].count
    score = sums[other].weight * (ranking.scales[item] * ranking.scales[other])
    sums[other].weight = sums[other].count = 0
    is_full = size == ranking.per_item
    if (is_full and not _beats(score, other, heap, 0)) or count < ranking.least:
        return size
    at = 0 if is_full else size
    heap[at].item, heap[at].partner, heap[at].count, heap[at].score = item, other, count, score
    if is_full:
        _sift_down(heap, 0, size)
    while at and not _beats(score, other, heap, (at - 1) // 2):
        _swap(heap, at, (at - 1) // 2)
        at = (at - 1) // 2
    return size + (not is_full)


@inlined
def _sift_down(heap: Array, at: int, size: int) -> None:
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and _beats(
            heap[child].score, heap[child].partner, heap, child + 1
        )
        if _beats(heap[child].score, heap[child].partner, heap, at):
            break
        _swap(heap, at, child)
        at = child


@inlined
def _beats(score: float, partner: int, heap: Array, at: int) -> bool:
    return bool(score > heap[at].score or (score == heap[at].score and partner < heap[at].partner))


@inlined
def _swap(heap: Array, first: int, second: int) -> None:
    a, b = heap[first], heap[second]
    a.partner, a.count, a.score, b.partner, b.count, b.score = (
        b.partner, b.count, b.score, a.partner, a.count, a.score,
    )  # fmt: skip
