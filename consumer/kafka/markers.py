"""Tells whether a shard's last transaction has really ended.

A transaction ends when its coordinator writes a marker to each of its partitions. Kafka 4.3.0 to
4.4.0 skip a partition that has no leader just then, as when a broker shuts down (KAFKA-20734). The
records there stay open, and share the fate of whichever transaction of ours comes there next.

Only the shard writes to its partition of the changelog, so a missing marker shows there.
"""

from collections.abc import Collection, Mapping

from confluent_kafka import IsolationLevel

from consumer.kafka.admin import KafkaAdmin
from consumer.kafka.clients import Clients


class Markers:
    def __init__(self, clients: Clients, changelog: str) -> None:
        self._admin, self._changelog = KafkaAdmin(clients), changelog

    def missing(self, shards: Collection[int]) -> list[int]:
        """The shards that have a transaction open."""
        ends = self._ends(shards, IsolationLevel.READ_UNCOMMITTED)
        stable = self._ends(shards, IsolationLevel.READ_COMMITTED)
        return [shard for shard in shards if stable[shard] < ends[shard]]

    def have_passed(self, offsets: Mapping[int, int]) -> bool:
        """Whether no transaction is open at or before each shard's offset."""
        stable = self._ends(offsets, IsolationLevel.READ_COMMITTED)
        return all(stable[shard] > offset for shard, offset in offsets.items())

    def _ends(self, shards: Collection[int], level: IsolationLevel) -> dict[int, int]:
        ends = self._admin.end_offsets([(self._changelog, shard) for shard in shards], level)
        return {shard: end for (_, shard), end in ends.items()}
