"""Remembers how high each top-k query's kth score was. Most of a window is as it was last time.

A hint is only where the search starts: a wrong one costs time, and changes no answer.
"""

from miner.query import Query

_MOST_QUERIES = 64
_MARGIN = 0.9


class Hints:
    __slots__ = ("_scores_a_basket",)

    def __init__(self) -> None:
        self._scores_a_basket: dict[int, float] = {}

    def guess(self, query: Query, baskets: int) -> float | None:
        last = self._scores_a_basket.get(hash(query))
        return None if last is None else last * baskets * _MARGIN

    def remember(self, query: Query, baskets: int, score: float) -> None:
        if len(self._scores_a_basket) >= _MOST_QUERIES:
            self._scores_a_basket.clear()
        if baskets:
            self._scores_a_basket[hash(query)] = score / baskets
