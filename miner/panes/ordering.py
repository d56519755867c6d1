"""Puts a pane in a tree's order: items by descending count, and baskets by their items."""

from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.sorting import Sequences, deal_in_order, sorted_order

_FEW_BASKETS = 400  # up to here, the rounds of a vector sort cost more than they save
_NOTHING = np.zeros(0, np.uint32)


class Ordered(NamedTuple):
    """Basket n is `items[starts[n] : starts[n] + lengths[n]]`, as ascending ranks. All uint32."""

    items: Array
    starts: Array
    lengths: Array
    order: Array  # the baskets' numbers, sorted
    commonest: Array  # the item of each rank
    ranks: Array  # the rank of each item


def ordered(items: Array, lengths: Array, counts: Array, repeats: Array = _NOTHING) -> Ordered:
    """Sort baskets that lie end to end, in place. `counts`, of each item, are used up.

    With `repeats`, each basket stands for so many, and `counts` are zeros.
    """
    baskets, distinct = len(lengths), len(counts)
    keys = np.empty(distinct, np.int64)
    _count_keys(items, lengths, repeats, counts, keys)
    keys.sort()
    starts, tids = np.empty(baskets, np.uint32), np.empty(len(items), np.uint32)
    commonest, ranks = np.empty(distinct, np.uint32), np.empty(distinct, np.uint32)
    _rank(items, starts, lengths, counts, keys, commonest, ranks, tids)
    if baskets > _FEW_BASKETS:
        order = sorted_order(Sequences(items, starts, lengths), distinct)
    else:
        order = np.empty(baskets, np.uint32)
        merge_sort(items, starts, lengths, order, tids)
    return Ordered(items, starts, lengths, order, commonest, ranks)


@kernel
def _count_keys(items: Array, lengths: Array, repeats: Array, counts: Array, keys: Array) -> None:
    """Write keys that sort as the items rank. With `repeats`, fill in `counts` too."""
    for item in range(len(keys)):
        keys[item] = item - (counts[item] << 32)
    at = 0
    for basket in range(len(repeats)):
        for item in items[at : at + lengths[basket]]:
            counts[item] += 1
            keys[item] -= np.int64(repeats[basket]) << 32
        at += lengths[basket]


@kernel
def _rank(
    items: Array,
    starts: Array,
    lengths: Array,
    ends: Array,
    keys: Array,
    commonest: Array,
    ranks: Array,
    tids: Array,
) -> None:
    """Rank the items by the sorted keys, and sort each basket. `ends` comes as their counts."""
    at = 0
    for rank in range(len(keys)):
        item = keys[rank] & 0xFFFFFFFF
        commonest[rank], ranks[item] = item, rank
        at, ends[item] = at + ends[item], at
    deal_in_order(items, starts, lengths, ends, commonest, tids)


@kernel
def merge_sort(items: Array, starts: Array, lengths: Array, order: Array, spare: Array) -> None:
    size, run = len(order), 1
    for at in range(size):
        order[at] = at
    while run < size:
        for at in range(size):
            spare[at] = order[at]
        for first in range(0, size - run, 2 * run):
            left, right, end = first, first + run, min(first + 2 * run, size)
            for at in range(first, end):
                takes_right = left == first + run or (
                    right < end and _precedes(items, starts, lengths, spare[right], spare[left])
                )
                order[at] = spare[right if takes_right else left]
                left, right = left + (not takes_right), right + takes_right
        run *= 2


@inlined
def _precedes(items: Array, starts: Array, lengths: Array, first: int, second: int) -> bool:
    for place in range(min(lengths[first], lengths[second])):
        mine, theirs = items[starts[first] + place], items[starts[second] + place]
        if mine != theirs:
            return bool(mine < theirs)
    return bool(lengths[first] < lengths[second])
