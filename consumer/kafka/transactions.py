"""A worker's one way to write: whole transactions, fenced twice.

The producer's epoch shuts out every earlier holder of its transactional id, a shard's. The group's
generation, sent with the offsets, shuts out a worker that has lost its place in the group.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicPartition

from consumer.errors import Outage
from consumer.kafka.admin import Place
from consumer.kafka.clients import LARGEST_MESSAGE_BYTES, Clients
from consumer.kafka.errors import explained
from consumer.kafka.markers import Markers, Receipts
from consumer.kafka.outgoing import Outgoing, in_turns
from consumer.settings import Settings
from miner import Cancelled

log = logging.getLogger(__name__)

CALL_SECONDS = 2.0  # a call that times out is resumed, so this only sets how soon we can give up
STEP_SECONDS = 10.0  # for the steps before and after the records
DEFAULT_TRANSACTION_MS = 60_000
REBALANCE_TRIES = 15
REBALANCING = {KafkaError.ILLEGAL_GENERATION, KafkaError.REBALANCE_IN_PROGRESS}
PLACEHOLDER_KEY = b"placeholder"


def transaction_seconds(settings: Settings) -> float:
    return float(settings.kafka.get("transaction.timeout.ms", DEFAULT_TRANSACTION_MS)) / 1000


class Transactions:
    """Any failure leaves it useless: `close` it, and restore the shards with a new one."""

    def __init__(
        self,
        clients: Clients,
        settings: Settings,
        shard: int,
        batch_bytes: int,
        group_metadata: Callable[[], Any],
        give_up: threading.Event,
    ) -> None:
        self._settings, self.shard, self._batch_bytes = settings, shard, batch_bytes
        self._changelog = settings.changelog_topic
        self._markers = Markers(clients, self._changelog)
        self._group_metadata = group_metadata
        self._give_up = give_up
        self._is_open = False
        self._producer = clients.producer(
            **{
                "transactional.id": f"{settings.name}.shard-{shard}",
                "message.max.bytes": LARGEST_MESSAGE_BYTES,
                "batch.size": batch_bytes,
                "partitioner": "murmur2_random",
                "delivery.report.only.error": False,
            }
        )
        self._transaction_seconds = transaction_seconds(settings)

    def fence(self, shards: Collection[int]) -> None:
        """Shut out the id's last holder, and end its open transaction. Restore these after it."""
        with explained("start transactions"):
            self._until_done(self._producer.init_transactions, self._transaction_seconds)
        if not (left_open := self._left_open(shards)):
            return
        # What a commit left open on the other topics stays so, for the next commit to finish.
        if self._changelog in dict(left_open) or self._markers.ended_in_abort(shards):
            log.warning("shards %s have a transaction that is still open: undoing it", list(shards))
            self.undo(shards, [])

    def commit(
        self,
        records: Sequence[Outgoing],
        offsets: list[TopicPartition],
        while_leaderless: Callable[[], None] = lambda: None,
    ) -> dict[int, int]:
        """Write all of it or none. Returns the last offset on each partition of the changelog.

        Once Kafka has taken the commit, this waits out a partition that has no leader, and calls
        `while_leaderless` every few seconds: only here is it known how to finish there.
        """
        with explained("commit"):
            receipts = first = self._commit(records, offsets)
            while rest := self._await_markers(receipts, while_leaderless):
                topics = ", ".join(sorted({record.topic for record in rest}))
                log.warning("Kafka left a commit unfinished on %s: finishing it", topics)
                receipts = self._commit(rest, [])
        return {
            at: end for (topic, at), end in first.last_offsets.items() if topic == self._changelog
        }

    def undo(self, shards: Collection[int], offsets: list[TopicPartition]) -> None:
        """Have an abort marker written wherever this id can have left records for these shards."""
        left_open = self._left_open(shards)
        with explained("undo a transaction"):
            self._begin_with(offsets)
            self._join(place for place in left_open if place[0] != self._changelog)
            # Last, so that whoever follows an interrupted try still sees what is left to do.
            self._join(place for place in left_open if place[0] == self._changelog)
            self._end(self._producer.abort_transaction)

    def close(self) -> None:
        if self._is_open:
            with suppress(KafkaException):  # left open, it holds back readers until it times out
                self._producer.abort_transaction(CALL_SECONDS)
        self._producer.purge(blocking=False)
        del self._producer, self._markers

    def _begin(self) -> None:
        self._producer.begin_transaction()
        self._is_open = True

    def _end(self, call: Callable[..., None]) -> None:
        self._until_done(call, self._transaction_seconds)
        self._is_open = False

    def _begin_with(self, offsets: list[TopicPartition]) -> None:
        """The group vets us first, so a try that meets a rebalance has no record to take back."""
        self._begin()
        for tries_left in reversed(range(REBALANCE_TRIES if offsets else 0)):
            try:
                self._until_done(self._send_offsets, STEP_SECONDS, offsets, self._metadata())
                return
            except KafkaException as failure:
                if not tries_left or failure.args[0].code() not in REBALANCING:
                    raise
            self._end(self._producer.abort_transaction)  # fails if we have been fenced
            time.sleep(0.2)
            self._begin()

    def _send_offsets(self, offsets: list[TopicPartition], metadata: Any, timeout: float) -> None:
        """On a thread of its own, which we can leave behind.

        If the group's coordinator has left the cluster, the client ignores the timeout, and waits
        until another of its connections opens or closes (librdkafka's issues 5456 and 5511).
        """
        send, sent = self._producer.send_offsets_to_transaction, Future[None]()

        def run() -> None:
            try:
                send(offsets, metadata, timeout)
            except Exception as error:
                sent.set_exception(error)
            else:
                sent.set_result(None)

        threading.Thread(target=run, name="offsets", daemon=True).start()
        try:
            sent.result(STEP_SECONDS)
        except TimeoutError:
            raise Outage("could not commit: the group's coordinator doesn't answer") from None

    def _commit(
        self, records: Sequence[Outgoing], offsets: list[TopicPartition]
    ) -> Receipts[Outgoing]:
        self._begin_with(offsets)
        receipts = self._produce(records)
        self._end(self._producer.commit_transaction)
        return receipts

    def _await_markers(
        self, receipts: Receipts[Outgoing], while_leaderless: Callable[[], None]
    ) -> list[Outgoing]:
        """What must be committed to finish a commit on the partitions that Kafka has skipped.

        A marker needs a record. The changelog can take a placeholder. Readers of the other topics
        must see none, so there our records are aborted, to be sent again.
        """

        def check(is_leaderless: bool) -> None:
            self._check_wanted()
            if is_leaderless:
                while_leaderless()

        unmarked, rest = receipts.unmarked, list[Outgoing]()
        while overdue := self._markers.wait(unmarked, check):
            for place in [place for place in overdue if place[0] == self._changelog]:
                rest.append(_placeholder(place))
                del unmarked[place]
            if others := [place for place in overdue if place in unmarked]:
                rest += self._abort_on(others, receipts)
        return rest

    def _abort_on(self, places: list[Place], receipts: Receipts[Outgoing]) -> list[Outgoing]:
        """Returns the records that this has aborted. `receipts` then awaits the abort's markers."""
        self._begin()
        joined, aborted = self._join(places), list[Outgoing]()
        # Kafka takes no record of a transaction until it has sent all the markers of the last.
        stable = self._markers.stable_offsets(places)
        self._end(self._producer.abort_transaction)
        for place, placeholder in joined.unmarked.items():
            records = receipts.records.pop(place, [])
            if stable[place] == receipts.unmarked[place].first_offset:
                aborted += records
            else:
                receipts.unmarked[place] = placeholder
        return aborted

    def _left_open(self, shards: Collection[int]) -> list[Place]:
        """Where these shards write, and anyone has a transaction open."""
        settings, places = self._settings, [(self._changelog, shard) for shard in shards]
        topics = [settings.output_topic, settings.dead_letter_topic, *settings.table_topics]
        for topic in filter(None, [*topics, settings.panes_topic]):
            with explained(f"look up the topic {topic}"):
                found = self._producer.list_topics(topic, CALL_SECONDS).topics[topic]
                if found.error and found.error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                    raise KafkaException(found.error)
            places += [(topic, partition) for partition in found.partitions]
        return self._markers.open_among(places)

    def _join(self, places: Iterable[Place]) -> Receipts[Outgoing]:
        """A record is the client's only way to add a partition to the transaction."""
        receipts = self._produce(map(_placeholder, places))
        self._flush()
        return receipts

    def _metadata(self) -> Any:
        metadata = self._group_metadata()
        # Checked after: once the shard is lost, the metadata may be that of our next membership.
        self._check_wanted()
        return metadata

    def _produce(self, records: Iterable[Outgoing]) -> Receipts[Outgoing]:
        """The receipts fill as the producer is polled or flushed.

        Nothing is sent again to the changelog, so there a turn's last receipt says enough.
        """
        receipts = Receipts[Outgoing]()
        for number, turn in enumerate(in_turns(records, self._batch_bytes)):
            if number:
                self._flush()
            if receipts.error:  # the client would now refuse a record, and not say why
                raise KafkaException(receipts.error)
            lasts = {each.partition: each for each in turn if each.topic == self._changelog}
            for record in turn:
                is_noted = record.topic != self._changelog or record is lasts[record.partition]
                self._send(record, partial(receipts.note, record) if is_noted else None)
        return receipts

    def _send(self, record: Outgoing, delivered: Callable[..., None] | None) -> None:
        topic, key, value, partition, headers = record
        while True:
            try:
                self._producer.produce(topic, value, key, partition, delivered, headers=headers)
                return
            except BufferError:
                self._check_wanted()
                self._producer.poll(0.05)

    def _flush(self) -> None:
        while self._producer.flush(CALL_SECONDS):
            self._check_wanted()

    def _until_done(self, call: Callable[..., None], seconds: float, *arguments: Any) -> None:
        deadline = time.monotonic() + seconds
        while True:
            try:
                return call(*arguments, CALL_SECONDS)
            except KafkaException as failure:
                if not failure.args[0].retriable() or time.monotonic() > deadline:
                    raise
            self._producer.poll(0)
            self._check_wanted()

    def _check_wanted(self) -> None:
        if self._give_up.is_set():
            raise Cancelled


def _placeholder(place: Place) -> Outgoing:
    return Outgoing(place[0], PLACEHOLDER_KEY, None, place[1])
