"""Keep a worker busy with ever-new items and steady requests. Fails if anything keeps growing."""

import argparse
import random
import sys
import tempfile
import time
from collections import deque
from itertools import cycle
from pathlib import Path
from statistics import median

from benchmarks.timing import markdown_table
from benchmarks.worker import rig
from tests.support.brokers import any_broker
from tests.support.deployment import Deployment, wait_for_baskets
from tests.support.processes import WorkerProcess

BASKETS_A_BEAT, BEAT_SECONDS = 1000, 0.2
DRIFT_A_BEAT = 20  # of 2,000 items on sale, so the whole range is new every 20 seconds
QUERIES = [
    {"kind": "closed", "top_k": 1000, "min_length": 2},
    {"kind": "weighted", "top_k": 100},
    {"kind": "rules", "min_count": 20},
    {"kind": "contrast", "min_count": 10, "recent_panes": 1},
    {"kind": "frequent", "min_count": 1, "max_patterns": 10_000},  # past its limit
    {"kind": "causes", "recent_panes": 1, "examples": 2},
    {"kind": "utility", "min_count": 20, "top_k": 50, "where": "size() > 2"},
    {"kind": "complete", "basket": ["item-0"]},
    {"kind": "unknown"},
]
SCHEDULE = [
    *rig.EVERY_PANE,
    {"id": "timer", "every_seconds": 1, "query": {"kind": "weighted", "top_k": 20}},
]
ORDERS = {"items": "$.items[*]", "amount": "$.prices[*]", "id": "$.id"}
TOLERANCE = 1.1


def vitals(worker: WorkerProcess) -> dict[str, float]:
    metrics = worker.metrics()
    return {
        "memory, MB": metrics["process_resident_memory_bytes"] / 1e6,
        "window, MB": metrics["panemine_window_bytes"] / 1e6,
        "threads": worker.threads(),
        "open files": metrics["process_open_fds"],
        "metric series": len(metrics),
    }


def soak(deployment: Deployment, seconds: float) -> list[dict[str, float]]:
    worker, pick, queries = deployment.start().wait_ready(), random.Random(0), cycle(QUERIES)
    samples, started, beats = [], time.monotonic(), round(seconds / BEAT_SECONDS)
    recent: deque[list[dict]] = deque([[]] * 9, maxlen=9)  # a change goes to its order's partition
    for beat in range(beats):
        newest = beat * DRIFT_A_BEAT
        baskets = [
            [f"item-{newest - int(2000 * pick.random() ** 3)}" for _ in range(pick.randint(1, 12))]
            for _ in range(BASKETS_A_BEAT)
        ]
        orders = [
            {"id": id, "items": items, "prices": [pick.randint(1, 99) for _ in items]}
            for id, items in enumerate(baskets, start=beat * BASKETS_A_BEAT)
        ]
        changed = [order | {"items": ["gift"], "prices": [0]} for order in recent[0][:20]]
        recent.append(orders)
        deployment.send([*orders, *changed, b"unreadable", None], partition=beat % 3)
        deployment.request(next(queries))
        if beat % 10 == 0:
            samples.append(vitals(worker))
        time.sleep(max(started + (beat + 1) * BEAT_SECONDS - time.monotonic(), 0))
    wait_for_baskets(worker, beats * BASKETS_A_BEAT)
    worker.wait_until(lambda: worker.metrics()["panemine_request_seconds_count"] >= beats)
    metrics = worker.metrics()
    counted = metrics["panemine_baskets_total"], metrics["panemine_request_seconds_count"]
    assert counted == (beats * BASKETS_A_BEAT, beats), counted
    print(f"{counted[0]:,.0f} baskets and {beats:,} requests, each counted once")
    assert worker.stop() == 0
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    minutes = parser.parse_args().minutes
    tables = {"window": {"panes": 8, "pane_baskets": 5000}, "weights": {"default": 1}}
    with (
        any_broker() as broker,
        tempfile.TemporaryDirectory() as folder,
        rig.deploy(broker, Path(folder), 3, input=ORDERS, **tables) as deployment,
    ):
        partners = {"id": "partners", "every_panes": 4, "query": {"kind": "partners"}}
        deployment.configure(schedule=[*SCHEDULE, partners | {"table": f"{deployment.name}.table"}])
        samples = soak(deployment, minutes * 60)
    size = len(samples) // 4
    quarters = {
        name: [median(each[name] for each in samples[n * size :][:size]) for n in range(4)]
        for name in samples[0]
    }
    rows = [[name, *(f"{value:,.1f}" for value in values)] for name, values in quarters.items()]
    print(markdown_table(["median of each quarter", "1st", "2nd", "3rd", "4th"], rows))
    # The first quarter is for warming up.
    if grown := [name for name, values in quarters.items() if values[3] > values[1] * TOLERANCE]:
        sys.exit(f"These kept growing: {', '.join(grown)}")


if __name__ == "__main__":
    main()
