"""One tenure of one shard: fence the last owner, restore, and run until stopped or failed."""

import logging
import threading
import time
from contextlib import ExitStack, closing
from functools import partial

from consumer.changelog.frames import Damaged, Newer
from consumer.changelog.reader import ChangelogReader
from consumer.changelog.shape import WAY_OUT, require_fit, shape_of
from consumer.changelog.store import Store
from consumer.errors import Failure
from consumer.kafka.admin import Topic
from consumer.kafka.topics import Room, prepare_topics, require_input, shard_count
from consumer.kafka.transactions import Transactions
from consumer.windows.intake import Intake
from consumer.worker.answering import Answerer
from consumer.worker.committer import Committer
from consumer.worker.crew import Crew
from consumer.worker.ingestion import Ingestion
from consumer.worker.keys import WindowKeys
from consumer.worker.outbox import Outbox
from consumer.worker.requests import RequestDesk
from consumer.worker.scheduling import run_timers
from consumer.worker.services import Services
from consumer.worker.source import Source
from miner import PaneTree

log = logging.getLogger(__name__)


class Shard:
    """Starts at once, on threads of its own. Whatever ends it, its memory goes with it.

    restoring -> running -> ended: a clean stop commits once more, and any other end doesn't.
    """

    def __init__(self, number: int, services: Services) -> None:
        self.number = number
        self._services = services
        self._settings = services.settings
        self._crew = Crew(f"shard {number}")
        self._abandoned = threading.Event()
        self._thread = threading.Thread(target=self._live, name=f"shard {number}", daemon=True)
        self.running: tuple[Ingestion, Committer] | None = None
        self.ended_at: float | None = None
        self._thread.start()

    @property
    def error(self) -> Exception | None:
        return self._crew.error

    def stop(self) -> None:
        self._crew.stopping.set()

    def abandon(self) -> None:
        """Stop without a last commit: the shard is no longer ours, or the broker is away."""
        self._abandoned.set()
        self.stop()

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _live(self) -> None:
        self._crew.attend(self._restore_and_run)
        self.running, self.ended_at = None, time.monotonic()

    def _restore_and_run(self) -> None:
        services, settings = self._services, self._settings
        topic = require_input(services.admin, settings)
        room = prepare_topics(services.admin, settings, shard_count(settings, topic))
        keys = None
        if settings.window.per_key:
            keys = WindowKeys(settings, self.number, topic.partitions)
        with ExitStack() as stack:
            source = stack.enter_context(closing(Source(services, keys)))
            transactions = stack.enter_context(closing(self._transactions(room)))
            store, fenced_at = self._restore(transactions, topic)
            committer = Committer(services, self.number, store, transactions, room)
            intake = self._resume(store, source, topic)
            committer.apply(intake.cut())
            if keys:
                keys.recall(committer.windows.all_keys())
            seconds = time.perf_counter() - fenced_at
            services.metrics.restore_seconds.observe(seconds)
            baskets = committer.windows.totals.baskets + committer.windows.totals.pending
            log.info("shard %d restored %d baskets in %.3f s", self.number, baskets, seconds)

            outbox = Outbox(store.manifest.attempt, self._crew.stopping)
            ingestion = Ingestion(services, store.manifest, source, intake, committer, outbox)
            answerer = Answerer(services, committer.moves, room.output, self._crew.stopping)
            place = self.number, shard_count(settings, topic)
            desk = RequestDesk(services, place, store.manifest, committer.windows, answerer, outbox)
            self._run(ingestion, committer, answerer, desk, outbox)

    def _transactions(self, room: Room) -> Transactions:
        services = self._services
        return Transactions(
            services.clients,
            self._settings,
            self.number,
            min(room),
            lambda: services.group_metadata,
            self._abandoned,
        )

    def _restore(self, transactions: Transactions, topic: Topic) -> tuple[Store, float]:
        """The stored state, and the moment at which the last owner was shut out."""
        name, stopping = self._settings.changelog_topic, self._crew.stopping
        with ChangelogReader(self._services.clients, name, self.number, stopping) as reader:
            reader.connect()
            transactions.fence()
            fenced_at = time.perf_counter()
            where = f"partition {self.number} of the changelog {name}"
            try:
                store = Store.restore(*reader.read_live())
            except Damaged as damage:
                raise Failure(f"{where} is damaged: {damage}. {WAY_OUT}") from None
            except Newer as newer:
                raise Failure(f"a later release wrote {where}: {newer}") from None
        require_fit(store.manifest, self._settings, topic)
        store.manifest.shape, store.manifest.topic_id = shape_of(self._settings, topic), topic.id
        control = self._services.admin.describe(self._settings.control_topic)
        store.manifest.follow_control(control.id if control else None)
        return store, fenced_at

    def _resume(self, store: Store, source: Source, topic: Topic) -> Intake:
        settings = self._settings
        partitions = [self.number] if settings.window.per_key else range(topic.partitions)
        stored = store.manifest.offsets or source.earliest(partitions)
        offsets = {partition: stored.get(partition, 0) for partition in partitions}
        gap, limit = settings.input.basket_gap_seconds, settings.limits.open_baskets
        intake = Intake(settings.window, gap, limit, store.rows, self._seal)
        for partition, offset in offsets.items():
            intake.add_partition(partition, offset)
        source.start(offsets)
        return intake

    def _seal(self, lines: bytearray) -> PaneTree:
        with self._services.metrics.tree_construction_seconds.time():
            return PaneTree.from_lines(lines)

    def _run(
        self,
        ingestion: Ingestion,
        committer: Committer,
        answerer: Answerer,
        desk: RequestDesk,
        outbox: Outbox,
    ) -> None:
        crew, stopping = self._crew, self._crew.stopping
        timers = partial(run_timers, self._settings.schedule, committer.windows, answerer, outbox)
        crew.start("commits", partial(committer.run, outbox, stopping))
        crew.start("owed results", partial(committer.owed.run, answerer, outbox, stopping))
        crew.start("timers", partial(timers, stopping))
        crew.start("requests", partial(desk.run, stopping))
        self.running = ingestion, committer
        crew.attend(partial(ingestion.run, stopping))
        crew.join()
        if not crew.error and not self._abandoned.is_set():
            ingestion.cut()
            committer.commit(outbox)
