"""Slides the windows on to the panes that the input sealed, and commits all as one."""

import threading
import time
from collections import Counter
from contextlib import nullcontext

from confluent_kafka import TopicPartition

from consumer.changelog.store import Store
from consumer.kafka.dead_letters import dead_letter
from consumer.kafka.topics import Room
from consumer.kafka.transactions import Outgoing, Transactions
from consumer.windows.events import Changes, Expired
from consumer.windows.windows import Windows
from consumer.worker.moves import Moves
from consumer.worker.outbox import Load, Outbox
from consumer.worker.scheduling import OwedResults
from consumer.worker.services import Services

MANY_EVENTS = 50  # so many panes at once are small ones, which are mostly Python's work


class Committer:
    """The only one to change a shard's windows and store, or to write to Kafka.

    A view is given out only of changes that this commit or an earlier one carries. So no result
    can speak of a window that a crash then takes back.
    """

    def __init__(
        self, services: Services, shard: int, store: Store, transactions: Transactions, room: Room
    ) -> None:
        self._settings = settings = services.settings
        self._metrics = metrics = services.metrics
        self._python_turns = services.python_turns
        self._shard, self._store, self._transactions, self._room = shard, store, transactions, room
        observe_slide = metrics.tree_update_seconds.observe
        has_offsets = settings.input.basket_gap_seconds is None
        self.windows = Windows(
            settings.window, settings.schedule, has_offsets, store.rows, observe_slide
        )
        self.owed = OwedResults(settings.schedule, store.rows)
        self.moves = Moves(settings.schedule, store.rows)
        store.stage([*self.owed.outdated, *self.moves.outdated, *self.windows.take_edits()])
        self._newly_owed = 0

    @property
    def nbytes(self) -> int:
        return self.windows.totals.nbytes + self._store.row_bytes

    @property
    def keeps_up(self) -> bool:
        """Whether all that is left to mine came with the last changes."""
        return len(self.owed) <= self._newly_owed

    def run(self, outbox: Outbox, stopping: threading.Event) -> None:
        while not stopping.is_set():
            if outbox.is_due(0.1):
                self.commit(outbox)

    def commit(self, outbox: Outbox) -> None:
        # 1. Slide the windows. Those that fall due are mined elsewhere, and come back as answers.
        if changes := outbox.take_changes():
            with self._python_turns.take() if len(changes.events) > MANY_EVENTS else nullcontext():
                self.apply(changes)
        load = outbox.take_load()  # only now, so that an answer made meanwhile needn't wait
        started = time.perf_counter()
        # 2. Settle the debts that the answers pay, and move the manifest on.
        for answer in load.answers:
            self._store.stage(answer.edits)
            if answer.edits and answer.question.key not in self.windows:
                self._store.stage(self.moves.forget(answer.question.key))  # it expired meanwhile
        self._store.manifest.control_offsets |= load.control_offsets
        self._store.manifest.attempt = load.attempt
        # 3. Write it all in one transaction.
        records = [*self._results(load), *self._dead_letters(changes), *self._state()]
        self._store.committed(self._transactions.commit(records, self._offsets()))
        # 4. Only now has any of it happened.
        load.committed.set()
        self._metrics.publishing_seconds.observe(time.perf_counter() - started)
        self._count(changes, load)

    def apply(self, changes: Changes) -> None:
        self._newly_owed = 0
        self._store.stage(changes.edits)
        for event in changes.events:
            due = self.windows.apply(event)
            self._newly_owed += len(due)
            self._store.stage([*self.windows.take_edits(), *map(self.owed.add, due)])
            if isinstance(event, Expired):
                self._store.stage(self.moves.forget(event.key))
        self._store.manifest.offsets = changes.positions

    def _results(self, load: Load) -> list[Outgoing]:
        # An answer with no id gets an empty key: with none, it could go to any partition.
        return [
            Outgoing(self._settings.output_topic, (answer.question.id or "").encode(), part)
            for answer in load.answers
            for part in answer.parts
        ]

    def _dead_letters(self, changes: Changes | None) -> list[Outgoing]:
        topic, room = self._settings.dead_letter_topic, self._room.dead_letters
        return [
            dead_letter(source, reason, detail or "", topic, room)
            for source, (reason, detail) in (changes.dead_letters if changes else ())
        ]

    def _state(self) -> list[Outgoing]:
        topic, records = self._settings.changelog_topic, self._store.records(self._room.changelog)
        return [Outgoing(topic, key, value, self._shard) for key, value in records]

    def _offsets(self) -> list[TopicPartition]:
        """The manifest has the true ones. These serve lag tools, and make the group vet us."""
        topic, offsets = self._settings.topics.input, self._store.manifest.offsets
        return [TopicPartition(topic, partition, offset) for partition, offset in offsets.items()]

    def _count(self, changes: Changes | None, load: Load) -> None:
        metrics = self._metrics
        if changes:
            metrics.baskets.inc(changes.baskets)
            metrics.expired_keys.inc(sum(isinstance(event, Expired) for event in changes.events))
            for reason, count in changes.skipped.items():
                metrics.skipped.labels(reason).inc(count)
            for reason, count in Counter(each.flaw.reason for each in changes.dead_letters).items():
                metrics.dead_letters.labels(reason).inc(count)
        outcomes = Counter((answer.question.trigger, answer.status) for answer in load.answers)
        for labels, count in outcomes.items():
            metrics.results.labels(*labels).inc(count)
            metrics.last_result_timestamp_seconds.set_to_current_time()
        for read_at in load.requests_read_at:
            metrics.request_seconds.observe(time.monotonic() - read_at)
        if not self._settings.window.per_key:
            newest = {each.question.id: each for each in load.answers if each.question.schedule}
            for id, answer in newest.items():
                metrics.top_patterns.show(str(id), answer.leaders)
