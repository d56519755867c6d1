"""The reading thread: messages to batches, batches to their shards, checkpoints to the outbox."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from itertools import pairwise

from consumer.batches.batch import run_bounds
from consumer.changelog.shape import require_fit
from consumer.clock import now
from consumer.decoding.decoder import Decoder
from consumer.errors import Outage
from consumer.kafka.fetch_size import FetchSize, is_set_in
from consumer.kafka.monitor import LOST_AFTER_SECONDS, TopicStatus
from consumer.kafka.topic_ids import ids_differ
from consumer.worker.backpressure import BackPressure
from consumer.worker.keys import KeyPlacement
from consumer.worker.outbox import Outbox
from consumer.worker.owned import OwnedShard, OwnedShards, source_of
from consumer.worker.relay import Relay
from consumer.worker.services import Services
from consumer.worker.source import Source
from consumer.worker.threads import ThreadGroup

log = logging.getLogger(__name__)

WAIT_SECONDS = 0.02
TURN_SECONDS = 0.02  # in a backlog, between two looks at all the shards
REGISTRY_RETRY_SECONDS = 2.0


class Reading:
    def __init__(
        self, services: Services, owned: OwnedShards, outbox: Outbox, relay: Relay | None
    ) -> None:
        self._services, self._settings = services, services.settings
        self._owned, self._outbox, self._relay = owned, outbox, relay
        self.pressure = BackPressure(self._settings, outbox)
        settings, self._status = services.settings, services.monitor.status
        self._decoder = Decoder(
            settings.input, settings.topics.input, keyed=settings.window.per_key
        )
        self._keys = KeyPlacement(settings, self._status.topic.partitions)
        self._shards: Sequence[OwnedShard] = ()
        self._stirred: set[OwnedShard] = set()  # those that may have changed since a checkpoint
        self._positions: dict[OwnedShard, dict[int, int]] = {}
        self._retry_at: float | None = None
        self._moves_time: bool | None = None

    def run(self, threads: ThreadGroup) -> None:
        settings, clients = self._settings, self._services.clients
        with ExitStack() as stack:
            sizes = {settings.topics.input: FetchSize(is_left_alone=is_set_in(settings.kafka))}
            if self._relay:  # trees hardly compress, and a new reader would repeat their chunks
                sizes[self._relay.topic] = FetchSize(is_left_alone=True)
            self._sources = {
                topic: stack.enter_context(closing(Source(clients, topic, size)))
                for topic, size in sizes.items()
            }
            self._input = self._sources[settings.topics.input]
            while not threads.stopping.is_set():
                threads.expect()
                self._turn()

    def _turn(self) -> None:
        status = self._services.monitor.status
        if self._owned.all is not self._shards:
            self._adopt(self._owned.all)
        self._limit()
        if not self.pressure.may_read:
            time.sleep(0.002)
        elif behind := [shard for shard in self._stirred if shard.state.builder.is_behind]:
            for shard in behind:
                shard.state.builder.flow(now())
                self._stir(shard)
        else:
            until = time.monotonic() + TURN_SECONDS
            while self._read() and self.pressure.may_read and time.monotonic() < until:
                pass
        if status is not self._status:  # after reading, or a busy partition is never caught up
            self._tick(status)
        if self._stirred and self.pressure.is_checkpoint_due(self._shards, self._input):
            self._checkpoint()

    def _adopt(self, shards: Sequence[OwnedShard]) -> None:
        for shard in set(shards) - set(self._shards):
            self._keys.recall(shard.number, shard.state.window_keys())
        self._shards, self._stirred = shards, set(shards)
        self._positions = {shard: self._positions.get(shard, {}) for shard in shards}
        for source in self._sources.values():
            source.assign(shards)

    def _limit(self) -> None:
        if self.pressure.measure(self._shards, self._can_move_time):
            for shard in self._shards:
                shard.state.compact()
            self._stirred.update(self._shards)
        ahead = self.pressure.ahead(self._shards) | (self._relay.ahead() if self._relay else set())
        for topic, source in self._sources.items():
            paused = set(source.shards) if self.pressure.is_starved else set()
            source.pause_only(
                paused | {at for name, at in ahead if name == topic and at in source.shards}
            )

    def _can_move_time(self) -> bool:
        """Whether the input has a record that seals a pane. Kafka is asked once for each status."""
        if self._moves_time is None:
            times = [time for shard in self._shards if (time := shard.state.builder.next_seal_time)]
            self._moves_time = False
            with suppress(Outage):
                partitions = self._status.ends
                self._moves_time = bool(times) and self._input.has_record_after(
                    partitions, min(times)
                )
        return self._moves_time

    def _read(self) -> bool:
        """Read one batch. Returns whether more is waiting."""
        if self._relay and (panes := self._sources[self._relay.topic]).shards:
            self.pressure.count_bytes(self._relay.receive(panes))
            self._stir(panes.shards[0])
        if self._retry_at and time.monotonic() < self._retry_at:
            time.sleep(WAIT_SECONDS)
            return False
        if messages := self._input.fetch(WAIT_SECONDS):
            started, metrics = time.perf_counter(), self._services.metrics
            try:
                batch = self._decoder.decode_messages(messages)
            except Outage as outage:
                if not self._retry_at:
                    log.warning("%s; input waits, and the worker keeps trying", outage)
                self._retry_at = time.monotonic() + REGISTRY_RETRY_SECONDS
                return False
            self._retry_at = None
            metrics.decoding_seconds.observe(time.perf_counter() - started)
            metrics.last_record_timestamp_seconds.set_to_current_time()
            self._keys.check(batch)
            for first, stop in pairwise(run_bounds(batch.partitions)):
                shard = self._input.shards[int(batch.partitions[first])]
                shard.state.builder.read(batch[first:stop], now())
                self._stir(shard)
            self.pressure.count(batch, self._keys.heard)
        self._stirred.update(self._input.done())
        return self._input.has_backlog

    def _stir(self, shard: OwnedShard) -> None:
        self._stirred.add(shard)
        if shard.state.builder.is_full:
            self.pressure.require_checkpoint()

    def _checkpoint(self) -> None:
        started, checkpoints = time.thread_time(), {}
        for shard in self._stirred:
            builder = shard.state.builder
            if builder.has_news or builder.positions != self._positions[shard]:
                checkpoints[shard] = builder.checkpoint()
                self._positions[shard] = checkpoints[shard].positions
                if self._relay:
                    self._relay.sent(checkpoints[shard])
        self._stirred = {shard for shard in checkpoints if shard.state.builder.is_behind}
        self._outbox.put_checkpoints(checkpoints)
        self._keys.count_afresh()
        changes = sum(len(each.events) + len(each.edits) for each in checkpoints.values())
        self.pressure.checkpointed(time.thread_time() - started, changes)

    def _tick(self, status: TopicStatus) -> None:
        """Check the topics, pick up new partitions, and let connected time pass."""
        settings, seconds = self._settings, status.at - self._status.at
        seconds = seconds if seconds < LOST_AFTER_SECONDS / 2 else 0  # an outage isn't time
        self._status, self._moves_time = status, None
        for shard in self._shards[:1]:
            require_fit(shard.state.store.manifest, settings, status.topic)
            control_id = shard.state.store.manifest.control_topic_id
            if status.control is None or ids_differ(control_id, status.control.id):
                raise Outage(f"the control topic {settings.control_topic} was deleted or recreated")
        partitions = self._relay.partitions if self._relay else status.topic.partitions
        for shard in self._shards:
            builder = shard.state.builder
            for partition in source_of(settings, shard.number, partitions)[1]:
                if partition not in builder.offsets:
                    log.info("partition %d was added to the input", partition)
                    builder.add_partition(partition, 0)
                    self._sources[shard.topic].assign(self._shards)
            if self._relay:
                self._relay.follow(shard)
            builder.tick(seconds, status.ends, now(), self.pressure.is_starved)
            read = builder.input_offsets.items()
            shard.lag = sum(max(status.ends.get(at, 0) - offset, 0) for at, offset in read)
            self._stir(shard)
