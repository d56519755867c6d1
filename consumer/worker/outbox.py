"""Where a shard's threads leave what its next commit must carry."""

import math
import threading
import time
from dataclasses import dataclass, field

from consumer.changelog.manifest import Attempt
from consumer.windows.events import Changes
from consumer.worker.answering import Answer
from miner import Cancelled

FULL_BYTES = 32 * 1024 * 1024


@dataclass(slots=True)
class Load:
    """What one commit carries, besides the input's changes."""

    answers: list[Answer] = field(default_factory=list)
    answer_bytes: int = 0
    control_offsets: dict[int, int] = field(default_factory=dict)
    attempt: Attempt | None = None
    requests_read_at: list[float] = field(default_factory=list)
    deadline: float = math.inf
    committed: threading.Event = field(default_factory=threading.Event)


class Outbox:
    """Each thing left here has a patience: how long it may wait to share a commit with others."""

    def __init__(self, attempt: Attempt | None, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._changed = threading.Condition()
        self._load = Load(attempt=attempt)
        self._changes: Changes | None = None

    @property
    def has_room_for_changes(self) -> bool:
        return self._changes is None

    def put_changes(self, changes: Changes) -> None:
        with self._changed:
            assert self._changes is None
            self._changes = changes
            self._commit_within(0)

    def put_answer(self, answer: Answer, patience: float) -> None:
        with self._changed:
            self._add(answer)
            self._commit_within(patience)

    def put_reply(self, partition: int, offset: int, answer: Answer | None, read_at: float) -> None:
        """A request is done with: answered, or another shard's."""
        with self._changed:
            if answer:
                self._add(answer)
                self._load.requests_read_at.append(read_at)
                self._load.attempt = None
            self._load.control_offsets[partition] = offset + 1
            self._commit_within(0 if answer else 1.0)

    def put_attempt(self, attempt: Attempt, patience: float) -> None:
        """With no patience, this returns only when the attempt is on record."""
        with self._changed:
            load = self._load
            load.attempt = attempt
            self._commit_within(patience)
        while not patience and not load.committed.wait(0.1):
            self._check_running()

    def is_due(self, seconds: float) -> bool:
        """Wait up to `seconds` for something to fall due."""
        with self._changed:
            if (due_in := self._load.deadline - time.monotonic()) > 0:
                self._changed.wait(min(seconds, due_in))
            return self._load.deadline <= time.monotonic()

    def take_changes(self) -> Changes | None:
        with self._changed:
            changes, self._changes = self._changes, None
            return changes

    def take_load(self) -> Load:
        with self._changed:
            load, self._load = self._load, Load(attempt=self._load.attempt)
            if self._changes:
                self._commit_within(0)
            self._changed.notify_all()
            return load

    def _add(self, answer: Answer) -> None:
        while self._load.answer_bytes > FULL_BYTES:
            self._commit_within(0)
            self._check_running()
            self._changed.wait(0.1)
        self._load.answers.append(answer)
        self._load.answer_bytes += sum(map(len, answer.parts))

    def _commit_within(self, seconds: float) -> None:
        if (deadline := time.monotonic() + seconds) < self._load.deadline:
            self._load.deadline = deadline
            self._changed.notify_all()

    def _check_running(self) -> None:
        if self._stopping.is_set():
            raise Cancelled
