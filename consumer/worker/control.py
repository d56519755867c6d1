"""The control thread: reads the control topic once for all shards, and hands out the requests."""

import logging
import sys
import time
from contextlib import closing

from confluent_kafka import Message

from consumer.kafka.follower import Follower
from consumer.kafka.partitioners import partition_of
from consumer.messages import BadRequest, Request
from consumer.worker.answering import Question
from consumer.worker.outbox import Outbox, RequestPlace
from consumer.worker.owned import OwnedShard, OwnedShards
from consumer.worker.requests import Job, Requests
from consumer.worker.services import Services
from consumer.worker.threads import ThreadGroup

log = logging.getLogger(__name__)


class Control:
    """Each shard has its own place in the topic, so a rebalance repeats no request."""

    def __init__(
        self, services: Services, owned: OwnedShards, requests: Requests, outbox: Outbox
    ) -> None:
        self._services, self._settings = services, services.settings
        self._owned, self._requests, self._outbox = owned, requests, outbox
        self._shards: dict[int, OwnedShard] = {}

    def run(self, threads: ThreadGroup) -> None:
        while not threads.stopping.wait(0.01):
            threads.expect()
            owned = self._owned.all
            self._shards = {shard.number: shard for shard in owned if shard.has_window}
            if self._shards:
                topic, starts = self._settings.control_topic, self._starts()
                with closing(Follower(self._services.clients, topic, starts)) as follower:
                    while self._owned.all is owned and not threads.stopping.is_set():
                        threads.expect()
                        self._step(follower)

    def _starts(self) -> dict[int, int]:
        """The first offset that any shard needs. It omits a partition that one has never read."""
        shards = self._shards.values()
        return {
            partition: min(
                *(shard.control_offsets[partition] for shard in shards),
                *(at for shard in shards for other, at in shard.inherited if other == partition),
                sys.maxsize,
            )
            for partition in set.intersection(*(set(shard.control_offsets) for shard in shards))
        }

    def _step(self, follower: Follower) -> None:
        self._requests.note_ends(follower.ends)
        if self._requests.is_full:
            time.sleep(0.01)
            return
        message = follower.poll(0.1)
        for partition, removed in follower.take_removed():
            self._note_removed(partition, removed)
        if message is not None:
            self._requests.note_ends(follower.ends)
            self._hand_out(message, follower.is_backlog(message.partition() or 0))
            return
        for partition, end in follower.positions.items():  # past any transaction's marker
            self._pass((partition, end - 1), [])

    def _hand_out(self, message: Message, is_backlog: bool) -> None:
        place, read_at = (message.partition() or 0, message.offset() or 0), time.monotonic()
        sent_at = read_at - max(time.time() - message.timestamp()[1] / 1000, 0)
        request: Request | BadRequest
        try:
            request = Request.parse(message.value() or b"", self._settings)
        except BadRequest as bad:
            request = bad
        question = Question(request.id, request.key, request.query, sent_at, read_at=read_at)
        if isinstance(request, Request) and request.query is None:
            concerned = list(self._shards.values())  # every shard keeps the schedules
        else:
            concerned = [shard] if (shard := self._shards.get(self._owner(request.key))) else []
        takers = [
            shard
            for shard in concerned
            if place in shard.inherited or shard.control_offsets.get(place[0], 0) <= place[1]
        ]
        self._pass(place, takers)
        for shard in takers:
            starts = shard.inherited.pop(place, None)
            self._requests.add(Job(shard, place, request, question, starts, is_backlog))

    def _pass(self, place: RequestPlace, takers: list[OwnedShard]) -> None:
        partition, offset = place
        behind = [
            each
            for each in self._shards.values()
            if each.control_offsets.get(partition, 0) <= offset
        ]
        for shard in behind:
            shard.control_offsets[partition] = offset + 1
        if behind or takers:
            self._outbox.put_read(behind, place, takers)

    def _owner(self, key: str | None) -> int:
        if key is None or not self._settings.window.per_key:
            return 0
        partitions = self._services.monitor.status.topic.partitions
        return partition_of(key, self._settings.window.partitioner, partitions)

    def _note_removed(self, partition: int, removed: range) -> None:
        log.error(
            "retention removed offsets %d to %d of partition %d of %s before they were read: "
            "their requests get no answer",
            *(removed[0], removed[-1], partition, self._settings.control_topic),
        )
        self._services.metrics.lost_requests.inc(len(removed))
        self._pass((partition, removed[-1]), [])
        for shard in self._shards.values():
            lost = [
                place for place in shard.inherited if place[0] == partition and place[1] in removed
            ]
            self._outbox.forget_requests(shard, lost)
            shard.inherited = {at: n for at, n in shard.inherited.items() if at not in lost}
