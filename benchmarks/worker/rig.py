"""Filling a topic, and timing a worker or a bare client over it."""

import gc
import json
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import datetime
from itertools import cycle, islice, repeat
from pathlib import Path
from typing import Any

import orjson
from confluent_kafka import Consumer, TopicPartition

from benchmarks import streams
from tests.support.brokers import Broker
from tests.support.deployment import Deployment
from tests.support.processes import WorkerProcess

TOP_100 = {"kind": "closed", "top_k": 100}
EVERY_PANE = [{"id": "top", "every_panes": 1, "query": TOP_100}]
DEFAULT_GROUP = {"session.timeout.ms": 10_000, "heartbeat.interval.ms": 500}
START = 1_600_000_000_000


def deploy(broker: Broker, folder: Path, partitions: int = 1, **tables: Any) -> Deployment:
    """With the product's own timeouts, not the tests' short ones."""
    return Deployment(broker, folder, partitions, kafka=DEFAULT_GROUP, **tables)


def shop_messages(count: int) -> Iterable[bytes]:
    baskets = streams.shop(min(count, 500_000))
    # Copied, because orjson's output keeps a large buffer.
    messages = [bytes(memoryview(orjson.dumps({"items": basket}))) for basket in baskets]
    return islice(cycle(messages), count)


def fill(
    deployment: Deployment, values: Iterable[bytes], keys: Iterable[str] | None = None
) -> None:
    """One message for each millisecond of event time."""
    producer = deployment.new_producer(
        **{"linger.ms": 20, "queue.buffering.max.messages": 0, "queue.buffering.max.kbytes": 2**23}
    )
    for number, (value, key) in enumerate(zip(values, keys or repeat(None), strict=False)):
        producer.produce(deployment.input, value, key, timestamp=START + number)
    assert producer.flush(300) == 0


def client(deployment: Deployment, group: str) -> Consumer:
    return Consumer(
        {
            "bootstrap.servers": deployment.broker.bootstrap,
            "group.id": group,
            "enable.auto.commit": False,
            "fetch.queue.backoff.ms": 5,
            "queued.max.messages.kbytes": 16_384,
        }
    )


def partitions_of(reader: Consumer, topic: str) -> list[TopicPartition]:
    numbers = reader.list_topics(topic, timeout=30).topics[topic].partitions
    return [TopicPartition(topic, number, 0) for number in numbers]


def bare_rate(deployment: Deployment, count: int) -> float:
    """Messages a second for `consume()` and `orjson.loads`, and nothing else."""
    with closing(client(deployment, "bare")) as reader:
        partitions = partitions_of(reader, deployment.input)
        gc.disable()
        started, read = time.perf_counter(), 0
        reader.assign(partitions)
        while read < count:
            messages = reader.consume(min(200, count - read), 1)
            for message in messages:
                orjson.loads(message.value())
            read += len(messages)
        seconds = time.perf_counter() - started
        gc.enable()
    return count / seconds


def restores(worker: WorkerProcess) -> list[tuple[float, int, float]]:
    """From its log, for each restore: when it ended, how many baskets, and how long it took."""
    found = []
    for line in map(json.loads, worker.log().splitlines()):
        if match := re.search(r"restored (\d+) baskets in ([\d.]+) s", line["message"]):
            ended = datetime.fromisoformat(line["time"]).timestamp()
            found.append((ended, int(match[1]), float(match[2])))
    return found


def committed_through(deployment: Deployment, worker: WorkerProcess, count: int) -> float:
    """Wait until the group has committed this many offsets, and return when that was."""
    with closing(client(deployment, deployment.name)) as reader:
        partitions = partitions_of(reader, deployment.input)
        deadline = time.time() + 600
        while sum(max(each.offset, 0) for each in reader.committed(partitions, 60)) < count:
            assert worker.running, worker.log()
            assert time.time() < deadline, "the input was never committed"
            time.sleep(0.025)
        return time.time()


def worker_rate(
    deployment: Deployment, count: int, results: int = 0
) -> tuple[float, WorkerProcess]:
    """Messages a second, from a new worker's first shard to its last commit and last result."""
    worker = deployment.start()
    ended = committed_through(deployment, worker, count)
    if results:
        deployment.wait_for_results("top", results)
        ended = max(
            ended, deployment.messages(f"{deployment.name}.patterns")[-1].timestamp()[1] / 1000
        )
    return count / (ended - restores(worker)[0][0]), worker


def rename(deployment: Deployment, **tables: Any) -> None:
    """Make the next worker a new one, which reads the same input from its start."""
    deployment.name = f"{deployment.input.split('.')[0]}-{time.monotonic_ns()}"
    deployment.control = f"{deployment.name}.control"
    deployment.configure(name=deployment.name, **tables)


def thousands(rates: Sequence[float]) -> str:
    ordered = sorted(rates)
    return f"{ordered[len(ordered) // 2] / 1000:,.0f}k"
