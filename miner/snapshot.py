"""A window at one moment, and the queries on it."""

import threading
import traceback
from collections.abc import Mapping

import numpy as np

from miner.budget import Budget
from miner.errors import Cancelled, LimitExceeded
from miner.jit.compiling import Array
from miner.kinds.contrast import mine_contrast
from miner.kinds.counted import mine_counted
from miner.kinds.rules import mine_rules
from miner.kinds.weighted import mine_weighted
from miner.panes.vocabulary import Vocabulary
from miner.query import Query
from miner.results.encoding import most_bytes, rows_as_json
from miner.results.result import Result
from miner.results.table import Table
from miner.search.hints import Hints
from miner.search.scope import Forest, Scope
from miner.weights import Weights, as_weights


class Snapshot:
    """Immutable: any number of threads may mine it while its window slides on."""

    __slots__ = ("baskets", "counts", "forest", "hints", "items", "nbytes", "vocabulary")

    def __init__(self, forest: Forest, vocabulary: Vocabulary, counts: Array, hints: Hints) -> None:
        self.forest, self.vocabulary, self.counts, self.hints = forest, vocabulary, counts, hints
        self.baskets = forest.baskets
        self.items = int(np.count_nonzero(counts))
        self.nbytes = forest.nbytes + vocabulary.nbytes + counts.nbytes

    def mine(
        self,
        query: Query,
        weights: Weights | Mapping[str, float] | None = None,
        *,
        default_weight: float | None = None,
        cancel: threading.Event | None = None,
        max_bytes: int | None = None,
        threads: int | None = None,
    ) -> Result:
        """The complete answer, in order, on `threads` threads (default: every usable core).

        Raises BadQuery for a weighted query without weights; LimitExceeded past the query's
        limits, or if its JSON would be over `max_bytes`; and Cancelled once `cancel` is set.
        """
        budget = Budget(query, cancel, max_bytes, threads)
        try:
            return self._answer(query, weights, default_weight, budget)
        except (LimitExceeded, Cancelled) as error:
            traceback.clear_frames(error.__traceback__)  # or the error keeps the search's memory
            raise

    def _answer(
        self,
        query: Query,
        weights: Weights | Mapping[str, float] | None,
        default_weight: float | None,
        budget: Budget,
    ) -> Result:
        budget.check_time()
        scope = Scope(self.forest, self.vocabulary, self.counts, self.baskets, budget)
        scope = scope.newest(query.last_panes)
        scope = scope.without(scope.numbers(query.exclude))
        match query.kind:
            case "weighted":
                table = mine_weighted(query, scope, self.hints, as_weights(weights, default_weight))
            case "rules":
                table = mine_rules(query, scope)
            case "contrast":
                table = mine_contrast(query, scope)
            case shape:
                table = mine_counted(query, scope, self.hints, shape)
        if query.top_k is not None and len(table.order) > query.top_k:
            table = table._replace(order=table.order[: query.top_k])
        _check_size(table, budget)
        return Result(table, scope.baskets, budget.seconds_spent)


def _check_size(table: Table, budget: Budget) -> None:
    budget.check_answer(len(table.order), 0)
    if budget.max_bytes is not None and most_bytes(table) > budget.max_bytes:
        size = 1
        for _, ends in rows_as_json(table, table.columns):
            size += int(ends[-1])
            budget.check_time()
            budget.check_answer(0, size)
