"""Each kind of query through each interface, on a stream that nothing was tuned to."""

import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import orjson

from benchmarks import streams
from benchmarks.timing import milliseconds, timed
from benchmarks.worker import rig
from benchmarks.worker.waiting import Asker
from miner import Query, WindowTree, load_kernels
from tests.support.brokers import Broker
from tests.support.deployment import query_options
from tests.support.processes import PANEMINE

HEADER = [
    "baskets",
    "kind",
    "patterns",
    "Python",
    "schedule",
    "control topic",
    "`request`",
    "`mine`",
]
PANES = 4
QUERIES = {
    "weighted": {"top_k": 1000},
    "closed": {"top_k": 1000},
    "frequent": {"min_support": 0.001},
    "maximal": {"min_support": 0.001},
    "rules": {"min_support": 0.001, "min_confidence": 0.5},
    "contrast": {"min_support": 0.001, "recent_panes": 1},
}


def each_kind(broker: Broker, folder: Path, _: int, rounds: int) -> Iterator[list[object]]:
    """Milliseconds. The two commands are whole processes, and the schedule is its `mining`."""
    load_kernels()
    for size in (100, 100_000, 1_000_000):
        baskets = streams.shop(size, seed=77, products=20_000)
        weights = streams.log_normal_weights(baskets)
        data, prices = folder / "baskets.jsonl", folder / "prices.csv"
        data.write_bytes(b"\n".join(map(orjson.dumps, baskets)))
        prices.write_text("".join(f"{item},{weight}\n" for item, weight in weights.items()))
        tree = WindowTree(PANES)
        for pane in streams.cut(baskets, PANES):
            tree.slide(pane)
        queries = {kind: _query(kind, size) for kind in QUERIES}
        window = {"panes": PANES, "pane_baskets": size // PANES}
        schedule = [{"id": id, "every_panes": PANES, "query": q} for id, q in queries.items()]
        tables = {"window": window, "weights": {"file": str(prices)}, "schedule": schedule}
        with rig.deploy(broker, folder, **tables) as deployment:
            rig.fill(deployment, data.read_bytes().split(b"\n"))
            deployment.start().wait_ready()
            scheduled = {kind: deployment.wait_for_results(kind, 1)[0] for kind in queries}
            with closing(Asker(deployment)) as asker:
                for kind, query in queries.items():
                    given = weights if kind == "weighted" else None
                    mined = [timed(tree.mine, Query(**query), given) for _ in range(rounds)]
                    asked = [asker.ask(query) for _ in range(rounds)]
                    assert len(mined[0][1]) == asked[0][1]["total"] == scheduled[kind]["total"]
                    of_file = ["--weights", prices] if given else []
                    if kind == "contrast":
                        of_file = query_options(window)
                    seconds = [
                        median(taken for taken, _ in mined),
                        scheduled[kind]["timing_ms"]["mining"] / 1000,
                        median(taken for taken, _ in asked),
                        _command("request", "--config", deployment.config, *query_options(query)),
                        _command("mine", data, *of_file, *query_options(query)),
                    ]
                    yield [f"{size:,}", kind, f"{len(mined[0][1]):,}", *map(milliseconds, seconds)]


def _query(kind: str, size: int) -> dict[str, object]:
    """In a tiny window, 0.1% would be every subset of every basket."""
    query = {"kind": kind, **QUERIES[kind]}
    return query | {"min_support": 0.05} if "min_support" in query and size < 1000 else query


def _command(*words: object) -> float:
    command = [PANEMINE, *map(str, words), "--json"]
    return timed(subprocess.run, command, check=True, capture_output=True)[0]
