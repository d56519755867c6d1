"""A window at one moment, and the queries on it."""

import traceback
from collections.abc import Mapping, Sequence

import numpy as np

from miner.budget import Budget, Signal
from miner.dispatch import answer
from miner.errors import Cancelled, LimitExceeded
from miner.jit.compiling import Array
from miner.notes import notes_on
from miner.panes.vocabulary import Vocabulary
from miner.query import Query
from miner.results.columns import Columns, with_names
from miner.results.encoding import most_bytes, rows_as_json
from miner.results.result import Result
from miner.search.scope import Forest, Scope
from miner.selection import CatalogColumns, select
from miner.standing.memory import Memory
from miner.times import Span
from miner.weights import Weights, as_weights


class Snapshot:
    """Immutable: any number of threads may mine it while its window slides on."""

    __slots__ = ("baskets", "counts", "forest", "items", "memory", "nbytes", "times", "vocabulary")

    def __init__(
        self,
        forest: Forest,
        times: Sequence[Span | None],
        vocabulary: Vocabulary,
        counts: Array,
        memory: Memory,
    ) -> None:
        self.forest, self.vocabulary, self.counts, self.memory = forest, vocabulary, counts, memory
        self.times = times
        self.baskets = forest.baskets
        self.items = int(np.count_nonzero(counts))
        self.nbytes = forest.nbytes + vocabulary.nbytes + counts.nbytes

    def mine(
        self,
        query: Query,
        weights: Weights | Mapping[str, float] | None = None,
        *,
        default_weight: float | None = None,
        catalog: CatalogColumns | None = None,
        cancel: Signal | None = None,
        max_bytes: int | None = None,
        threads: int | None = None,
    ) -> Result:
        """The complete answer, in order, on `threads` threads (default: every usable core).

        Raises BadQuery if it needs weights, times or a catalog that it lacks; LimitExceeded past
        its limits, or if its JSON would be over `max_bytes`; and Cancelled once `cancel` is set.
        """
        budget = Budget(query, cancel, max_bytes, threads)
        table = as_weights(weights, default_weight) if query.kind == "weighted" else None
        try:
            return self._answer(query, table, catalog, budget)
        except (LimitExceeded, Cancelled) as error:
            traceback.clear_frames(error.__traceback__)  # or the error keeps the search's memory
            raise

    def _answer(
        self, query: Query, weights: Weights | None, catalog: CatalogColumns | None, budget: Budget
    ) -> Result:
        budget.check_time()
        window = Scope(self.forest, self.vocabulary, self.counts, self.baskets, budget)
        selection = select(query, window, self.times, catalog)
        columns = answer(query, selection, self.memory, weights)
        columns = columns._replace(notes=(*notes_on(query, window, selection), *columns.notes))
        if catalog is not None and "name" in catalog and not query.by:
            columns = with_names(columns, catalog["name"])
        _check_size(columns, budget)
        return Result(query.kind, columns, selection.mined, budget.seconds_spent)


def _check_size(columns: Columns, budget: Budget) -> None:
    if budget.max_bytes is not None and most_bytes(columns) > budget.max_bytes:
        size = 1
        for _, ends in rows_as_json(columns):
            size += int(ends[-1])
            budget.check_time()
            budget.check_answer(0, size)
