"""The worker as a member of its group, which gives it shards and takes them away.

A group hands out partitions, so the changelog's partitions stand for the shards. They are only
tokens here: the member never reads them.
"""

import logging
import time
from collections.abc import Collection
from contextlib import suppress

from confluent_kafka import OFFSET_END, Consumer, KafkaException, TopicPartition

from consumer.errors import Outage
from consumer.kafka.errors import explain, explained
from consumer.kafka.topics import shard_count
from consumer.worker.services import Services
from consumer.worker.tenure import Tenure

log = logging.getLogger(__name__)

RESTART_SECONDS = 1.0  # time for a worker that was fenced to hear that it has lost its shards
LAST_COMMIT_SECONDS = 10.0
ABORT_SECONDS = 5.0
REFRESH_SECONDS = 1.0


class Membership:
    """Only the worker's main thread calls it: rebalance callbacks run inside `poll`."""

    def __init__(self, member: Consumer, services: Services) -> None:
        self._member, self._services = member, services
        self._tokens: set[int] = set()
        self._known_tokens = self.shard_count
        self._restart_at = self._refresh_at = 0.0
        self.tenure: Tenure | None = None
        self.has_joined = False

    @property
    def shards(self) -> set[int]:
        """After a reset the changelog can have more partitions than there are shards."""
        count = self.shard_count
        return {number for number in self._tokens if number < count}

    @property
    def shard_count(self) -> int:
        return shard_count(self._services.settings, self._services.monitor.status.topic)

    def join(self) -> None:
        self._member.subscribe(
            [self._services.settings.changelog_topic],
            on_assign=self._on_assign,
            on_revoke=self._on_revoke,
            on_lost=self._on_lost,
        )

    def poll(self, seconds: float) -> None:
        """Serve the group, and start again if an outage or a fence has ended the tenure."""
        doing = f"join the group {self._services.settings.name}"
        with explained(doing):
            message = self._member.poll(seconds)
        if message is not None and (error := message.error()):
            if not isinstance(failure := explain(error, doing), Outage):
                raise failure
            log.warning("%s", failure)
        if self.has_joined:
            self._note_generation()
        if self.tenure and (failed := self.tenure.threads.error):
            self._end_tenure()
            if not isinstance(failed, Outage):
                raise failed
            log.warning(
                "shards %s start again from their changelog: %s", sorted(self.shards), failed
            )
            self._services.metrics.shard_restarts.inc(len(self.shards))
            self._restart_at = time.monotonic() + RESTART_SECONDS
        self._run_shards()
        self._look_for_new_tokens()

    def give_up(self, tokens: Collection[int], may_commit: bool = True) -> None:
        """Let these shards commit once more, unless the broker keeps them waiting."""
        numbers = self.shards & set(tokens)
        self._tokens = self._tokens - set(tokens)
        if self.tenure:
            seconds = LAST_COMMIT_SECONDS if may_commit and self._services.monitor.reachable else 0
            self.tenure.give_up(numbers, seconds, self._note_generation)  # it may meet a rebalance
            if not self.shards:
                self._end_tenure()
        if numbers:
            log.info("gave up shards %s", sorted(numbers))

    def leave(self) -> None:
        self.give_up(set(self._tokens))

    def _run_shards(self) -> None:
        is_time = time.monotonic() >= self._restart_at and self._services.monitor.reachable
        if self.tenure is None and self.shards and is_time:
            self.tenure = Tenure(self._services)
            self.tenure.start()
        if self.tenure:
            self.tenure.take(self.shards)

    def _end_tenure(self) -> None:
        if self.tenure:
            self.tenure.end(ABORT_SECONDS)
        self.tenure = None

    def _look_for_new_tokens(self) -> None:
        """With `parallel` the changelog grows with the input. The member would hear of it late."""
        if self._known_tokens < self.shard_count and time.monotonic() >= self._refresh_at:
            self._refresh_at = time.monotonic() + REFRESH_SECONDS
            with suppress(KafkaException):
                topics = self._member.list_topics(timeout=1).topics
                self._known_tokens = len(topics[self._services.settings.changelog_topic].partitions)

    def _note_generation(self) -> None:
        self._services.group_metadata = self._member.consumer_group_metadata()

    def _on_assign(self, member: Consumer, tokens: list[TopicPartition]) -> None:
        self._note_generation()
        for token in tokens:
            token.offset = OFFSET_END
        member.incremental_assign(tokens)
        member.pause(tokens)
        before = self.shards
        self._tokens = self._tokens | {token.partition for token in tokens}
        if numbers := sorted(self.shards - before):
            log.info("took shards %s of %d", numbers, self.shard_count)
        elif not self.shards and not self.has_joined:
            log.info("joined the group as a standby")
        self.has_joined = True
        self._run_shards()

    def _on_revoke(self, _: Consumer, tokens: list[TopicPartition]) -> None:
        self._note_generation()
        self.give_up([token.partition for token in tokens])

    def _on_lost(self, _: Consumer, tokens: list[TopicPartition]) -> None:
        log.warning("the group gave up on this worker; it drops its shards and joins again")
        self.has_joined = False
        self.give_up(set(self._tokens), may_commit=False)
