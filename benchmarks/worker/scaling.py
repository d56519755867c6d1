"""One window over several workers, and many shards on one."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from confluent_kafka import Producer

from benchmarks import messages
from benchmarks.worker import rig
from tests.support.brokers import Broker
from tests.support.deployment import Deployment
from tests.support.processes import WorkerProcess, wait_for

PARALLEL_HEADER = ["workers", "log events/s", "gain", "CPU a basket, µs"]
OWNER_HEADER = ["messages", "a reader's CPU a basket, µs", "the owner's", "ratio"]
SHARDS_HEADER = ["shards", "start, s", "threads", "idle CPU, cores", "transactions a request"]
PARTITIONS = 12
IDLE_SECONDS = 5
WINDOW = {"panes": 4, "pane_seconds": 60, "grace_seconds": 1, "idle_seconds": 0.5}
CPU, COMMITS = "process_cpu_seconds_total", "panemine_publishing_seconds_count"

Row = list[object]


def parallel(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[Row]:
    values = messages.LOG_EVENTS.values(count := count // 2)
    setups = {"1, not `parallel`": (1, False), "1": (1, True), "2": (2, True)}
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in setups}
    for name, (workers, is_parallel) in [*setups.items()] * rounds:
        window = WINDOW | {"parallel": is_parallel}
        tables = {"input": messages.LOG_EVENTS.input, "window": window}
        with rig.deploy(broker, folder, PARTITIONS, **tables) as deployment:
            runs[name].append(_read_together(deployment, values, workers, is_parallel))
    alone = median(rate for rate, _ in runs["1, not `parallel`"])
    for name, each in runs.items():
        rates, cpu = zip(*each, strict=True)
        yield [name, rig.thousands(rates), f"{median(rates) / alone:.2f}x", f"{median(cpu):.2f}"]


def _read_together(
    deployment: Deployment, values: Sequence[bytes], count: int, is_parallel: bool
) -> tuple[float, float]:
    """The rate, and the CPU for each basket."""
    workers = [deployment.start().wait_ready() for _ in range(count)]
    shards = PARTITIONS * is_parallel + 1
    wait_for(lambda: sorted(_each(workers, "panemine_shards"))[0] == shards // count)
    wait_for(lambda: sum(_each(workers, "panemine_shards")) == shards)
    gate = _hold_back(deployment, values, PARTITIONS)
    cpu = sum(_each(workers, CPU))
    gate.abort_transaction(60)
    started = time.time()
    seconds = rig.committed_through(deployment, workers[0], len(values) - 1000) - started
    return len(values) / seconds, (sum(_each(workers, CPU)) - cpu) / len(values) * 1e6


def _each(workers: Sequence[WorkerProcess], metric: str) -> list[float]:
    return [worker.metrics()[metric] for worker in workers]


def owner(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[Row]:
    """Two workers share a one-partition input, so one only reads and the other only merges."""
    for name, shape in {"log events": messages.LOG_EVENTS, "orders": messages.ORDERS}.items():
        values, costs = shape.values(count // 4), []
        for _ in range(rounds):
            tables = {"input": shape.input, "window": WINDOW | {"parallel": True}}
            with rig.deploy(broker, folder, **tables) as deployment:
                workers = [deployment.start().wait_ready() for _ in range(2)]
                costs.append(_cpu_by_role(deployment, workers, values))
        reader, merger = map(median, zip(*costs, strict=True))
        yield [name, f"{reader:.2f}", f"{merger:.2f}", f"1/{reader / merger:.0f}"]


def _cpu_by_role(
    deployment: Deployment, workers: list[WorkerProcess], values: Sequence[bytes]
) -> list[float]:
    """Microseconds a basket, less what each uses when idle: the reader's, then the owner's."""
    wait_for(lambda: _each(workers, "panemine_shards") == [1, 1])
    workers.sort(key=lambda worker: worker.metrics()["panemine_windows"])
    gate = _hold_back(deployment, values, partitions=1)
    first = _each(workers, CPU)
    time.sleep(IDLE_SECONDS)
    before, started = _each(workers, CPU), time.time()
    gate.abort_transaction(60)
    rig.committed_through(deployment, workers[0], len(values))
    time.sleep(1)  # for the owner to store the last trees
    idle = (time.time() - started) / IDLE_SECONDS
    spent = zip(first, before, _each(workers, CPU), strict=True)
    return [(c - b - (b - a) * idle) / len(values) * 1e6 for a, b, c in spent]


def _hold_back(deployment: Deployment, values: Sequence[bytes], partitions: int) -> Producer:
    """Fill the input behind an open transaction. Aborting it lets the workers read."""
    gate = deployment.new_producer(**{"transactional.id": deployment.name})
    gate.init_transactions(60)
    gate.begin_transaction()
    for partition in range(partitions):
        gate.produce(deployment.input, b"{}", partition=partition)
    gate.flush(60)
    rig.fill(deployment, values, map(str, range(len(values))))
    return gate


def shards(broker: Broker, folder: Path, _: int, rounds: int) -> Iterator[Row]:
    query, window = {"kind": "closed", "top_k": 1}, {"panes": 1, "pane_baskets": 1, "per_key": True}
    for count in (12, 200):
        with rig.deploy(broker, folder, count, window=window) as deployment:
            deployment.send([["a"]] * 2000, keys=list(map(str, range(2000))))
            started = time.perf_counter()
            worker = deployment.start().wait_ready()
            start = time.perf_counter() - started
            worker.wait_until(lambda w=worker: w.metrics()["panemine_baskets_total"] == 2000)
            before = worker.metrics()
            time.sleep(10)
            idle = (worker.metrics()[CPU] - before[CPU]) / 10
            before = worker.metrics()
            for key in range(requests := 10 * rounds):
                deployment.ask(query, key=str(key))
            commits = (worker.metrics()[COMMITS] - before[COMMITS]) / requests
            yield [count, f"{start:.1f}", worker.threads(), f"{idle:.3f}", f"{commits:.1f}"]
