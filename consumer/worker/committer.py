"""The commit thread: applies the shards' checkpoints, and commits them with their answers."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from confluent_kafka import TopicPartition

from consumer.errors import Outage
from consumer.kafka.dead_letters import dead_letter
from consumer.kafka.outgoing import Outgoing
from consumer.kafka.topics import MessageLimits
from consumer.kafka.transactions import Transactions, transaction_seconds
from consumer.panes.events import Checkpoint, Expired
from consumer.worker import relay
from consumer.worker.answering import Answer
from consumer.worker.gauges import show_patterns
from consumer.worker.outbox import Outbox
from consumer.worker.owned import OwnedShard, OwnedShards
from consumer.worker.services import Services
from consumer.worker.threads import ThreadGroup


class Committer:
    """The only one to change the shards' windows and stores, or to write to Kafka.

    Its producer has the id of the worker's lowest shard, and every commit carries that shard's
    offsets. So whoever takes that shard over sees an unfinished transaction, and can end it.
    """

    def __init__(
        self,
        services: Services,
        owned: OwnedShards,
        outbox: Outbox,
        limits: MessageLimits,
        give_up: threading.Event,
    ) -> None:
        self._services, self._settings = services, services.settings
        self._owned, self._outbox, self._limits, self._give_up = owned, outbox, limits, give_up
        self._offered: deque[Transactions] = deque()
        self._transactions: Transactions | None = None
        self._committing: Iterable[OwnedShard] = ()

    def new_transactions(self, shard: int) -> Transactions:
        clients, size = self._services.clients, min(self._limits)
        return Transactions(clients, self._settings, shard, size, self._metadata, self._give_up)

    def offer(self, transactions: Transactions) -> None:
        """Hand over a producer that has just been fenced in, before its shards are added."""
        self._offered.append(transactions)

    def run(self, threads: ThreadGroup) -> None:
        carry_on = partial(threads.expect, 4 * transaction_seconds(self._settings))
        try:
            while not threads.stopping.is_set():
                carry_on()
                self._take_offers()
                if self._outbox.is_due(0.1):
                    self._commit(carry_on)
        finally:
            self._take_offers()
            if self._transactions:
                self._transactions.close()

    def _take_offers(self) -> None:
        """Keep the producer with the lowest id, and the newest of those."""
        while self._offered:
            spare: Transactions | None = (offered := self._offered.popleft())
            if self._transactions is None or offered.shard <= self._transactions.shard:
                self._transactions, spare = offered, self._transactions
            if spare:
                spare.close()

    def _commit(self, while_leaderless: Callable[[], None]) -> None:
        # 1. Slide the windows. Those that fall due are mined elsewhere, and come back as answers.
        offered = self._outbox.checkpoints()
        checkpoints = {shard: each for shard, each in offered.items() if not shard.leaving.is_set()}
        for shard, checkpoint in checkpoints.items():
            shard.state.apply(checkpoint)
            self._owned.has_due.set()
        taken = self._outbox.take(offered)  # after applying, to include answers that came meanwhile
        if not taken or not (owned := self._owned.all):
            return
        started, records, answers = time.perf_counter(), list[Outgoing](), {}
        # 2. Settle the pending results that the answers are for, and move the manifests on.
        for shard, pending in taken.items():
            answers[shard] = [each() if callable(each) else each for each in pending.answers]
            for answer in answers[shard]:
                if answer.question.is_scheduled:
                    shard.state.published(answer.serial, answer.question.key, answer.top)
            shard.state.store.manifest.control_offsets |= pending.control_offsets
            shard.state.store.manifest.open_requests = pending.open_requests
            records += self._records(shard, checkpoints.get(shard), answers[shard])
        # 3. Write it all in one transaction.
        self._committing = {*taken, owned[0]}
        offsets = [offset for shard in self._committing for offset in _offsets(shard)]
        ends = self._producer_of(owned[0].number).commit(records, offsets, while_leaderless)
        # 4. Only now has any of it happened.
        self._committing = ()
        self._owned.has_due.set()  # an added schedule has its first windows due
        self._services.metrics.publishing_seconds.observe(time.perf_counter() - started)
        for shard, pending in taken.items():
            shard.state.store.committed(ends[shard.number])
            self._count(checkpoints.get(shard), answers[shard])
            show_patterns(self._services, shard, answers[shard])
            pending.committed.set()

    def _producer_of(self, shard: int) -> Transactions:
        self._take_offers()
        if self._transactions is None or self._transactions.shard != shard:
            if self._transactions:
                self._transactions.close()
            self._transactions = self.new_transactions(shard)
            self._transactions.fence([shard])
        return self._transactions

    def _metadata(self) -> Any:
        metadata = self._services.group_metadata
        # Checked after: once a shard is given up, the metadata may be of the next generation.
        if not set(self._committing) <= set(self._owned.all):
            raise Outage("a shard was given up in the middle of a commit")
        return metadata

    def _records(
        self, shard: OwnedShard, checkpoint: Checkpoint | None, answers: list[Answer]
    ) -> Iterator[Outgoing]:
        settings, limits = self._settings, self._limits
        for answer in answers:
            # An answer with no id gets an empty key: with none, it could go to any partition.
            key = (answer.question.id or "").encode()
            yield from (Outgoing(settings.output_topic, key, part) for part in answer.parts)
            yield from answer.table_records
        if checkpoint:
            for message, outcome, detail, value in checkpoint.dead_letters:
                topic, room = settings.dead_letter_topic, limits.dead_letters
                yield dead_letter(message, outcome.reason, detail, topic, room, value)
            yield from relay.records(settings, checkpoint, limits.changelog)
        for key, value in shard.state.take_records(limits.changelog):
            yield Outgoing(settings.changelog_topic, key, value, shard.number)

    def _count(self, checkpoint: Checkpoint | None, answers: list[Answer]) -> None:
        metrics = self._services.metrics
        if checkpoint:
            metrics.baskets.inc(checkpoint.baskets)
            metrics.expired_keys.inc(sum(type(event) is Expired for event in checkpoint.events))
            for outcome, count in checkpoint.skipped.items():
                metrics.skipped.labels(outcome.reason).inc(count)
            for outcome, count in Counter(each.outcome for each in checkpoint.dead_letters).items():
                metrics.dead_letters.labels(outcome.reason).inc(count)
        published = [answer for answer in answers if answer.parts]
        for labels, count in Counter((a.question.trigger, a.status) for a in published).items():
            metrics.results.labels(*labels).inc(count)
            metrics.last_result_timestamp_seconds.set_to_current_time()
        for answer in published:
            if not answer.question.is_scheduled:
                metrics.request_seconds.observe(time.monotonic() - answer.question.read_at)


def _offsets(shard: OwnedShard) -> list[TopicPartition]:
    """The manifest has the true ones. These serve lag tools, and make the group vet us."""
    offsets, note = shard.state.store.manifest.offsets, relay.note_to_readers(shard)
    return [TopicPartition(shard.topic, at, offset, note) for at, offset in offsets.items()]
