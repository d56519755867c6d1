"""The request threads. A slow request holds up only those that must be answered after it."""

import threading
import time
from collections import deque
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from consumer.messages import BadRequest, Request, schedules_part
from consumer.worker.answering import Answer, Answerer, Question
from consumer.worker.outbox import Outbox, RequestPlace
from consumer.worker.owned import OwnedShard
from consumer.worker.services import Services
from consumer.worker.threads import ThreadGroup
from miner import Cancelled

THREADS, SLOW_THREADS = 4, 2
SLOW_SECONDS = 0.1
RECORD_START_SECONDS = 0.15  # more, for a slow request's start to be stored
MOST_OPEN, MOST_SUSPECTS = 1000, 100
FATAL_STARTS = 2


@dataclass(eq=False, slots=True)
class Job:
    shard: OwnedShard
    place: RequestPlace
    request: Request | BadRequest
    question: Question
    starts: int | None
    """What the last owner stored: see `OpenRequest`."""
    is_backlog: bool
    """Whether it was waiting when the shard started. It may be what killed the last owner."""
    stored_starts: int | None = None
    """What this worker has stored in their place. A clean stop puts `starts` back."""
    is_slow: bool = False

    @property
    def line(self) -> Hashable:
        """The jobs of one line are answered in order. Changes of schedules always keep theirs."""
        is_change = isinstance(self.request, Request) and self.request.query is None
        key = self.question.key if self.shard.state.is_keyed else None
        return (self.shard, self.place[0], key) if self.request.ordered or is_change else self


class Requests:
    """Only some of the threads may stay with a slow request, so a quick one finds another."""

    def __init__(self, services: Services, answerer: Answerer, outbox: Outbox) -> None:
        self._services, self._limits = services, services.settings.limits
        self._answerer, self._outbox = answerer, outbox
        self._changed = threading.Condition()
        self._lines: dict[Hashable, deque[Job]] = {}
        self._ready: deque[Job] = deque()
        self._slow: deque[Job] = deque()
        self._open = self._slow_running = 0
        self._ends: Mapping[int, int] = {}

    @property
    def is_full(self) -> bool:
        return self._open >= MOST_OPEN

    def note_ends(self, ends: Mapping[int, int]) -> None:
        self._ends = ends

    def add(self, job: Job) -> None:
        with self._changed:
            self._open += 1
            self._lines.setdefault(job.line, deque()).append(job)
            if len(self._lines[job.line]) == 1:
                self._ready.append(job)
                self._changed.notify()

    def acquit(self, shard: OwnedShard) -> None:
        """The shard stops cleanly, which is no death of the requests that it leaves open."""
        with self._changed:
            jobs = [job for job in chain(*self._lines.values()) if job.shard is shard]
            self._outbox.put_starts(shard, {job.place: job.starts for job in jobs}, 0)

    def run(self, threads: ThreadGroup) -> None:
        while not threads.stopping.is_set():
            threads.expect(self._limits.timeout_seconds)
            if (job := self._take()) is None:
                continue
            try:
                self._outbox.put_answer(job.shard, self._serve(job, threads), 0, job.place)
                is_done = True
            except Cancelled:
                is_done = job.shard.leaving.is_set()
            self._finish(job, is_done)

    def _take(self) -> Job | None:
        with self._changed:
            if not self._ready and not (self._slow and self._slow_running < SLOW_THREADS):
                self._changed.wait(0.1)
            if self._slow and self._slow_running < SLOW_THREADS:
                self._slow_running += 1
                self._slow[0].is_slow = True
                return self._slow.popleft()
            return self._ready.popleft() if self._ready else None

    def _finish(self, job: Job, is_done: bool) -> None:
        with self._changed:
            self._slow_running -= job.is_slow
            if not is_done:
                self._slow.append(job)
            else:
                self._open -= 1
                (line := self._lines[job.line]).popleft()
                self._ready.extend(islice(line, 1))
                if not line:
                    del self._lines[job.line]
            self._changed.notify(1 if self._slow else 0)

    def _serve(self, job: Job, threads: ThreadGroup) -> Answer | partial[Answer]:
        shard, request, question = job.shard, job.request, job.question
        refuse = self._answerer.refuse
        if shard.leaving.is_set():
            raise Cancelled
        if isinstance(request, BadRequest):
            return refuse(question, "bad_request", str(request))
        if request.query is None:
            return partial(self._reschedule, shard, request, question)
        limit, (partition, offset) = self._limits.queued_requests, job.place
        if self._ends.get(partition, 0) - offset - 1 > limit:
            crowd = f"over {limit:,} requests wait behind this one (limits.queued_requests)"
            return refuse(question, "overloaded", crowd)
        if (job.starts or 0) >= FATAL_STARTS:
            deaths = "a worker died or was cut off twice while running this, so it isn't run again"
            return refuse(question, "crashed", deaths)
        if (view := shard.state.view(question.key)) is None:
            return refuse(question, "unknown_key", f"no window has the key {question.key!r}")
        self._store_start(job, threads)
        question.weights = request.weights
        return self._answerer.answer(shard, question, view, _Pace(self, job))

    def _store_start(self, job: Job, threads: ThreadGroup) -> None:
        """A request that may have killed an owner is on record before it runs, however quick it is.

        A backlog is stored a hundred at a time, with 0 starts. Any that a death then leaves open
        are stored one by one, with a start each, which finds the culprit.
        """
        with self._changed:
            if job.shard.leaving.is_set():
                raise Cancelled
            if job.stored_starts is not None or (job.starts is None and not job.is_backlog):
                return
            if job.starts is not None:
                stored = self._put_starts([job], job.starts + 1, 0)
            else:
                ours = (j for j in chain([job], *self._lines.values()) if j.shard is job.shard)
                fresh = (j for j in ours if j.starts is None and j.stored_starts is None)
                stored = self._put_starts(list(islice(fresh, MOST_SUSPECTS)), 0, 0)
        while not stored.wait(0.1):
            threads.expect()  # the commit thread answers for its own delay
            if job.shard.leaving.is_set():
                raise Cancelled

    def slow_down(self, job: Job) -> bool:
        """The job has proved slow. Returns whether it may go on, or must wait its turn."""
        with self._changed:
            if not job.is_slow and self._slow_running < SLOW_THREADS:
                job.is_slow = True
                self._slow_running += 1
            if job.is_slow and not job.stored_starts and not job.shard.leaving.is_set():
                self._put_starts([job], (job.starts or 0) + 1, RECORD_START_SECONDS)
            return job.is_slow

    def _put_starts(self, jobs: list[Job], starts: int, timeout: float) -> threading.Event:
        for job in jobs:
            job.stored_starts = starts
        return self._outbox.put_starts(jobs[0].shard, {job.place: starts for job in jobs}, timeout)

    def _reschedule(self, shard: OwnedShard, request: Request, question: Question) -> Answer:
        """On the commit thread. Every shard makes the change, and the first one answers."""
        settings, columns = self._services.settings, self._services.catalog or ()
        problem = request.schedule and settings.lacks_for(request.schedule, columns)
        if not problem:
            change = request.schedule or request.unschedule or ""
            problem, schedules = shard.state.reschedule(change, self._limits.live_schedules)
        if shard.number:
            return Answer(question, [])
        if problem:
            return self._answerer.refuse(question, "bad_request", problem)
        return Answer(question, [schedules_part(self._answerer.head(question), request, schedules)])


class _Pace:
    """A query's `cancel`, which the search asks every few tens of milliseconds."""

    def __init__(self, requests: Requests, job: Job) -> None:
        self._requests, self._job = requests, job
        self._slow_at = time.monotonic() + SLOW_SECONDS

    def is_set(self) -> bool:
        if self._job.shard.leaving.is_set():
            return True
        return time.monotonic() >= self._slow_at and not self._requests.slow_down(self._job)
