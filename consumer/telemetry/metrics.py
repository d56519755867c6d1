"""The catalogue of metrics. The worker, the dashboard and the docs all follow it."""

from collections.abc import Sequence
from itertools import product
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from consumer.batches.outcomes import REFUSED, SKIPPED
from consumer.telemetry.top_patterns import TopPatterns
from miner import Kind

NAMESPACE = "panemine"
KINDS = get_args(Kind)
SKIP_REASONS = [outcome.reason for outcome in SKIPPED]
DEAD_LETTER_REASONS = [outcome.reason for outcome in REFUSED]
# From a small pane's tree to a large window's restore, in steps of 1, 2.5, 5.
BUCKETS_SECONDS = [round(step * 10.0**power, 6) for power in range(-5, 3) for step in (1, 2.5, 5)]


class Metrics:
    """Every metric of one worker, on a registry of its own."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        histogram, counter, gauge = self._histogram, self._counter, self._gauge

        self.decoding_seconds = histogram(
            "decoding_seconds", "Time to turn one batch of records into baskets."
        )
        self.tree_construction_seconds = histogram(
            "tree_construction_seconds", "Time to build one pane's tree."
        )
        self.tree_update_seconds = histogram(
            "tree_update_seconds", "Time to slide a window to its new panes."
        )
        self.mining_seconds = histogram("mining_seconds", "Time to mine one query.", kind=KINDS)
        self.publishing_seconds = histogram(
            "publishing_seconds", "Time to write and commit one transaction."
        )
        self.request_seconds = histogram(
            "request_seconds", "Time from reading a request to committing its answer."
        )
        self.restore_seconds = histogram(
            "restore_seconds", "Time to restore one shard from the changelog."
        )

        self.baskets = counter("baskets", "Baskets accepted from the input.")
        self.skipped = counter(
            "skipped", "Records that gave no basket, and had no id to delete.", reason=SKIP_REASONS
        )
        self.dead_letters = counter(
            "dead_letters", "Records sent to the dead-letter topic.", reason=DEAD_LETTER_REASONS
        )
        self.results = counter(
            "results",
            "Results published.",
            trigger=("request", "schedule"),
            status=("ok", "error"),
        )
        self.shard_restarts = counter(
            "shard_restarts", "Times that a shard was dropped and restored after a failed commit."
        )
        self.bad_weights = counter("bad_weights", "Unreadable records on the weights topic.")
        self.expired_keys = counter("expired_keys", "Windows dropped because their key went quiet.")
        self.lost_requests = counter(
            "lost_requests", "Control offsets that retention removed before they were read."
        )

        self.lag = gauge("lag", "Input offsets that are unread, or wait for a schedule.")
        self.schedule_delay_seconds = gauge(
            "schedule_delay_seconds", "How long the oldest due window has waited to be mined."
        )
        self.window_end_timestamp_seconds = gauge(
            "window_end_timestamp_seconds", "The event time that the newest window reaches, or 0."
        )
        self.last_record_timestamp_seconds = gauge(
            "last_record_timestamp_seconds", "When this worker last read a record; 0 if never."
        )
        self.windows = gauge("windows", "Windows held: one, or one for each key.")
        self.window_baskets = gauge("window_baskets", "Baskets in sealed panes, over all windows.")
        self.window_items = gauge(
            "window_items", "Distinct items, summed over all windows, or over a small key's panes."
        )
        self.window_bytes = gauge("window_bytes", "Memory that the windows hold.")
        self.window_full = gauge("window_full", "1 while the windows are over the memory limit.")
        self.pending_baskets = gauge("pending_baskets", "Baskets in panes that are still filling.")
        self.open_baskets = gauge("open_baskets", "Baskets still gathering their line items.")
        self.owner = gauge("owner", "The role: 1 for an owner of shards, 0 for a standby.")
        self.shards = gauge("shards", "Shards that this worker owns and runs.")
        self.shards_expected = gauge("shards_expected", "Shards that all replicas should run.")
        self.schedules = gauge("schedules", "Schedules in the settings, and those added since.")
        self.broker_reachable = gauge("broker_reachable", "1 while a broker answers.")
        self.last_result_timestamp_seconds = gauge(
            "last_result_timestamp_seconds", "When this worker last published a result; 0 if never."
        )

        self.top_patterns = TopPatterns(NAMESPACE)
        self.registry.register(self.top_patterns)

    def _histogram(self, name: str, meaning: str, **labels: Sequence[str]) -> Histogram:
        histogram = Histogram(
            name, meaning, labels, NAMESPACE, registry=self.registry, buckets=BUCKETS_SECONDS
        )
        _start_at_zero(histogram, labels)
        return histogram

    def _counter(self, name: str, meaning: str, **labels: Sequence[str]) -> Counter:
        counter = Counter(name, meaning, labels, NAMESPACE, registry=self.registry)
        _start_at_zero(counter, labels)
        return counter

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(name, meaning, namespace=NAMESPACE, registry=self.registry)


def _start_at_zero(metric: Counter | Histogram, labels: dict[str, Sequence[str]]) -> None:
    """Prometheus sees no increase in a series that is born at 1, so an alert would miss it."""
    if labels:
        for values in product(*labels.values()):
            metric.labels(*values)
