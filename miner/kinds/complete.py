"""The best items to add to a basket, by a vote of the window's baskets that resemble it.

Each item of the basket has one vote, shared among the baskets that hold it by their weights. A
basket that holds several of the items counts for more. Some of each vote goes to made-up average
baskets, so popular items fill in where evidence is thin. Every voter favours those, so they are
then discounted, the more so the more voters there are.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.jit.instructions import address_of, array_at
from miner.kinds.common import least_count
from miner.limits import MAX_SEARCH_BYTES
from miner.panes.mapped_tree import STRETCH
from miner.query import Query
from miner.results.columns import Columns, Items
from miner.search.inverted import BASKET_WEIGHTS, POSTING, ROW, inverted, places_of
from miner.search.scope import Scope

_PRIOR_BASKETS = 15  # the made-up baskets that hold each item
_POPULAR_COUNT = 50  # the discount sets in at about this count
_DISCOUNT, _DISCOUNT_FOR_DOUBLING = 0.2, 0.06  # its power, and what twice the voters add
_CHANCE_OVERLAP = 200  # when two baskets' sizes multiply to this, further shared items count half
_INDEX_BYTES_AN_ITEM = 16  # at most, with the rows
_OBJECT_BYTES = 800

_ARRAYS = ("numbers", "rows", "items", "postings", "tids")
_PART = np.dtype(
    [
        (field, "i8")
        for field in (*_ARRAYS, "distinct", "row_count", "size", "weight", "item_weight")
    ],
    align=True,
)
_OVERLAP = np.dtype([("share", "f8"), ("items", "i8")], align=True)


class _Part(NamedTuple):
    """The inverted index of some baskets. Its postings follow the ascending item `numbers`."""

    record: bytes  # a _PART
    arrays: tuple[Array, ...]  # that it points at
    nbytes: int


def mine_complete(query: Query, scope: Scope) -> Columns:
    """With no known item in the basket, the score is the support. Ties go by count, then name."""
    basket = scope.numbers(sorted(query.basket))
    scores = scope.counts / max(1, scope.baskets)
    if len(basket):
        _vote(scope, basket, scores)
    scores[basket] = 0
    if (least := least_count(query, scope.baskets)) > 1:
        scores[scope.counts < least] = 0
    numbers = _best(scope, scores, query.limit or len(scores))
    places = np.arange(len(numbers), dtype=np.uint32)
    names = Items(scope.vocabulary.packed(numbers), places)
    return Columns({"item": names, "score": scores[numbers]}, places)


def _best(scope: Scope, scores: Array, k: int) -> Array:
    kth = np.partition(scores, -k)[-k] if k < len(scores) else 0
    numbers = scope.vocabulary.by_name(scores >= kth if kth else scores > 0)
    best: Array = numbers[np.lexsort((-scope.counts[numbers], -scores[numbers]))[:k]]
    return best


def _vote(scope: Scope, basket: Array, scores: Array) -> None:
    """Write the result of the vote, if any basket has two items."""
    kept_alive = _parts(scope)
    parts = np.frombuffer(b"".join([part.record for part in kept_alive]), _PART)
    found, weights = np.empty((len(parts), len(basket)), np.int64), np.zeros(len(basket), np.int64)
    weight, most_rows = int(parts["weight"].sum()), parts["row_count"].max()
    if not weight:
        return
    _look_up(parts, basket, found, weights)
    prior = _PRIOR_BASKETS * weight / scope.baskets
    shares = 1 / (weights + prior)
    # Votes are added up as integers, with as many bits as are sure to fit.
    unit = 2.0 ** (int(len(basket) ** 2.5).bit_length() - 61)
    votes = np.zeros(len(scores), np.int64)
    overlaps, touched = np.zeros(most_rows, _OVERLAP), np.empty(most_rows + 1, np.uint32)
    _add_votes(parts, found, shares / unit, BASKET_WEIGHTS, overlaps, touched, votes)
    # A made-up basket has the weighted mean size, and draws its items by their counts.
    draws = int(parts["item_weight"].sum()) / weight / int(scope.counts.sum())
    scores[:] = votes * (unit / len(basket)) + scope.counts * (prior * shares.mean() * draws)
    power = _DISCOUNT + _DISCOUNT_FOR_DOUBLING * np.log2(len(basket))
    scores *= (1 + scope.counts / _POPULAR_COUNT) ** -power


def _parts(scope: Scope) -> list[_Part]:
    """Whole trees keep their parts, so after a slide only the new pane is indexed."""
    forest = scope.forest
    size = int(forest.stretches["size"].sum())
    is_whole = not forest.copies and size == scope.baskets + scope.counts.sum()
    if not is_whole or size * _INDEX_BYTES_AN_ITEM > MAX_SEARCH_BYTES:
        numbers = np.flatnonzero(scope.counts).astype(np.uint32)
        return [_part(forest.stretches, numbers, places_of(numbers, len(scope.counts)))]
    parts, places = [], np.empty(len(scope.counts), np.uint32)
    for tree in chain.from_iterable(forest.panes):
        if (part := tree.index) is None:  # read once, as another thread may clear it
            scope.budget.check_time()
            numbers = np.sort(tree.numbers)
            places[numbers] = np.arange(len(numbers))
            part = tree.index = _part(np.frombuffer(tree.stretches, STRETCH), numbers, places)
        parts.append(part)
    return parts


def _part(stretches: Array, numbers: Array, places: Array) -> _Part:
    rows, items, postings, tids, weight = inverted(stretches, places, len(numbers))
    arrays = (numbers, rows.copy(), numbers.take(items), postings, tids)
    fields = [*map(address_of, arrays), len(numbers), len(rows), len(items), weight]
    fields.append(postings["weight"].sum())
    nbytes = sum(array.nbytes for array in arrays) + _OBJECT_BYTES
    return _Part(np.array(fields, np.int64).tobytes(), arrays, nbytes)


@kernel
def _look_up(parts: Array, basket: Array, found: Array, weights: Array) -> None:
    """Find each item's posting in each part, or -1, and add up its weight."""
    for number in range(len(parts)):
        part = parts[number]
        numbers = array_at(part.numbers, part.distinct, np.uint32)
        for place in range(len(basket)):
            at = found[number, place] = _place_in(numbers, basket[place])
            if at >= 0:
                weights[place] += array_at(part.postings, part.distinct, POSTING)[at].weight


@inlined
def _place_in(numbers: Array, number: int) -> int:
    low, size = 0, len(numbers)
    while size > 1:
        half = size // 2
        low, size = low + half * (numbers[low + half] <= number), size - half
    return low if size and numbers[low] == number else -1


@kernel
def _add_votes(
    parts: Array,
    found: Array,
    shares: Array,
    weights: Array,
    overlaps: Array,
    touched: Array,
    votes: Array,
) -> None:
    for number in range(len(parts)):
        part, size = parts[number], 0
        postings = array_at(part.postings, part.distinct, POSTING)
        tids = array_at(part.tids, part.size, np.uint32)
        for place in range(len(shares)):
            at = found[number, place]
            if at >= 0:
                for tid in tids[postings[at].first : postings[at].end]:
                    touched[size] = tid
                    size += overlaps[tid].items == 0
                    overlaps[tid].share += shares[place]
                    overlaps[tid].items += 1
        rows = array_at(part.rows, part.row_count, ROW)
        items = array_at(part.items, part.size, np.uint32)
        for tid in touched[:size]:
            row, overlap = rows[tid], overlaps[tid]
            shared = 1 + (overlap.items - 1) / (1 + row.length * len(shares) / _CHANCE_OVERLAP)
            likeness = overlap.share * shared * np.sqrt(shared)
            vote = np.int64(likeness * weights[row.length]) * row.baskets
            overlap.share, overlap.items = 0, 0
            for item in items[row.start : row.start + row.length]:
                votes[item] += vote
