"""Sums over a worker's shards: its gauges, and the memory limit that they share."""

import logging
from collections.abc import Sequence

from consumer.worker.services import Services
from consumer.worker.shard import Shard

log = logging.getLogger(__name__)


def take_stock(shards: Sequence[Shard], services: Services) -> None:
    running = [parts for shard in shards if (parts := shard.running)]
    totals = [committer.windows.totals for _, committer in running]
    nbytes = sum(committer.nbytes for _, committer in running)
    _hold_to_limit(nbytes, services)
    services.running_shards = max(len(running), 1)
    metrics = services.metrics
    metrics.owner.set(bool(shards))
    metrics.shards.set(len(running))
    metrics.broker_reachable.set(services.lookout.reachable)
    metrics.lag.set(sum(ingestion.lag for ingestion, _ in running))
    metrics.open_baskets.set(sum(ingestion.open_baskets for ingestion, _ in running))
    metrics.windows.set(sum(len(committer.windows) for _, committer in running))
    metrics.window_baskets.set(sum(total.baskets for total in totals))
    metrics.window_items.set(sum(total.items for total in totals))
    metrics.pending_baskets.set(sum(total.pending for total in totals))
    metrics.window_bytes.set(nbytes)
    metrics.window_full.set(services.full.is_set())


def _hold_to_limit(nbytes: int, services: Services) -> None:
    """Pausing loses nothing and keeps the answers coming; stopping would be a crash loop."""
    limit = services.settings.limits.window_bytes
    if nbytes > limit and not services.full.is_set():
        log.error(
            "the windows hold %s bytes, over limits.window_bytes (%s), so input is paused. "
            "Raise the limit, shrink the window, or add workers if it is per_key",
            f"{nbytes:,}",
            f"{limit:,}",
        )
        services.full.set()
    elif nbytes <= limit and services.full.is_set():
        log.info("the windows fit in limits.window_bytes again; input resumes")
        services.full.clear()
