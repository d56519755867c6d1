"""Counts patterns, and remembers what it counted."""

from collections.abc import Sequence

import numpy as np

from miner.budget import Budget
from miner.causes.rows import Rows
from miner.causes.terms import Terms
from miner.jit.compiling import Array
from miner.jit.threads import side_by_side

Conjunction = tuple[int, ...]  # terms, ascending

_NANOSECONDS_A_ROW = 10
_REMEMBERED_BYTES = 256 << 20


class TermCounter:
    """Counts in the rows `among`, whose `Rows.count` is `counts`."""

    def __init__(
        self, rows: Rows, terms: Terms, among: Array, counts: Array, budget: Budget
    ) -> None:
        self.rows, self.terms, self.budget = rows, terms, budget
        self._root = among, counts
        self._known: dict[Conjunction, tuple[Array, Array]] = {(): self._root}
        self._low, self._high = terms.table["low"].copy(), terms.table["high"].copy()

    def prepare(self, patterns: Sequence[Conjunction]) -> None:
        """Count these side by side, ahead of their use."""
        if sum(r.nbytes + c.nbytes for r, c in self._known.values()) > _REMEMBERED_BYTES:
            self._known = {(): self._root}
        new = [pattern for pattern in patterns if pattern not in self._known]
        work = sum(len(self._nearest(pattern)[1]) for pattern in new) * _NANOSECONDS_A_ROW
        threads = min(self.budget.threads_for(work), len(new))
        side_by_side(lambda first: list(map(self._counted, new[first::threads])), range(threads))

    def tids(self, pattern: Conjunction) -> Array:
        return self._counted(pattern)[0]

    def tallies(self, pattern: Conjunction, is_removed: Array | None = None) -> Array:
        """A column for the pattern with each term, then one for the pattern alone."""
        tids, counts = self._counted(pattern)
        if is_removed is not None:
            counts = counts - self.rows.count(tids[is_removed.take(tids)])
        below = np.zeros(counts.shape)
        np.cumsum(counts[:, :-1], axis=1, out=below[:, 1:])
        tallies = np.empty((len(counts), len(self._low) + 1))
        np.subtract(below.take(self._high, 1), below.take(self._low, 1), out=tallies[:, :-1])
        tallies[:, -1] = counts[:, -1]
        tallies[1::2] += tallies[::2]
        return tallies

    def _counted(self, pattern: Conjunction) -> tuple[Array, Array]:
        if pattern not in self._known:
            self.budget.check_time()
            part, tids = self._nearest(pattern)
            for term in set(pattern) - set(part):
                tids = self.rows.holding(tids, self._low[term], self._high[term])
            self._known[pattern] = tids.copy(), self.rows.count(tids)
        return self._known[pattern]

    def _nearest(self, pattern: Conjunction) -> tuple[Conjunction, Array]:
        """The counted part of the pattern that has the fewest rows, and those rows."""
        parts = [(), *((term,) for term in pattern), *parents(pattern)]
        known = [(part, self._known[part][0]) for part in parts if part in self._known]
        return min(known, key=lambda found: len(found[1]))


def parents(pattern: Conjunction) -> list[Conjunction]:
    """The pattern without each of its terms in turn."""
    return [pattern[:place] + pattern[place + 1 :] for place in range(len(pattern))]
