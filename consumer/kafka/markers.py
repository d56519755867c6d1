"""Tells whether a transaction has really ended, on each partition that it wrote to.

A transaction ends when its coordinator writes a marker to each of its partitions. Kafka 4.3.0 to
4.4.0 skip a partition that has no leader just then, as when a broker shuts down (KAFKA-20734). The
records there stay open, and share the fate of whichever transaction of ours comes there next.

A partition's stable offset is where its oldest open transaction starts. Past our first record, it
shows our marker. Before it, it shows only another worker's transaction, and nothing of ours.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import closing
from typing import Generic, NamedTuple, TypeVar

from confluent_kafka import IsolationLevel, KafkaError, Message

from consumer.errors import Outage
from consumer.kafka.admin import KafkaAdmin, Place
from consumer.kafka.clients import Clients
from consumer.kafka.scan import SCANNING, scan

Record = TypeVar("Record")

OVERDUE_SECONDS = 5.0
LEADERLESS_SECONDS = 1.0  # no partition loses its last leader and has one again within this


class Unmarked(NamedTuple):
    """A transaction's records on one partition, while no marker has been seen after them."""

    first_offset: int
    """On the changelog, it can be that of a later one."""
    acknowledged_at: float
    """When the partition's leader last took one, on the monotonic clock."""


class Receipts(Generic[Record]):
    """Where a transaction's records have landed, by partition."""

    def __init__(self) -> None:
        self.records = defaultdict[Place, list[Record]](list)
        self.unmarked: dict[Place, Unmarked] = {}
        self.last_offsets: dict[Place, int] = {}
        self.error: KafkaError | None = None
        """Why a record didn't land. After one such, the client purges all that wait."""

    def note(self, record: Record, error: KafkaError | None, message: Message) -> None:
        """With its record bound, this is a producer's delivery callback."""
        if error and (not self.error or self.error.code() == KafkaError._PURGE_QUEUE):
            self.error = error
        if not error:
            place, offset = (message.topic() or "", message.partition() or 0), message.offset() or 0
            first = self.unmarked[place].first_offset if place in self.unmarked else offset
            self.unmarked[place] = Unmarked(first, time.monotonic())
            self.last_offsets[place] = offset
            self.records[place].append(record)


class Markers:
    def __init__(self, clients: Clients, changelog: str) -> None:
        self._clients, self._admin, self._changelog = clients, KafkaAdmin(clients), changelog

    def stable_offsets(self, places: Collection[Place]) -> dict[Place, int]:
        return self._admin.end_offsets(places, IsolationLevel.READ_COMMITTED)

    def open_among(self, places: Collection[Place]) -> list[Place]:
        """Those on which anyone has a transaction open."""
        ends = self._admin.end_offsets(places, IsolationLevel.READ_UNCOMMITTED)
        return [at for at, stable in self.stable_offsets(places).items() if stable < ends[at]]

    def ended_in_abort(self, shards: Collection[int]) -> bool:
        """Whether any of these shards' last transaction did. None of them may have one open."""
        ends = self.stable_offsets([(self._changelog, shard) for shard in shards])
        tails = {shard: range(end - 2, end) for (_, shard), end in ends.items() if end >= 2}
        with closing(self._clients.reader(**SCANNING)) as reader:
            return len(list(scan(reader, self._changelog, tails))) < len(tails)

    def wait(self, unmarked: dict[Place, Unmarked], check: Callable[[bool], None]) -> list[Place]:
        """Take each partition out of `unmarked` as its marker comes. Returns those overdue.

        It waits for as long as a partition has no leader. `check` is told at each turn whether
        that is so, and ends the wait by raising.
        """
        answering_since, pause = time.monotonic(), 0.001
        while unmarked:
            time.sleep(pause)
            pause = min(pause * 1.5, 0.2)
            is_overdue = time.monotonic() - answering_since > OVERDUE_SECONDS
            try:
                stable = self.stable_offsets(unmarked)
            except Outage:
                answering_since = time.monotonic()
                check(True)
                continue
            if held := self._drop_marked(unmarked, stable):
                if is_overdue:
                    return held
            elif all(_has_kept_its_leader(each) for each in unmarked.values()):
                unmarked.clear()  # behind other workers' transactions, which we needn't wait for
            if unmarked:
                check(False)
        return []

    def _drop_marked(
        self, unmarked: dict[Place, Unmarked], stable: dict[Place, int]
    ) -> list[Place]:
        """Returns those that our own records hold open. Only we write to our changelog."""
        held = []
        for place, offset in stable.items():
            if offset > unmarked[place].first_offset:
                del unmarked[place]
            elif offset == unmarked[place].first_offset or place[0] == self._changelog:
                held.append(place)
        return held


def _has_kept_its_leader(records: Unmarked) -> bool:
    """Given that it has one now."""
    return time.monotonic() - records.acknowledged_at < LEADERLESS_SECONDS
