"""What a worker lends to each of its shards."""

import threading
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from consumer.kafka.admin import Admin
from consumer.kafka.clients import Clients
from consumer.kafka.lookout import Lookout
from consumer.settings import Settings
from consumer.telemetry.metrics import Metrics
from consumer.worker.turns import Turns
from consumer.worker.weights import WeightSource

Sort = Literal["request", "every_panes", "every_seconds"]


@dataclass
class Services:
    settings: Settings
    clients: Clients
    admin: Admin
    metrics: Metrics
    lookout: Lookout
    weights: WeightSource
    group_metadata: Any = None
    """Our place in the group. The main thread keeps it fresh: the client lets no other ask while
    one polls."""
    running_shards: int = 1
    full: threading.Event = field(default_factory=threading.Event)
    """Set while the shards together are past `limits.window_bytes`."""
    mining_turns: dict[Sort, Turns] = field(
        default_factory=lambda: {sort: Turns() for sort in get_args(Sort)}
    )
    """One query of each sort runs at a time, so memory doesn't grow with the number of shards."""
    python_turns: Turns = field(default_factory=Turns)
    """For long stretches of plain Python. Threads that trade the GIL at every call drag the heap
    from core to core, and together run several times slower than one alone."""
