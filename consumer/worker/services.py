"""What a worker has from its start to its end."""

from dataclasses import dataclass
from typing import Any

from consumer.kafka.admin import Admin
from consumer.kafka.clients import Clients
from consumer.kafka.monitor import TopicMonitor
from consumer.settings import Settings
from consumer.telemetry.metrics import Metrics
from consumer.worker.weights import WeightSource
from miner import Catalog


@dataclass
class Services:
    settings: Settings
    clients: Clients
    admin: Admin
    metrics: Metrics
    monitor: TopicMonitor
    weights: WeightSource
    catalog: Catalog | None
    group_metadata: Any = None
    """Our place in the group. The main thread keeps it fresh: the client lets no other ask while
    one polls."""
