"""What one query may spend: time, threads, patterns and memory."""

from typing import Literal, Protocol

from miner.errors import BadQuery, Cancelled, LimitExceeded
from miner.jit.clock import working_seconds
from miner.jit.threads import usable_cores
from miner.limits import MAX_SEARCH_BYTES
from miner.query import Query

# Waking a thread for less work than this costs more than it saves.
_THREAD_WORTH_NANOSECONDS = 400_000
_PRUNED_BY_TOP_K = ("weighted", "closed", "frequent", "utility")


class Signal(Protocol):
    """Such as a `threading.Event`."""

    def is_set(self) -> bool: ...


class Budget:
    """Each check raises LimitExceeded, saying what to tighten, or Cancelled."""

    def __init__(
        self,
        query: Query,
        cancel: Signal | None,
        max_bytes: int | None,
        threads: int | None,
    ) -> None:
        if threads is not None and threads < 1:
            raise BadQuery(f"threads must be 1 or more, not {threads}")
        self.threads = threads or usable_cores()
        self.max_bytes = max_bytes
        self._query, self._cancel = query, cancel
        self._started = working_seconds()

    @property
    def seconds_spent(self) -> float:
        return working_seconds() - self._started

    def threads_for(self, nanoseconds: float) -> int:
        """How many threads are worth using for about this much work."""
        return max(1, min(self.threads, int(nanoseconds // _THREAD_WORTH_NANOSECONDS)))

    def check_time(self) -> None:
        if self._cancel is not None and self._cancel.is_set():
            raise Cancelled("the query was cancelled")
        if self.seconds_spent > (seconds := self._query.timeout_seconds):
            raise self.refusal(f"mining took longer than timeout_seconds ({seconds:g})")

    def check_answer(self, patterns: int, json_bytes: int) -> None:
        """Check what is certain to be in the answer."""
        if patterns > self._query.max_patterns:
            most = self._query.max_patterns
            raise self.refusal(f"the answer has more than max_patterns ({most:,})", "rows")
        if self.max_bytes is not None and json_bytes > self.max_bytes:
            raise self.refusal(f"the answer is larger than {self.max_bytes:,} bytes", "bytes")

    def check_memory(self, size: int) -> None:
        most = max(MAX_SEARCH_BYTES, self.max_bytes or 0)
        if size > most:
            raise self.refusal(f"the search needs more than {most:,} bytes of memory")

    def refusal(
        self, problem: str, excess: Literal["work", "rows", "bytes"] = "work"
    ) -> LimitExceeded:
        """The error, with advice on the fields of this query that could lessen the excess."""
        query, advice = self._query, []
        if query.kind == "weighted":
            advice.append("raise min_weighted_count or min_weighted_support")
        elif query.takes("min_count"):
            advice.append("raise min_count or min_support")
        if query.takes("max_length") and query.longest != query.min_length:
            advice.append("lower max_length")
        if query.min_length > 1 and query.top_k and excess == "work":
            advice.append("lower min_length")
        if query.kind == "rules" and query.min_improvement is None:
            advice.append("set min_improvement")
        if query.per_item:
            advice.append("lower per_item")
        if query.examples and excess != "rows":
            advice.append("lower examples")
        if (excess != "work" or query.kind in _PRUNED_BY_TOP_K) and query.limit != 1:
            advice.append("lower top_k" if query.limit else "set top_k")
        narrowing = "include, exclude or where" if query.takes("include") else "exclude or where"
        return LimitExceeded(f"{problem}: {', '.join([*advice, f'or narrow it with {narrowing}'])}")
