"""A shard's poll loop: read, sort into panes, and hand the changes to the committer."""

import logging
import threading
import time

from consumer.changelog.manifest import Manifest
from consumer.changelog.shape import require_fit
from consumer.errors import Outage
from consumer.kafka.lookout import LOST_AFTER_SECONDS, Sighting
from consumer.windows.event_clock import now
from consumer.windows.intake import Intake
from consumer.worker.committer import Committer
from consumer.worker.outbox import Outbox
from consumer.worker.services import Services
from consumer.worker.source import BATCH_RECORDS, Source

log = logging.getLogger(__name__)

WAIT_SECONDS = 0.02
TURN_SECONDS = 0.02
# The least and the most between two cuts. In a backlog, results are old news either way.
CUT_SECONDS = (0.05, 1.0)
BACKLOG_CUT_SECONDS = (0.25, 5.0)
CUT_COST_FACTOR = 50  # with many keys a cut is dear, so cuts come less often
# Reading waits once this much is uncommitted.
MOST_RECORDS = 1_000_000
MOST_BYTES = 64 * 1024 * 1024


class Ingestion:
    def __init__(
        self,
        services: Services,
        manifest: Manifest,
        source: Source,
        intake: Intake,
        committer: Committer,
        outbox: Outbox,
    ) -> None:
        self._services, self._manifest = services, manifest
        self._source, self._intake = source, intake
        self._committer, self._outbox = committer, outbox
        self._sighting = services.lookout.sighting
        self._handed_over = intake.positions()
        self._cut_at = self._pause = 0.0
        self._has_backlog = False
        self._records = self._bytes = 0
        self.alive_at = time.monotonic()
        self.lag = 0

    @property
    def open_baskets(self) -> int:
        return self._intake.open_baskets

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self.alive_at = time.monotonic()
            sighting = self._services.lookout.sighting
            if self._is_full():
                time.sleep(0.002)
            elif self._intake.held_back:
                self._intake.flow(now())
            elif self._has_backlog:
                self._read_for_a_turn()
            else:
                self._read(WAIT_SECONDS)
            if sighting is not self._sighting:
                self._heed(sighting)  # after reading, or a busy partition would never be caught up
            if self._is_time_to_cut():
                with self._services.python_turns.take():
                    self.cut()

    def cut(self) -> None:
        """Hand over all that has changed, if the outbox has room for it."""
        if not self._outbox.has_room_for_changes:
            return
        started = time.thread_time()
        changes = self._intake.cut()
        self._outbox.put_changes(changes)
        self._handed_over, self._records, self._bytes = changes.positions, 0, 0
        cost = (time.thread_time() - started) * self._services.running_shards
        self._cut_at, self._pause = time.monotonic(), CUT_COST_FACTOR * cost

    def _read_for_a_turn(self) -> None:
        with self._services.python_turns.take():
            until = time.monotonic() + TURN_SECONDS
            while self._has_backlog and not self._is_full() and time.monotonic() < until:
                self._read(0)

    def _read(self, seconds: float) -> None:
        over_limit = self._services.full.is_set()
        self._source.pause_only(set(self._intake.read) if over_limit else self._intake.ahead())
        records, reached = self._source.read(seconds)
        self._has_backlog = bool(records and records.size == BATCH_RECORDS)
        if records:
            self._intake.add(records, now())
            self._records += records.size
            self._bytes += sum(map(len, records.sources))
        self._intake.read |= reached

    def _is_full(self) -> bool:
        return self._records >= MOST_RECORDS or self._bytes >= MOST_BYTES or self._intake.is_full

    def _is_time_to_cut(self) -> bool:
        if not self._is_full():
            least, most = BACKLOG_CUT_SECONDS if self._has_backlog else CUT_SECONDS
            if time.monotonic() - self._cut_at < min(max(self._pause, least), most):
                return False
            if not self._intake.has_news and self._intake.positions() == self._handed_over:
                self._records = self._bytes = 0  # the event clock has them, and bounds them
                return False
        return self._outbox.has_room_for_changes and self._committer.keeps_up

    def _heed(self, sighting: Sighting) -> None:
        """Check the topic, pick up new partitions, and let connected time pass."""
        settings, read = self._services.settings, self._intake.read
        require_fit(self._manifest, settings, sighting.topic)
        if sighting.control_id != self._manifest.control_topic_id:
            raise Outage(f"the control topic {settings.control_topic} was deleted or recreated")
        if not settings.window.per_key:
            for partition in sighting.ends.keys() - read.keys():
                log.info("partition %d was added to the input", partition)
                self._intake.add_partition(partition, 0)
                self._source.start({partition: 0})
        seconds, self._sighting = sighting.at - self._sighting.at, sighting
        self.lag = sum(max(sighting.ends.get(at, 0) - offset, 0) for at, offset in read.items())
        # A long break between sightings was an outage, which doesn't count as time.
        self._intake.tick(seconds if seconds < LOST_AFTER_SECONDS / 2 else 0, sighting.ends, now())
