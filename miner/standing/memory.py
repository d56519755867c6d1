"""What a window remembers of the queries that it has answered, and when keeping patterns pays."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from miner.errors import LimitExceeded
from miner.query import Query
from miner.search.found import Found
from miner.search.task import Task
from miner.standing.border import SUNK
from miner.standing.kept import KeptPatterns
from miner.standing.learning import LEAST_SLACK, MOST_SLACK, Room, learn

Value = TypeVar("Value")

_MOST_QUERIES = 64
_MOST_TURNOVER = 1 / 6  # baskets that came or went between two askings, for each in the window
_LEAST_SECONDS = 0.0015  # a quicker search is about as quick as following the panes
_SECONDS_A_PATTERN = 1e-6  # to learn one, and its border
# Trying to keep patterns may cost this share of the time spent mining, beyond what it has saved.
_ALLOWANCE = 0.05
_MOST_CREDIT = 8  # in searches, so that old savings don't pay for a long run of failures
_TIMEOUT_IN_SEARCHES = 8


@dataclass(slots=True)
class History:
    """One query's past on one window."""

    score_a_basket: float | None = None  # the least in its last answer, for the best k
    search_seconds: float = 0.0  # to mine it afresh
    credit_seconds: float = 0.0
    turnover: int = 0  # the memory's two totals, when it was last asked
    departed_bytes: int = 0
    slack: float = LEAST_SLACK
    kept: KeptPatterns | None = None

    def expected_score(self, baskets: int) -> float | None:
        return None if self.score_a_basket is None else self.score_a_basket * baskets

    def note_score(self, score: float, baskets: int) -> None:
        if baskets:
            self.score_a_basket = score / baskets

    def charge(self, seconds: float) -> None:
        """Book an answer's time against a search's. Stop keeping patterns if that keeps losing."""
        saved = self.search_seconds * (1 + _ALLOWANCE) - seconds
        most = self.search_seconds * _MOST_CREDIT
        self.credit_seconds = min(self.credit_seconds + saved, most)
        if self.credit_seconds < -most / 2:
            self.kept = None


class Memory:
    """Shared by a window's snapshots. A thread takes a history out while it uses it."""

    __slots__ = ("_departed_bytes", "_histories", "_turnover")

    def __init__(self) -> None:
        self._histories: dict[Query, History] = {}
        self._turnover = self._departed_bytes = 0

    @property
    def nbytes(self) -> int:
        """Of the kept patterns, and of the departed trees that they have yet to count out."""
        keeping = [(each, kept) for each in list(self._histories.values()) if (kept := each.kept)]
        oldest = min((each.departed_bytes for each, _ in keeping), default=self._departed_bytes)
        return sum(kept.nbytes for _, kept in keeping) + self._departed_bytes - oldest

    def forget(self) -> None:
        for history in list(self._histories.values()):
            history.kept = None

    def note_slide(self, turnover: int, departed_bytes: int, baskets: int) -> None:
        """Drop the patterns of the queries that have fallen too far behind to catch up."""
        self._turnover += turnover
        self._departed_bytes += departed_bytes
        for history in list(self._histories.values()):
            if self._turnover - history.turnover > baskets * _MOST_TURNOVER:
                history.kept = None

    def answer(
        self,
        query: Query,
        task: Task,
        k: int | None,
        afresh: Callable[[History], Value],
        from_kept: Callable[[Found], Value],
    ) -> Value:
        """Call `from_kept` with patterns that include the task's best k, or else call `afresh`."""
        history, budget = self._histories.pop(query, None) or History(), task.scope.budget
        turnover = self._turnover - history.turnover
        history.turnover, history.departed_bytes = self._turnover, self._departed_bytes
        started, kept = budget.seconds_spent, history.kept
        found = self._recall(query, task, k, history, turnover)
        tried = budget.seconds_spent
        value = afresh(history) if found is None else from_kept(found)
        spent = budget.seconds_spent - started
        if found is None:
            history.search_seconds = started + spent - tried
        elif history.kept is not kept:  # learning is a search too, and the last may have been cold
            history.search_seconds = min(history.search_seconds, spent)
        else:  # one pause of the process must not look like a long run of losses
            spent = min(spent, 2 * history.search_seconds)
        history.charge(spent)
        self._histories[query] = history
        for oldest in list(self._histories)[:-_MOST_QUERIES]:
            self._histories.pop(oldest, None)
        return value

    def _recall(
        self, query: Query, task: Task, k: int | None, history: History, turnover: int
    ) -> Found | None:
        scope, kept, history.kept = task.scope, history.kept, None
        if query.include or query.by or scope.forest.baskets >= SUNK:
            return None
        kept = kept if kept and kept.follow(scope, query.where) else None
        outcome = kept.find(task, k) if kept else None
        score = max(task.floor, history.expected_score(scope.baskets) or 0)
        if outcome is None and score and _is_worth_learning(query, task, history, turnover):
            with suppress(LimitExceeded):  # the query itself needs less, and has its own checks
                kept = self._learn(task, score, history, kept)
                outcome = kept.find(task, k) if kept else None
        if outcome is None:
            return None
        history.kept = kept
        history.note_score(outcome[1], scope.baskets)
        return outcome[0]

    def _learn(
        self, task: Task, score: float, history: History, kept: KeptPatterns | None
    ) -> KeptPatterns | None:
        patterns = int(history.search_seconds / _SECONDS_A_PATTERN)
        room = Room(patterns, task.scope.forest.nbytes - self.nbytes)
        if kept and kept.mend(task, score, room):
            return kept
        if kept:  # much of the data drifts, so more slack will last longer
            history.slack = min(2 * history.slack, MOST_SLACK)
        if learnt := learn(task, score, history.slack, room):
            return KeptPatterns(learnt, task, score)
        history.slack = LEAST_SLACK
        return None


def _is_worth_learning(query: Query, task: Task, history: History, turnover: int) -> bool:
    return (
        task.scope.baskets > 0
        and 0 < turnover <= task.scope.forest.baskets * _MOST_TURNOVER
        and history.credit_seconds >= 0
        and _LEAST_SECONDS <= history.search_seconds < query.timeout_seconds / _TIMEOUT_IN_SEARCHES
    )
