"""A shard's poll loop: read, sort into panes, and hand the changes to the committer."""

import logging
import threading
import time

from consumer.changelog.manifest import Manifest
from consumer.changelog.shape import require_fit
from consumer.kafka.lookout import LOST_AFTER_SECONDS, Sighting
from consumer.windows.event_clock import now
from consumer.windows.intake import Intake
from consumer.worker.committer import Committer
from consumer.worker.outbox import Outbox
from consumer.worker.services import Services
from consumer.worker.source import Source

log = logging.getLogger(__name__)

COMMIT_SECONDS = 0.05
LONGEST_COMMIT_SECONDS = 1.0
CUT_COST_FACTOR = 20  # with many keys a cut is dear, so cuts come less often
# Reading waits once this much is uncommitted.
MOST_RECORDS = 200_000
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
        self._next_cut = 0.0
        self._records = self._bytes = 0
        self.alive_at = time.monotonic()
        self.lag = 0

    @property
    def open_baskets(self) -> int:
        return self._intake.open_baskets

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self.alive_at = time.monotonic()
            if (sighting := self._services.lookout.sighting) is not self._sighting:
                self._heed(sighting)
            if self._is_full():
                time.sleep(0.002)
            elif self._intake.held_back:
                self._intake.flow(now())
            else:
                self._read()
            if self._is_time_to_cut():
                self.cut()

    def cut(self) -> None:
        """Hand over all that has changed, if the outbox has room for it."""
        if not self._outbox.has_room_for_changes:
            return
        started = time.thread_time()
        changes = self._intake.cut()
        self._outbox.put_changes(changes)
        self._handed_over, self._records, self._bytes = changes.positions, 0, 0
        pause = max(COMMIT_SECONDS, CUT_COST_FACTOR * (time.thread_time() - started))
        self._next_cut = time.monotonic() + min(pause, LONGEST_COMMIT_SECONDS)

    def _read(self) -> None:
        over_limit = self._services.full.is_set()
        self._source.pause_only(set(self._intake.read) if over_limit else self._intake.ahead())
        records, reached = self._source.read()
        if records:
            self._intake.add(records, now())
            self._records += records.size
            self._bytes += sum(map(len, records.sources))
        self._intake.read |= reached

    def _is_full(self) -> bool:
        return self._records >= MOST_RECORDS or self._bytes >= MOST_BYTES or self._intake.is_full

    def _is_time_to_cut(self) -> bool:
        if not self._is_full():
            if time.monotonic() < self._next_cut:
                return False
            if not self._intake.has_news and self._intake.positions() == self._handed_over:
                self._records = self._bytes = 0  # the event clock has them, and bounds them
                return False
        return self._committer.keeps_up

    def _heed(self, sighting: Sighting) -> None:
        """Check the topic, pick up new partitions, and let connected time pass."""
        settings, read = self._services.settings, self._intake.read
        require_fit(self._manifest, settings, sighting.topic)
        if not settings.window.per_key:
            for partition in sighting.ends.keys() - read.keys():
                log.info("partition %d was added to the input", partition)
                self._intake.add_partition(partition, 0)
                self._source.start({partition: 0})
        seconds, self._sighting = sighting.at - self._sighting.at, sighting
        unread = {at: max(sighting.ends.get(at, offset) - offset, 0) for at, offset in read.items()}
        self.lag = sum(unread.values())
        if seconds < LOST_AFTER_SECONDS / 2:
            caught_up = {partition for partition, offsets in unread.items() if not offsets}
            self._intake.tick(seconds, caught_up, now())
