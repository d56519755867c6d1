"""Utility, partners and complete by their definitions, on baskets that map items to amounts."""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations, permutations
from math import log2, sqrt


def utility(
    baskets, min_count, min_utility=None, top_k=None, min_length=1, max_length=99, include=()
):
    """(items, count, utility) of each pattern, in order."""
    counts, sums = Counter(), defaultdict(Fraction)
    for basket in baskets:
        for length in range(min_length, min(max_length, len(basket)) + 1):
            for items in combinations(sorted(basket), length):
                counts[items] += 1
                sums[items] += sum(Fraction(basket[item] or 0) for item in items)
    kept = [
        items
        for items, count in counts.items()
        if count >= min_count and set(include) <= set(items)
        if min_utility is None or sums[items] >= Fraction(str(min_utility))
    ]
    kept.sort(key=lambda items: (-sums[items], -counts[items], items))
    return [(items, counts[items], float(sums[items])) for items in kept[:top_k]]


def weight(basket):
    return (len(basket) + 2) ** -1.5 if len(basket) > 1 else 0


def weight_with(baskets, *items):
    return sum(weight(basket) for basket in baskets if all(item in basket for item in items))


def partners(baskets, min_count=1):
    """(count, confidence, lift, score) of every pair that is in enough baskets."""
    counts = Counter(item for basket in baskets for item in basket)
    pairs = Counter(pair for basket in baskets for pair in permutations(basket, 2))
    credit = 50 * weight(range(7))
    own = {item: weight_with(baskets, item) + credit for item in counts}
    return {
        (item, other): (
            count,
            count / counts[item],
            count * len(baskets) / (counts[item] * counts[other]),
            weight_with(baskets, item, other) / sqrt(own[item] * own[other]),
        )
        for (item, other), count in pairs.items()
        if count >= min_count
    }


def complete(baskets, cart, min_count=1):
    """The score of every item that can be added."""
    counts = Counter(item for basket in baskets for item in basket)
    cart, prior = set(cart) & set(counts), 15 * weight_with(baskets) / max(1, len(baskets))

    def vote(voter, item):
        size = sum(weight(basket) * len(basket) for basket in baskets) / weight_with(baskets)
        votes = prior * size * counts[item] / counts.total()
        for basket in baskets:
            if voter in basket and item in basket:
                further = (len(cart & set(basket)) - 1) / (1 + len(basket) * len(cart) / 200)
                votes += weight(basket) * (1 + further) ** 1.5
        return votes / (weight_with(baskets, voter) + prior)

    def score(item):
        if not (cart and prior):
            return counts[item] / len(baskets)
        return (
            sum(vote(voter, item) for voter in cart)
            / len(cart)
            / (1 + counts[item] / 50) ** (0.2 + 0.06 * log2(len(cart)))
        )

    return {item: score(item) for item in counts.keys() - cart if counts[item] >= min_count}
