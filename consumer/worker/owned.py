"""The shards that this worker runs."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field

from consumer.settings import Settings
from consumer.windows.shard import Shard
from consumer.worker.partner_table import PartnerTable


@dataclass(eq=False)
class OwnedShard:
    number: int
    state: Shard
    topic: str
    """The one that it reads: the input or, for the window's owner under `parallel`, the panes."""
    has_window: bool = True
    """False for a reader under `parallel`."""
    tables: dict[str, PartnerTable] = field(default_factory=dict)
    """By schedule id."""
    leaving: threading.Event = field(default_factory=threading.Event)
    """Set once it is to be given up. It cancels the shard's queries."""
    lag: int = 0
    """Input offsets that it has yet to read."""
    exported: set[str] = field(default_factory=set)
    """The schedules whose rows may be among the gauges."""

    def __post_init__(self) -> None:
        manifest = self.state.store.manifest
        self.control_offsets = manifest.control_offsets.copy()
        """How far the control thread has read for it."""
        self.inherited = {
            (each.partition, each.offset): each.starts for each in manifest.open_requests
        }
        """The starts of each request that its last owner left open, until it is read again."""


class OwnedShards:
    """`all` is replaced, never changed, so a thread sees a change by comparing it with the last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.all: tuple[OwnedShard, ...] = ()
        self.has_due = threading.Event()
        """Set when one of them may have a new window to mine."""

    def add(self, shards: Iterable[OwnedShard]) -> None:
        with self._lock:
            self.all = tuple(sorted([*self.all, *shards], key=lambda shard: shard.number))
        self.has_due.set()

    def remove(self, shards: Iterable[OwnedShard]) -> None:
        with self._lock:
            gone = set(shards)
            self.all = tuple(shard for shard in self.all if shard not in gone)


def source_of(settings: Settings, shard: int, partitions: int) -> tuple[str, range]:
    """The topic that a shard reads, and which of its partitions."""
    if settings.window.per_key:
        return settings.topics.input, range(shard, shard + 1)
    if settings.panes_topic and shard:
        return settings.topics.input, range(shard - 1, shard)
    return settings.panes_topic or settings.topics.input, range(partitions)
