"""What a worker lends to each of its shards."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from consumer.kafka.admin import Admin
from consumer.kafka.clients import Clients
from consumer.kafka.lookout import Lookout
from consumer.settings import Settings
from consumer.telemetry.metrics import Metrics
from consumer.worker.weights import WeightSource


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
    full: threading.Event = field(default_factory=threading.Event)
    """Set while the shards together are past `limits.window_bytes`."""
    turns: defaultdict[str, threading.Lock] = field(
        default_factory=lambda: defaultdict(threading.Lock)
    )
    """One query of each sort runs at a time, so memory doesn't grow with the number of shards."""
