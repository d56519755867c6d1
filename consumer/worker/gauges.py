"""Sums over a worker's shards, and the patterns that it shows."""

import time
from collections.abc import Sequence

from consumer.clock import now
from consumer.worker.answering import Answer
from consumer.worker.owned import OwnedShard
from consumer.worker.services import Services

BEHIND_OFFSETS = 1000
STALE_MS = 300_000


def update_gauges(services: Services, shards: Sequence[OwnedShard], is_over_limit: bool) -> None:
    metrics, settings = services.metrics, services.settings
    windows = [shard.state for shard in shards if shard.has_window]
    sizes = [state.size for state in windows]
    due = [(state, oldest) for state in windows if (oldest := state.oldest_due)]
    lag = sum(shard.lag for shard in shards if shard.topic == settings.topics.input)
    if not settings.window.parallel:  # there, a slow schedule holds the readers back
        lag += sum(sum(dict(state.builder.offsets).values()) - each.offsets for state, each in due)
    metrics.lag.set(lag)
    metrics.schedule_delay_seconds.set(
        max((time.monotonic() - each.since for _, each in due), default=0)
    )
    metrics.shards.set(len(shards))
    metrics.broker_reachable.set(services.monitor.reachable)
    metrics.schedules.set(len(windows[0].schedules if windows else settings.schedule))
    metrics.open_baskets.set(sum(shard.state.builder.open_baskets for shard in shards))
    metrics.windows.set(sum(size.windows for size in sizes))
    metrics.window_baskets.set(sum(size.baskets for size in sizes))
    metrics.window_items.set(sum(size.items for size in sizes))
    metrics.pending_baskets.set(sum(size.pending for size in sizes))
    metrics.window_end_timestamp_seconds.set(max((size.end for size in sizes), default=0) / 1000)
    metrics.window_bytes.set(sum(shard.state.size.nbytes for shard in shards))
    metrics.window_full.set(is_over_limit)
    if not windows:
        metrics.top_patterns.clear()


def show_patterns(services: Services, shard: OwnedShard, answers: Sequence[Answer]) -> None:
    """Export each schedule's newest rows, unless they are the past: a replay's, or aged out."""
    if services.settings.window.per_key or not shard.has_window:
        return
    gauges = services.metrics.top_patterns
    is_behind = shard.lag > BEHIND_OFFSETS or shard.state.has_due
    newest = {
        answer.question.id or "": answer for answer in answers if answer.question.is_scheduled
    }
    stale_before = now() - STALE_MS - 2 * (services.settings.window.pane_ms or 0)
    for id, answer in newest.items():
        is_stale = is_behind and (answer.window_end or now()) < stale_before
        gauges.show(id, () if is_stale else answer.exported)
    for id in shard.exported - {schedule.id for schedule in shard.state.schedules}:
        gauges.show(id, ())
    shard.exported = {schedule.id for schedule in shard.state.schedules} | newest.keys()
    if shard.state.has_aged_out:
        gauges.clear()
