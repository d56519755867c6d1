"""The threads and clients that run a worker's shards, however many it has.

A tenure lasts from the worker's first shard until it has none, or until anything fails. Whatever
ends it, its shards' memory goes with it, and the next tenure restores them.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection
from functools import partial

from consumer.kafka.topics import prepare_topics, require_input, shard_count
from consumer.worker.answering import Answerer
from consumer.worker.committer import Committer
from consumer.worker.control import Control
from consumer.worker.outbox import Outbox
from consumer.worker.owned import OwnedShards
from consumer.worker.reading import Reading
from consumer.worker.relay import Relay
from consumer.worker.requests import THREADS, Requests
from consumer.worker.restoring import Restorer
from consumer.worker.scheduling import Scheduler
from consumer.worker.services import Services
from consumer.worker.threads import ThreadGroup
from miner import Cancelled

log = logging.getLogger(__name__)


class Tenure:
    """Only the worker's main thread calls it. A shard is wanted, then restored, then running."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self.threads, self.owned = ThreadGroup(), OwnedShards()
        self._outbox = Outbox(self.threads.stopping)
        self._lock = threading.Lock()
        self._wanted: set[int] = set()
        self._restore_is_off = threading.Event()
        self._requests: Requests | None = None
        self.reading: Reading | None = None

    @property
    def restoring(self) -> list[int]:
        return sorted(self._wanted - {shard.number for shard in self.owned.all})

    def start(self) -> None:
        self.threads.start("restore", self._restore_wanted)

    def take(self, numbers: Collection[int]) -> None:
        with self._lock:
            self._wanted = self._wanted | set(numbers)

    def give_up(
        self, numbers: Collection[int], seconds: float, meanwhile: Callable[[], None]
    ) -> None:
        """Let these shards commit once more, for up to `seconds`. Then they commit nothing."""
        with self._lock:
            if set(numbers) & set(self.restoring):
                self._restore_is_off.set()
            self._wanted = self._wanted - set(numbers)
        leaving, commits = [shard for shard in self.owned.all if shard.number in numbers], []
        for shard in leaving:
            shard.leaving.set()
            if self._requests:
                self._requests.acquit(shard)
            commits.append(self._outbox.close_after_commit(shard))
        deadline = time.monotonic() + seconds
        for committed in commits:
            while not (committed.is_set() or self.threads.stopping.is_set()):
                if time.monotonic() >= deadline:
                    break
                meanwhile()
                committed.wait(0.05)
        self.owned.remove(leaving)

    def end(self, seconds: float) -> None:
        """Stop with no last commit. An open transaction has `seconds` to be aborted."""
        self.threads.stopping.set()
        self._restore_is_off.set()
        for shard in self.owned.all:
            shard.leaving.set()
        self.threads.join(seconds)

    def _restore_wanted(self) -> None:
        services, settings, threads = self._services, self._services.settings, self.threads
        shards = shard_count(settings, require_input(services.admin, settings))
        limits = prepare_topics(services.admin, settings, shards)
        committer = Committer(services, self.owned, self._outbox, limits, threads.stopping)
        self._start_threads(committer, Answerer(services, limits.output))
        while not threads.stopping.is_set():
            with self._lock:
                numbers = self.restoring
                cancel = self._restore_is_off = threading.Event()
            if not numbers:
                threads.stopping.wait(0.02)
                continue
            try:
                self._restore(numbers, committer, cancel)
            except Cancelled:
                log.info("the restore of shards %s was called off", numbers)

    def _restore(self, numbers: list[int], committer: Committer, cancel: threading.Event) -> None:
        topic = require_input(self._services.admin, self._services.settings)
        restorer = Restorer(self._services, committer.new_transactions, cancel)
        shards, transactions = restorer.take_over(numbers, topic)
        with self._lock:
            if cancel.is_set() or self.threads.stopping.is_set():
                transactions.close()
                raise Cancelled
            for shard in shards:
                self._outbox.open(shard)
            committer.offer(transactions)
            self.owned.add(shards)

    def _start_threads(self, committer: Committer, answerer: Answerer) -> None:
        services, owned, outbox, threads = self._services, self.owned, self._outbox, self.threads
        relay = Relay(services, owned) if services.settings.window.parallel else None
        self._requests = Requests(services, answerer, outbox)
        self.reading = Reading(services, owned, outbox, relay)
        scheduler = Scheduler(services, owned, answerer, outbox)
        jobs = [
            ("reading", self.reading.run),
            ("commit", committer.run),
            ("pending results", scheduler.mine_pending),
            ("timers", scheduler.run_timers),
            ("control", Control(services, owned, self._requests, outbox).run),
            *[("request", self._requests.run)] * THREADS,
            *([("relay", relay.run)] if relay else []),
        ]
        for name, job in jobs:
            threads.start(name, partial(job, threads))
