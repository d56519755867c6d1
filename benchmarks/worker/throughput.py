"""Messages a second for each sort of window, against a bare client on the same topic."""

import random
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import orjson

from benchmarks import streams
from benchmarks.worker import rig
from tests.support.brokers import Broker
from tests.support.deployment import Deployment

HEADER = ["job", "messages/s", "bare client", "ratio", "bytes a basket"]
COUNT_PANES = {"panes": 4, "pane_baskets": 5000}
TIME_PANES = {"panes": 4, "pane_seconds": 5, "grace_seconds": 1, "idle_seconds": 0.5}
KEYS = 10_000

Row = list[object]


def one_window(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[Row]:
    with rig.deploy(broker, folder) as deployment:
        rig.fill(deployment, rig.shop_messages(count))
        yield _compare("count panes", deployment, count, rounds, window=COUNT_PANES)
        large = {"panes": 4, "pane_baskets": 50_000}
        yield _compare("count panes, ten times the size", deployment, count, rounds, window=large)
        yield _compare("time panes", deployment, count, rounds, window=TIME_PANES)


def many_partitions(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[Row]:
    with rig.deploy(broker, folder, 12) as deployment:
        rig.fill(deployment, rig.shop_messages(count), _keys(count))
        jobs = {
            "count panes, 12 partitions": COUNT_PANES,
            "time panes, 12 partitions": TIME_PANES,
            f"{KEYS:,} keys, count panes of 100": {
                "panes": 4,
                "pane_baskets": 100,
                "per_key": True,
            },
            f"{KEYS:,} keys, time panes of 100": TIME_PANES
            | {"pane_seconds": 1000, "per_key": True},
        }
        for job, window in jobs.items():
            yield _compare(job, deployment, count, rounds, window=window)


def line_items(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[Row]:
    lines = [
        bytes(memoryview(orjson.dumps({"order": number, "sku": item})))
        for number, basket in enumerate(streams.shop(count // 16))
        for item in basket
    ]
    gathering = {"items": "$.sku", "basket_id": "$.order", "basket_gap_seconds": 2}
    with rig.deploy(broker, folder) as deployment:
        rig.fill(deployment, lines)
        yield _compare(
            "line items", deployment, len(lines), rounds, input=gathering, window=TIME_PANES
        )


def two_workers(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[Row]:
    """Both are in the group before the input comes: it is held back in an open transaction."""
    window = {"panes": 4, "pane_baskets": 100, "per_key": True}
    rates: dict[int, list[float]] = {1: [], 2: []}
    for workers in [1, 2] * rounds:
        with rig.deploy(broker, folder, 12, window=window) as deployment:
            gate = deployment.new_producer(**{"transactional.id": deployment.name})
            gate.init_transactions(60)
            gate.begin_transaction()
            for partition in range(12):
                gate.produce(deployment.input, b"[]", partition=partition)
            gate.flush(60)
            rig.fill(deployment, rig.shop_messages(count), _keys(count))
            for worker in [deployment.start() for _ in range(workers)]:
                share = 12 / workers
                worker.wait_until(lambda w=worker, n=share: w.metrics().get("panemine_shards") == n)
            gate.commit_transaction(60)
            started = time.time()
            rates[workers].append(
                count / (rig.committed_through(deployment, worker, count) - started)
            )
    gain = median(rates[2]) / median(rates[1])
    yield [f"{KEYS:,} keys", rig.thousands(rates[1]), rig.thousands(rates[2]), f"{gain:.2f}x"]


def _keys(count: int) -> list[str]:
    return random.Random(0).choices([f"store-{number}" for number in range(KEYS)], k=count)


def _compare(job: str, deployment: Deployment, count: int, rounds: int, **tables: Any) -> Row:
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
