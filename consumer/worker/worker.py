"""The worker's life: get ready, serve the group until told to stop, and leave cleanly."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import TypeVar

from consumer.changelog.shape import too_few_shards
from consumer.errors import Outage
from consumer.kafka.admin import Admin, KafkaAdmin
from consumer.kafka.clients import Clients
from consumer.kafka.lookout import Lookout
from consumer.kafka.topics import prepare_topics, require_input, shard_count
from consumer.settings import Settings
from consumer.telemetry.metrics import Metrics
from consumer.telemetry.server import serve
from consumer.worker.crew import Crew
from consumer.worker.garbage import collect_garbage
from consumer.worker.gauges import take_stock
from consumer.worker.services import Services
from consumer.worker.shards import Shards
from consumer.worker.weights import WeightSource
from miner import Cancelled, load_kernels

Value = TypeVar("Value")

log = logging.getLogger(__name__)

STUCK_SECONDS = 60.0


class Worker:
    def __init__(self, settings: Settings, admin: Admin | None = None) -> None:
        """`admin` is for the demo, whose broker has none."""
        self._settings = settings
        self._clients = Clients(settings)
        self._admin = admin
        self.metrics = Metrics()
        self.metrics.schedules.set(len(settings.schedule))
        self._weights = WeightSource(settings.weights, self.metrics.bad_weights)
        self._crew = Crew("worker")
        self._told_to_stop = False
        self._preparing = "starting"
        self._serving: tuple[Shards, Lookout] | None = None
        self._alive_at = time.monotonic()

    @property
    def ready(self) -> bool:
        return self._why_unready() is None

    @property
    def has_begun(self) -> bool:
        """Whether it has gone to join the group. Until then it has nothing to finish."""
        return self._serving is not None or self._preparing == "stopping"

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self._told_to_stop = True

    def run(self) -> None:
        """Until `stop`, or a `Failure` that waiting can't mend."""
        settings, registry = self._settings, self.metrics.registry
        with serve(settings.metrics, registry, self._why_unhealthy, self._why_unready) as port:
            log.info("%s is starting; metrics are on port %d", settings.name, port)
            self._crew.attend(self._prepare_and_serve)
            self._crew.stopping.set()
            self._crew.join(1)
        if self._crew.error:
            raise self._crew.error
        log.info("stopped")

    def _prepare_and_serve(self) -> None:
        self._preparing = "Kafka is unreachable"
        admin, lookout, count = self._patiently(self._connect)
        self.metrics.shards_expected.set(count)
        self.metrics.broker_reachable.set(1)
        self._crew.start("lookout", partial(lookout.run, self._crew.stopping))
        self._load()
        with closing(self._clients.member()) as member:
            services = Services(
                self._settings, self._clients, admin, self.metrics, lookout, self._weights
            )
            self._serve(Shards(member, services, count), services)

    def _connect(self) -> tuple[Admin, Lookout, int]:
        settings = self._settings
        self._clients.require_broker(timeout=3)
        admin = self._admin or KafkaAdmin(self._clients, settings.topics.replication_factor)
        count = shard_count(settings, require_input(admin, settings))
        prepare_topics(admin, settings, count)
        changelog = admin.describe(settings.changelog_topic)
        if changelog and changelog.partitions < count:
            raise too_few_shards(settings, changelog.partitions, count)
        return admin, Lookout(self._clients, admin, settings), count

    def _load(self) -> None:
        """All that is slow comes before joining, so that a member is always fit to take over."""
        self._preparing = "loading the kernels and the weights"
        if topic := self._settings.weights.topic:
            follow = partial(self._weights.follow, self._clients, topic, self._crew.stopping)
            self._crew.start("weights", follow)
        load_kernels()
        while not self._weights.loaded.wait(0.1):
            self._check_running()
        self._crew.start("garbage", partial(collect_garbage, self._crew.stopping))

    def _serve(self, shards: Shards, services: Services) -> None:
        self._alive_at = time.monotonic()
        self._serving = shards, services.lookout
        try:
            while True:
                self._check_running()
                self._alive_at = time.monotonic()
                shards.poll(0.05)
                take_stock(shards.owned(), services)
        finally:
            self._serving, self._preparing = None, "stopping"
            shards.stop([shard.number for shard in shards.owned()])

    def _patiently(self, call: Callable[[], Value]) -> Value:
        while True:
            self._check_running()
            try:
                return call()
            except Outage as outage:
                log.warning("Kafka is unreachable; retrying (%s)", outage)
                time.sleep(0.5)

    def _check_running(self) -> None:
        if self._told_to_stop or self._crew.stopping.is_set():
            raise Cancelled

    def _why_unready(self) -> str | None:
        if (serving := self._serving) is None:
            return self._preparing
        shards, lookout = serving
        if not lookout.reachable:
            return "Kafka is unreachable"
        if not shards.joined:
            return "joining the group"
        restoring = [shard.number for shard in shards.owned() if not shard.running]
        return f"restoring shards {restoring}" if restoring else None

    def _why_unhealthy(self) -> str | None:
        if (serving := self._serving) is None:
            return None
        running = [parts for shard in serving[0].owned() if (parts := shard.running)]
        oldest = min([self._alive_at, *(ingestion.alive_at for ingestion, _ in running)])
        silent = time.monotonic() - oldest
        return f"a poll loop has been stuck for {silent:.0f} s" if silent > STUCK_SECONDS else None
