"""Tells whether a shard's last transaction has really ended.

A transaction ends when its coordinator writes a marker to each of its partitions. Kafka 4.3.0 to
4.4.0 skip a partition that has no leader just then, as when a broker shuts down (KAFKA-20734). The
records there stay open, and share the fate of whichever transaction of ours comes there next.

Only the shard writes to its partition of the changelog, so a missing marker shows there.
"""

from functools import partial

from confluent_kafka import IsolationLevel

from consumer.kafka.admin import KafkaAdmin
from consumer.kafka.clients import Clients


class Markers:
    def __init__(self, clients: Clients, changelog: str, shard: int) -> None:
        self._end = partial(KafkaAdmin(clients).end_offset, changelog, shard)

    def are_missing(self) -> bool:
        return not self.have_passed(self._end(IsolationLevel.READ_UNCOMMITTED) - 1)

    def have_passed(self, offset: int) -> bool:
        """Whether no transaction is open at or before this offset."""
        return self._end(IsolationLevel.READ_COMMITTED) > offset
