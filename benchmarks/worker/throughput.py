"""Messages a second for each shape, against a bare client on the same topic."""

import random
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import messages
from benchmarks.worker import rig
from tests.support.brokers import Broker
from tests.support.deployment import Deployment

HEADER = ["job", "records/s", "bare client", "ratio", "bytes a basket"]
COUNT_PANES = {"panes": 4, "pane_baskets": 5000}
TIME_PANES = {"panes": 4, "pane_seconds": 5, "grace_seconds": 1, "idle_seconds": 0.5}
KEYS = 2000

Row = list[object]


def small_baskets(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[Row]:
    values = messages.SMALL_BASKETS.values(count)
    with rig.deploy(broker, folder) as deployment:
        rig.fill(deployment, values)
        yield compare("small baskets, count panes", deployment, count, rounds, window=COUNT_PANES)
        yield compare("small baskets, time panes", deployment, count, rounds, window=TIME_PANES)


def keys(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[Row]:
    stores = random.Random(0).choices([f"store-{number}" for number in range(KEYS)], k=count)
    with rig.deploy(broker, folder, 6) as deployment:
        rig.fill(deployment, messages.SMALL_BASKETS.values(count), stores)
        for name, window in {
            "count panes of 100": {"panes": 4, "pane_baskets": 100},
            "time panes of 100": TIME_PANES | {"pane_seconds": KEYS / 10},
        }.items():
            job = f"{KEYS:,} keys, {name}, 6 partitions"
            yield compare(job, deployment, count, rounds, window=window | {"per_key": True})


def orders(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[Row]:
    count, plain = count // 4, messages.ORDERS.input
    with rig.deploy(broker, folder) as deployment:
        rig.fill(deployment, messages.ORDERS.values(count))
        for job, input in {
            "1 KB orders": plain,
            "1 KB orders, with `id`": plain | {"id": "order_id"},
        }.items():
            yield compare(job, deployment, count, rounds, input=input, window=COUNT_PANES)


def log_events(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[Row]:
    count //= 3
    with rig.deploy(broker, folder, 6) as deployment:
        rig.fill(deployment, messages.LOG_EVENTS.values(count), map(str, range(count)))
        for job, shape in {
            "log events, 23 `fields`, time panes, 6 partitions": messages.LOG_EVENTS,
            'the same, `fields = ["*"]`': messages.EVERY_FIELD,
        }.items():
            yield compare(job, deployment, count, rounds, input=shape.input, window=TIME_PANES)


def otlp(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[Row]:
    """Events a second, against the worker's own rate on the same events as flat JSON."""
    events, shape = messages.EVERY_FIELD.take(count // 6), messages.EVERY_FIELD
    flat: list[float] = []
    for name, input, values in [
        ("flat JSON", shape.input, shape.values(len(events))),
        ("OTLP Protobuf", {"format": "otlp"}, messages.as_otlp(events)),
        ("OTLP JSON", {"format": "otlp"}, messages.as_otlp(events, json=True)),
    ]:
        with rig.deploy(broker, folder) as deployment:
            rig.fill(deployment, values)
            rates = []
            for _ in range(rounds):
                rig.rename(deployment, input=input, window=TIME_PANES)
                rate, worker = rig.worker_rate(deployment, len(values))
                rates.append(rate * len(events) / len(values))
                assert worker.stop() == 0
        flat = flat or rates
        yield [name, rig.thousands(rates), f"{median(rates) / median(flat):.0%}"]


def line_items(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[Row]:
    with rig.deploy(broker, folder) as deployment:
        rig.fill(deployment, messages.LINE_ITEMS.values(count))
        tables = {"input": messages.LINE_ITEMS.input, "window": TIME_PANES}
        yield compare("line items, time panes", deployment, count, rounds, **tables)


def compare(job: str, deployment: Deployment, count: int, rounds: int, **tables: Any) -> Row:
    bare, ours = [], []
    for _ in range(rounds):
        bare.append(rig.bare_rate(deployment, count))
        rig.rename(deployment, **tables)
        # Over several partitions, the last few records wait for the others to go idle.
        rate, worker = rig.worker_rate(deployment, count - 1000)
        ours.append(rate)
        metrics = worker.metrics()
        assert worker.stop() == 0
    held = metrics["panemine_window_baskets"] + metrics["panemine_pending_baskets"]
    ratio = median(rate / peer for rate, peer in zip(ours, bare, strict=True))
    size = f"{metrics['panemine_window_bytes'] / held:.0f}"
    return [job, rig.thousands(ours), rig.thousands(bare), f"{ratio:.0%}", size]
