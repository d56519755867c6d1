"""The worker's life: get ready, serve the group until told to stop, and leave cleanly."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import TypeVar

from consumer.changelog.fit import require_stored_fit
from consumer.decoding.decoder import Decoder
from consumer.errors import Outage
from consumer.files.catalog import read_catalog
from consumer.kafka.admin import Admin, KafkaAdmin
from consumer.kafka.clients import Clients
from consumer.kafka.monitor import TopicMonitor
from consumer.kafka.topics import prepare_topics, require_input, shard_count
from consumer.panes.loading import load_stages
from consumer.panes.rules import PaneRules
from consumer.settings import Settings
from consumer.telemetry.metrics import Metrics
from consumer.telemetry.server import serve
from consumer.worker.gauges import update_gauges
from consumer.worker.gc_tuning import collect_garbage
from consumer.worker.group import Membership
from consumer.worker.services import Services
from consumer.worker.threads import ThreadGroup
from consumer.worker.weights import WeightSource
from miner import Cancelled, load_kernels

Value = TypeVar("Value")

log = logging.getLogger(__name__)

POLL_SECONDS = 0.05


class Worker:
    def __init__(self, settings: Settings, admin: Admin | None = None) -> None:
        """`admin` is for the demo, whose broker has none."""
        self._settings = settings
        self._clients = Clients(settings)
        self._admin = admin
        self.metrics = Metrics()
        self.metrics.schedules.set(len(settings.schedule))
        self._weights = WeightSource(settings.weights, self.metrics.bad_weights)
        self._catalog = read_catalog(settings.catalog)
        settings.require_columns(self._catalog or ())
        self._threads = ThreadGroup()
        self._told_to_stop = False
        self._preparing = "starting"
        self._serving: tuple[Membership, TopicMonitor] | None = None
        self.has_begun = False
        """Whether it has gone to join the group. Until then it has nothing to finish."""

    @property
    def ready(self) -> bool:
        return self._why_unready() is None

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self._told_to_stop = True

    def run(self) -> None:
        """Until `stop`, or a `Failure` that waiting can't mend."""
        settings, registry = self._settings, self.metrics.registry
        with serve(settings.metrics, registry, self._why_unhealthy, self._why_unready) as port:
            log.info("%s is starting; metrics are on port %d", settings.name, port)
            self._threads.attend(self._prepare_and_serve)
            self._threads.stopping.set()
            self._threads.join(1)
        if self._threads.error:
            raise self._threads.error
        log.info("stopped")

    def _prepare_and_serve(self) -> None:
        self._preparing = "Kafka is unreachable"
        services = self._through_outages(self._connect)
        self.metrics.broker_reachable.set(1)
        self._threads.start("monitor", partial(services.monitor.run, self._threads.stopping))
        self._load()
        self.has_begun = True
        with closing(self._through_outages(self._clients.member)) as member:
            self._serve(Membership(member, services), services)

    def _connect(self) -> Services:
        """Settings that the stored window refuses fail here, and not at a takeover."""
        settings, clients = self._settings, self._clients
        clients.require_broker(timeout=3)
        admin = self._admin or KafkaAdmin(clients, settings.topics.replication_factor)
        require_stored_fit(clients, admin, settings)
        count = shard_count(settings, require_input(admin, settings))
        prepare_topics(admin, settings, count)
        self.metrics.shards_expected.set(count)
        monitor = TopicMonitor(clients, admin, settings)
        return Services(
            settings, clients, admin, self.metrics, monitor, self._weights, self._catalog
        )

    def _load(self) -> None:
        """All that is slow comes before joining, so that a member is always fit to take over."""
        self._preparing, settings = "loading the kernels and the weights", self._settings
        if topic := settings.weights.topic:
            follow = partial(self._weights.follow, self._clients, topic, self._threads.stopping)
            self._threads.start("weights", follow)
        load_kernels(schedule.query for schedule in settings.schedule)
        Decoder(settings.input, settings.topics.input, keyed=settings.window.per_key).load()
        load_stages(PaneRules.of(settings))
        while not self._weights.loaded.wait(0.1):
            self._check_running()
        self._threads.start("gc", partial(collect_garbage, self._threads.stopping))

    def _serve(self, membership: Membership, services: Services) -> None:
        self._serving = membership, services.monitor
        try:
            membership.join()
            while True:
                self._threads.expect()
                self._check_running()
                membership.poll(POLL_SECONDS)
                self._clients.require_sound()
                tenure = membership.tenure
                is_full = bool(tenure and tenure.reading and tenure.reading.pressure.is_over_limit)
                update_gauges(services, tenure.owned.all if tenure else (), is_full)
                self.metrics.owner.set(bool(membership.shards))
                self.metrics.shards_expected.set(membership.shard_count)
        finally:
            self._serving, self._preparing = None, "stopping"
            membership.leave()

    def _through_outages(self, call: Callable[[], Value]) -> Value:
        while True:
            self._check_running()
            try:
                return call()
            except Outage as outage:
                log.warning("Kafka is unreachable; retrying (%s)", outage)
                time.sleep(0.5)

    def _check_running(self) -> None:
        if self._told_to_stop or self._threads.stopping.is_set():
            raise Cancelled

    def _why_unready(self) -> str | None:
        if (serving := self._serving) is None:
            return self._preparing
        membership, monitor = serving
        if not monitor.reachable:
            return "Kafka is unreachable"
        if not membership.has_joined:
            return "joining the group"
        running = membership.tenure.owned.all if membership.tenure else ()
        restoring = sorted(membership.shards - {shard.number for shard in running})
        return f"restoring shards {restoring}" if restoring else None

    def _why_unhealthy(self) -> str | None:
        if (serving := self._serving) is None:
            return None
        tenure = serving[0].tenure
        stuck = self._threads.stuck or (tenure.threads.stuck if tenure else None)
        return f"the thread {stuck!r} is stuck" if stuck else None
