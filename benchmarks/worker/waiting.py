"""How long people wait: for an answer, for a restore, and for a standby to take over."""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from signal import SIGKILL, SIGTERM
from statistics import median, quantiles

import orjson
from confluent_kafka import Consumer, TopicPartition

from benchmarks.timing import milliseconds
from benchmarks.worker import rig
from tests.support.brokers import Broker
from tests.support.deployment import Deployment, wait_for_baskets

ANSWER_HEADER = ["worker", "patterns", "requests", "mining, ms", "beyond it: median", "90th"]
RESTORE_HEADER = ["baskets", "read from the input, s", "restored, s", "ratio"]
TAKEOVER_HEADER = ["the owner", "until the standby answers, s"]

Row = list[object]


class Asker:
    """Times a request from before it is sent until a read_committed reader has its last part."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._producer = deployment.new_producer(**{"linger.ms": 0})
        self._reader: Consumer = rig.client(deployment, "asker")
        self._reader.assign([TopicPartition(f"{deployment.name}.patterns", 0, 0)])

    def ask(self, query: dict[str, object]) -> tuple[float, dict]:
        started = time.perf_counter()
        id = str(started)
        self._producer.produce(self._deployment.control, json.dumps({"id": id, "query": query}))
        parts, wanted = 0, 1
        while parts < wanted:
            if (message := self._reader.poll(120)).key() == id.encode():
                seconds, parts = time.perf_counter() - started, parts + 1
                if parts == 1:
                    answer = orjson.loads(message.value())
                    wanted = answer["parts"]
        assert answer["status"] == "ok", answer
        return seconds, answer

    def close(self) -> None:
        self._reader.close()


def answers(broker: Broker, folder: Path, count: int, rounds: int) -> Iterator[Row]:
    """Busy means reading a backlog at full speed, and mining every pane."""
    window = {"panes": 4, "pane_baskets": 20_000}
    with rig.deploy(broker, folder, window=window, schedule=rig.EVERY_PANE) as deployment:
        rig.fill(deployment, rig.shop_messages(2 * count))
        worker = deployment.start()
        wait_for_baskets(worker, 1)
        with closing(Asker(deployment)) as asker:
            busy = [asker.ask({"kind": "closed", "top_k": 10})]
            while busy[-1][1]["window"]["offsets"].get("0", (0, 0))[1] < 2 * count - 100_000:
                busy.append(asker.ask({"kind": "closed", "top_k": 10}))
            yield _waits("busy", busy[1:])
            wait_for_baskets(worker, 2 * count)
            for top_k, times in ((10, 50), (10_000, 20), (500_000, rounds + 1)):
                query = {"kind": "frequent", "top_k": top_k}
                yield _waits("idle", [asker.ask(query) for _ in range(times)])


def _waits(state: str, asked: list[tuple[float, dict]]) -> Row:
    mining = [answer["timing_ms"]["mining"] / 1000 for _, answer in asked]
    beyond = [seconds - spent for (seconds, _), spent in zip(asked, mining, strict=True)]
    figures = median(mining), median(beyond), quantiles(beyond, n=10, method="inclusive")[-1]
    return [state, f"{asked[0][1]['total']:,}", len(asked), *map(milliseconds, figures)]


def restore(broker: Broker, folder: Path, _: int, rounds: int) -> Iterator[Row]:
    for baskets in (1_000_000, 10_000_000):
        window = {"panes": 20, "pane_baskets": baskets // 20}
        with rig.deploy(broker, folder, window=window) as deployment:
            rig.fill(deployment, rig.shop_messages(baskets))
            reading, restoring = [], []
            for _ in range(rounds):
                rig.rename(deployment)
                rate, worker = rig.worker_rate(deployment, baskets)
                assert worker.stop() == 0
                worker = deployment.start().wait_ready()
                ((_, restored, seconds),) = rig.restores(worker)
                assert (restored, worker.stop()) == (baskets, 0)
                reading.append(baskets / rate)
                restoring.append(seconds)
        read, restored = median(reading), median(restoring)
        yield [f"{baskets:,}", f"{read:.2f}", f"{restored:.3f}", f"{read / restored:.1f}x"]


def takeover(broker: Broker, folder: Path, _: int, rounds: int) -> Iterator[Row]:
    """With a window of a million baskets, and default settings."""
    with rig.deploy(broker, folder, window={"panes": 20, "pane_baskets": 50_000}) as deployment:
        rig.fill(deployment, rig.shop_messages(1_000_000))
        owner = deployment.start()
        wait_for_baskets(owner, 1_000_000)
        with closing(Asker(deployment)) as asker:
            for how, signal in (("gets SIGTERM", SIGTERM), ("is killed", SIGKILL)):
                pauses = []
                for _ in range(rounds):
                    standby = deployment.start().wait_ready()
                    started = time.perf_counter()
                    owner.signal(signal)
                    owner.wait()
                    asker.ask({"kind": "closed", "top_k": 1})
                    pauses.append(time.perf_counter() - started)
                    owner = standby
                yield [how, f"{median(pauses):.1f}"]
