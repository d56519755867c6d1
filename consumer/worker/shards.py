"""The shards that the group has given this worker, each kept running for as long as it's ours.

A group hands out partitions, so the changelog's partitions stand for the shards. They are only
tokens here: the member never reads them.
"""

import logging
import time
from collections.abc import Iterable

from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from consumer.errors import Outage
from consumer.kafka.errors import explain, explained
from consumer.worker.services import Services
from consumer.worker.shard import Shard

log = logging.getLogger(__name__)

RESTART_SECONDS = 1.0  # time for a worker that was fenced to hear that it has lost the shard
LAST_COMMIT_SECONDS = 10.0
ABORT_SECONDS = 5.0


class Shards:
    """Only the worker's main thread calls it: rebalance callbacks run inside `poll`."""

    def __init__(self, member: Consumer, services: Services, count: int) -> None:
        self._member, self._services, self._count = member, services, count
        self._owned: dict[int, Shard] = {}
        self.joined = False
        member.subscribe(
            [services.settings.changelog_topic],
            on_assign=self._on_assign,
            on_revoke=self._on_revoke,
            on_lost=self._on_lost,
        )

    def owned(self) -> list[Shard]:
        return list(self._owned.values())

    def poll(self, seconds: float) -> None:
        """Serve the group, and start again the shards that an outage or a fence has ended."""
        doing = f"join the group {self._services.settings.name}"
        with explained(doing):
            message = self._member.poll(seconds)
        if message is not None and (error := message.error()):
            if not isinstance(failure := explain(error, doing), Outage):
                raise failure
            log.warning("%s", failure)
        if self.joined:
            self._note_generation()
        for shard in self.owned():
            if shard.ended_at is not None:
                self._replace(shard, time.monotonic() - shard.ended_at)

    def stop(self, numbers: Iterable[int]) -> None:
        """Let these shards commit once more, unless the broker keeps them waiting."""
        leaving = [self._owned.pop(number) for number in numbers if number in self._owned]
        patience = LAST_COMMIT_SECONDS if self._services.lookout.reachable else 0
        for end, seconds in ((Shard.stop, patience), (Shard.abandon, ABORT_SECONDS)):
            deadline = time.monotonic() + seconds
            for shard in leaving:
                end(shard)
            for shard in leaving:
                while shard.ended_at is None and time.monotonic() < deadline:
                    self._note_generation()  # the last commit may meet a rebalance
                    shard.join(0.05)
        for shard in leaving:
            log.info("gave up shard %d%s", shard.number, f": {shard.error}" if shard.error else "")
            self._services.metrics.top_patterns.clear()

    def _replace(self, shard: Shard, seconds_ago: float) -> None:
        if shard.error and not isinstance(shard.error, Outage):
            raise shard.error
        if seconds_ago >= RESTART_SECONDS and self._services.lookout.reachable:
            log.warning("shard %d starts again from its changelog: %s", shard.number, shard.error)
            self._services.metrics.shard_restarts.inc()
            self._owned[shard.number] = Shard(shard.number, self._services)

    def _note_generation(self) -> None:
        self._services.group_metadata = self._member.consumer_group_metadata()

    def _on_assign(self, member: Consumer, tokens: list[TopicPartition]) -> None:
        self._note_generation()
        for token in tokens:
            token.offset = OFFSET_END
        member.incremental_assign(tokens)
        member.pause(tokens)
        # After a reset the changelog can have more partitions than there are shards.
        numbers = sorted(token.partition for token in tokens if token.partition < self._count)
        for number in numbers:
            self._owned[number] = Shard(number, self._services)
        if numbers:
            log.info("took shards %s of %d", numbers, self._count)
        elif not self._owned and not self.joined:
            log.info("joined the group as a standby")
        self.joined = True

    def _on_revoke(self, _: Consumer, tokens: list[TopicPartition]) -> None:
        self._note_generation()
        self.stop(token.partition for token in tokens)

    def _on_lost(self, _: Consumer, tokens: list[TopicPartition]) -> None:
        log.warning("the group gave up on this worker; it drops its shards and joins again")
        self.joined = False
        for shard in self._owned.values():
            shard.abandon()
        self.stop(list(self._owned))
