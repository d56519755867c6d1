"""Where a new name starts to read its input."""

from collections.abc import Collection
from contextlib import closing
from datetime import datetime

from confluent_kafka import Consumer

from consumer.clock import epoch_ms, now
from consumer.grid import PaneGrid
from consumer.kafka.clients import Clients
from consumer.kafka.scan import SCANNING, earliest_offsets, end_offsets, offsets_at, scan
from consumer.settings import Settings

TAIL_OFFSETS = 4  # enough to reach past a transaction's marker


def start_offsets(
    clients: Clients, settings: Settings, partitions: Collection[int]
) -> dict[int, int]:
    """What `input.start` means for these partitions now. Times here are Kafka's timestamps."""
    topic, start, window = settings.topics.input, settings.input.start, settings.window
    with closing(clients.reader(**SCANNING)) as reader:
        earliest = earliest_offsets(reader, topic, partitions)
        if start == "earliest":
            return earliest
        ends = end_offsets(reader, topic, partitions)
        if start == "latest":
            return ends
        spans = {partition: range(earliest[partition], ends[partition]) for partition in ends}
        if isinstance(start, datetime):
            return _offsets_from(reader, topic, spans, epoch_ms(start))
        if window.pane_ms:
            grid, grace = PaneGrid(window), round(window.grace_seconds * 1000)
            first_pane = grid.pane_of(_newest_time(reader, topic, spans) - grace) - window.panes
            return _offsets_from(reader, topic, spans, grid.start_of(first_pane))
        # A key's last baskets can be anywhere, and a basket can be any number of line items.
        if window.per_key or settings.input.basket_id:
            return earliest
        return _last_offsets(reader, topic, spans, window.panes * window.baskets_per_pane)


def _offsets_from(
    reader: Consumer, topic: str, spans: dict[int, range], time: int
) -> dict[int, int]:
    found = offsets_at(reader, topic, spans, max(time, 0))
    return {
        at: span.stop if found[at] < 0 else min(found[at], span.stop) for at, span in spans.items()
    }


def _newest_time(reader: Consumer, topic: str, spans: dict[int, range]) -> int:
    """Each partition's is the least of its last few, so that one wrong stamp doesn't decide it."""
    latest, times = now(), dict[int | None, int]()
    for message in scan(reader, topic, {at: span[-TAIL_OFFSETS:] for at, span in spans.items()}):
        times[message.partition()] = min(
            times.get(message.partition(), latest), message.timestamp()[1]
        )
    return max(times.values(), default=latest)


def _last_offsets(
    reader: Consumer, topic: str, spans: dict[int, range], count: int
) -> dict[int, int]:
    """The newest `count` offsets or a few more, over all the partitions."""

    def unread(offsets: dict[int, int]) -> int:
        return sum(span.stop - offsets[partition] for partition, span in spans.items())

    best = {partition: span.start for partition, span in spans.items()}
    early, late = 0, now() + 1
    while unread(best) > count and late - early > 1:
        offsets = _offsets_from(reader, topic, spans, middle := (early + late) // 2)
        if unread(offsets) >= count:
            best, early = offsets, middle
        else:
            late = middle
    if (total := unread(best)) > count:  # the rest share a timestamp
        return {
            at: span.stop + (best[at] - span.stop) * count // total for at, span in spans.items()
        }
    return best
