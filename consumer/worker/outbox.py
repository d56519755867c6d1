"""Where the other threads leave what the next commit must carry."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from consumer.changelog.manifest import OpenRequest
from consumer.panes.events import Checkpoint
from consumer.worker.answering import Answer
from consumer.worker.owned import OwnedShard
from miner import Cancelled

FULL_BYTES = 32 * 1024 * 1024
# A shard that only passes other shards' requests seldom stores that: it only shortens a restart.
PASSING_SECONDS = 60.0

RequestPlace = tuple[int, int]
"""A request's partition and offset."""


@dataclass(slots=True)
class PendingCommit:
    """What one commit carries for one shard, besides its checkpoint."""

    answers: list[Answer | Callable[[], Answer]] = field(default_factory=list)
    """A function changes the shard's state and says how that went. The committer calls it."""
    control_offsets: dict[int, int] = field(default_factory=dict)
    open_requests: list[OpenRequest] = field(default_factory=list)
    deadline: float = math.inf
    is_last: bool = False
    committed: threading.Event = field(default_factory=threading.Event)


class Outbox:
    """Each thing left here has a timeout: how long it may wait to share a commit with others."""

    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._changed = threading.Condition()
        self._pending: dict[OwnedShard, PendingCommit] = {}
        self._checkpoints: Mapping[OwnedShard, Checkpoint] = {}
        self._open: dict[OwnedShard, dict[RequestPlace, int | None]] = {}
        self._deadline, self._answer_bytes = math.inf, 0

    @property
    def has_checkpoints(self) -> bool:
        """Whether the last ones are yet to be applied."""
        return bool(self._checkpoints)

    def open(self, shard: OwnedShard) -> None:
        with self._changed:
            self._open[shard] = shard.inherited.copy()

    def close_after_commit(self, shard: OwnedShard) -> threading.Event:
        """The shard's next commit is its last. The event is set once that is done."""
        with self._changed:
            pending = self._for(shard, 0)
            pending.is_last = True
            return pending.committed

    def put_checkpoints(self, checkpoints: Mapping[OwnedShard, Checkpoint]) -> None:
        with self._changed:
            assert not self._checkpoints
            self._checkpoints = checkpoints
            if checkpoints:
                self._commit_within(0)

    def put_answer(
        self,
        shard: OwnedShard,
        answer: Answer | Callable[[], Answer],
        timeout: float,
        request: RequestPlace | None = None,
    ) -> None:
        with self._changed:
            while self._answer_bytes > FULL_BYTES:
                self._commit_within(0)
                if self._stopping.is_set():
                    raise Cancelled
                self._changed.wait(0.1)
            self._for(shard, timeout).answers.append(answer)
            self._answer_bytes += answer.nbytes if isinstance(answer, Answer) else 0
            if request and shard in self._open:
                del self._open[shard][request]

    def put_read(
        self, shards: Iterable[OwnedShard], place: RequestPlace, takers: Iterable[OwnedShard]
    ) -> None:
        """The shards have read the control topic up to here. The takers have its request."""
        with self._changed:
            for shard in shards:
                self._for(shard, PASSING_SECONDS).control_offsets[place[0]] = place[1] + 1
            for shard in takers:
                self._open.get(shard, {}).setdefault(place, None)

    def put_starts(
        self, shard: OwnedShard, starts: Mapping[RequestPlace, int | None], timeout: float
    ) -> threading.Event:
        """Record how often these requests have been started. The event is set at its commit."""
        with self._changed:
            requests = self._open.get(shard, {})
            requests |= {place: count for place, count in starts.items() if place in requests}
            return self._for(shard, timeout).committed

    def forget_requests(self, shard: OwnedShard, places: Iterable[RequestPlace]) -> None:
        with self._changed:
            for place in places:
                self._open.get(shard, {}).pop(place, None)

    def is_due(self, seconds: float) -> bool:
        """Wait up to `seconds` for something to fall due."""
        with self._changed:
            if (due_in := self._deadline - time.monotonic()) > 0:
                self._changed.wait(min(seconds, due_in))
            return self._deadline <= time.monotonic()

    def checkpoints(self) -> Mapping[OwnedShard, Checkpoint]:
        """They stay until `take` is told that they have been applied."""
        return self._checkpoints

    def take(self, applied: Mapping[OwnedShard, Checkpoint]) -> dict[OwnedShard, PendingCommit]:
        """All that is due or nearly so, and all for the shards whose checkpoints were applied."""
        with self._changed:
            soon = time.monotonic() + PASSING_SECONDS / 2
            due = {shard for shard, pending in self._pending.items() if pending.deadline <= soon}
            taken = {}
            for shard in (due | applied.keys()) & self._open.keys():
                taken[shard] = pending = self._pending.pop(shard, None) or PendingCommit()
                pending.open_requests = [OpenRequest(*at, n) for at, n in self._open[shard].items()]
                if pending.is_last:  # whatever is left here for it from now on is dropped
                    del self._open[shard]
            self._checkpoints = {} if applied else self._checkpoints
            deadlines = [pending.deadline for pending in self._pending.values()]
            self._deadline = 0 if self._checkpoints else min(deadlines, default=math.inf)
            self._answer_bytes = 0
            self._changed.notify_all()
            return taken

    def _for(self, shard: OwnedShard, timeout: float) -> PendingCommit:
        if shard not in self._open:
            return PendingCommit()
        if (pending := self._pending.get(shard)) is None:
            pending = self._pending[shard] = PendingCommit()
        pending.deadline = min(pending.deadline, self._commit_within(timeout))
        return pending

    def _commit_within(self, seconds: float) -> float:
        if (deadline := time.monotonic() + seconds) < self._deadline:
            self._deadline = deadline
            self._changed.notify_all()
        return deadline
