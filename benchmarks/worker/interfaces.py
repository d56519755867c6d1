"""Each kind of query through each interface, on a stream that nothing was tuned to."""

import subprocess
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import orjson

from benchmarks import streams
from benchmarks.timing import milliseconds, timed
from benchmarks.worker import rig
from benchmarks.worker.waiting import Asker
from miner import Query, WindowTree, load_kernels
from tests.support.brokers import Broker
from tests.support.deployment import Deployment, query_options
from tests.support.processes import PANEMINE, Process, free_port, http_get, wait_for

HEADER = ["baskets", "kind", "rows", "Python", "schedule", "topic", "HTTP", "`request`", "`mine`"]
PANES = 4
QUERIES = {
    "weighted": {"top_k": 1000},
    "closed": {"top_k": 1000},
    "frequent": {"min_support": 0.001},
    "maximal": {"min_support": 0.001},
    "rules": {"min_support": 0.001, "min_confidence": 0.5},
    "contrast": {"min_support": 0.001, "recent_panes": 1},
    "causes": {"recent_panes": 1},
    "partners": {},
    "complete": {},
    "utility": {"min_support": 0.001, "top_k": 100},
}
WITH_AMOUNTS = {"items": "$.items[*]", "amount": "$.amounts[*]"}


def each_kind(broker: Broker, folder: Path, _: int, rounds: int) -> Iterator[list[object]]:
    """Milliseconds. The two commands are whole processes, and the schedule is its `mining`."""
    load_kernels(everything=True)
    for size in (100, 100_000, 1_000_000):
        baskets = streams.shop(size, seed=77, products=20_000)
        weights = streams.log_normal_weights(baskets)
        prices = folder / "prices.csv"
        prices.write_text("".join(f"{item},{weight}\n" for item, weight in weights.items()))
        queries = {kind: _query(kind, baskets) for kind in QUERIES}
        earning = {"utility": queries.pop("utility")}
        with rig.deploy(broker, folder, weights={"file": str(prices)}) as deployment:
            yield from _each_interface(deployment, baskets, baskets, queries, weights, rounds)
        priced = [{item: round(100 * weights[item]) for item in basket} for basket in baskets]
        records = [{"items": list(each), "amounts": list(each.values())} for each in priced]
        with rig.deploy(broker, folder, input=WITH_AMOUNTS) as deployment:
            yield from _each_interface(deployment, priced, records, earning, weights, rounds)


def _each_interface(
    deployment: Deployment,
    baskets: list,
    records: list,
    queries: dict[str, dict],
    weights: dict[str, float],
    rounds: int,
) -> Iterator[list[object]]:
    data, config = deployment.config.with_name("baskets.jsonl"), ("--config", deployment.config)
    data.write_bytes(b"\n".join(map(orjson.dumps, records)))
    tree = WindowTree(PANES)
    for pane in streams.cut(baskets, PANES):
        tree.slide(pane)
    window = {"panes": PANES, "pane_baskets": len(baskets) // PANES}
    schedule = [{"id": id, "every_panes": PANES, "query": query} for id, query in queries.items()]
    deployment.configure(window=window, schedule=schedule)
    rig.fill(deployment, data.read_bytes().split(b"\n"))
    deployment.start().wait_ready()
    scheduled = {kind: deployment.wait_for_results(kind, 1)[0] for kind in queries}
    deployment.enter_context(Process([PANEMINE, "serve", *config, "--port", port := free_port()]))
    wait_for(lambda: http_get(port, "/")[0] == 200)
    with closing(Asker(deployment)) as asker:
        for kind, query in queries.items():
            given = weights if kind == "weighted" else None
            mined = [timed(tree.mine, Query(**query), given) for _ in range(rounds)]
            asked = [asker.ask(query) for _ in range(rounds)]
            assert len(mined[0][1]) == asked[0][1]["total"] == scheduled[kind]["total"]
            panes = query_options(window) if "recent_panes" in query else []
            seconds = [
                median(taken for taken, _ in mined),
                scheduled[kind]["timing_ms"]["mining"] / 1000,
                median(taken for taken, _ in asked),
                median(timed(_post, port, query)[0] for _ in range(rounds)),
                _command("request", *config, *query_options(query)),
                _command("mine", data, *config, *panes, *query_options(query)),
            ]
            yield [f"{len(baskets):,}", kind, f"{len(mined[0][1]):,}", *map(milliseconds, seconds)]


def _query(kind: str, baskets: list[list[str]]) -> dict[str, object]:
    query = {"kind": kind, **QUERIES[kind]}
    if "min_support" in query and len(baskets) < 1000:  # or it would be every subset of each
        query["min_support"] = 0.05
    return query | {"basket": baskets[0][:1]} if kind == "complete" else query


def _post(port: int, query: dict) -> bytes:
    body, headers = orjson.dumps({"query": query}), {"Content-Type": "application/json"}
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", "/query", body, headers)
        response = connection.getresponse()
        assert response.status == 200
        return response.read()


def _command(*words: object) -> float:
    command = [PANEMINE, *map(str, words), "--json"]
    return timed(subprocess.run, command, check=True, capture_output=True)[0]
