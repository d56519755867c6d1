"""Whether a worker would read again, after a reset, all that the stored window was made from."""

from collections.abc import Mapping
from contextlib import closing, suppress

from confluent_kafka import Consumer

from consumer.changelog.frames import Damaged, Newer
from consumer.changelog.reader import ChangelogReader
from consumer.changelog.rows import OpenPane, SealedPane, rows_of
from consumer.changelog.store import Store
from consumer.grid import PaneGrid
from consumer.kafka.admin import Topic
from consumer.kafka.clients import Clients
from consumer.kafka.scan import SCANNING, earliest_offsets, offsets_at
from consumer.kafka.start import start_offsets
from consumer.kafka.topic_ids import ids_differ
from consumer.settings import Settings, WindowSettings

GRID_FIELDS = ("pane_seconds", "pane_origin", "time_zone")


def can_be_read_again(clients: Clients, settings: Settings, topic: Topic, shards: int) -> bool:
    """It changes nothing. A shard that can't be opened has nothing to lose."""
    with (
        closing(clients.reader(**SCANNING)) as reader,
        ChangelogReader(clients, settings.changelog_topic) as changelog,
    ):
        if settings.input.start == "window":  # it goes back as far as a window needs
            earliest = earliest_offsets(reader, settings.topics.input, range(topic.partitions))
        else:
            earliest = start_offsets(clients, settings, range(topic.partitions))
        for shard in range(shards):  # one at a time: together they may not fit in memory
            with suppress(Damaged, Newer):
                store = Store.restore(*changelog.read_live([shard], fenced=False)[shard])
                if not _is_covered(store, reader, settings.topics.input, topic, earliest):
                    return False
    return True


def _is_covered(
    store: Store, reader: Consumer, name: str, topic: Topic, earliest: Mapping[int, int]
) -> bool:
    panes: list[SealedPane | OpenPane] = [
        *rows_of(store.rows, SealedPane),
        *rows_of(store.rows, OpenPane),
    ]
    if not panes or not (shape := store.manifest.shape):
        return True
    if shape["topics.input"] != name or ids_differ(store.manifest.topic_id, topic.id):
        return False
    if "window.pane_seconds" not in shape:
        ranges = (each for pane in panes for each in pane.ranges)
        return all(first >= earliest.get(at, 0) for at, first, end in ranges if first < end)
    # Time panes keep no offsets. A partition that has lost records must still reach back before
    # the window, by Kafka's timestamps. The grid is the stored one: the settings may have changed.
    stored = {field: shape.get(f"window.{field}") for field in GRID_FIELDS}
    start = PaneGrid(WindowSettings.model_validate(stored)).start_of(min(p.number for p in panes))
    read = store.manifest.offsets if shape.get("window.per_key") else earliest
    cut = [at for at in read if earliest.get(at)]
    firsts = offsets_at(reader, name, cut, max(start, 0)) if cut else {}
    return all(first > earliest[at] for at, first in firsts.items())
