"""What HTTP adds to a request, and how fast it serves partners, while the worker is busy.

Busy means reading a backlog at full speed and mining every pane. Each line has a new worker, and
ends when its backlog does. The broker, the worker, the server and the callers share the machine.
"""

import argparse
import asyncio
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple
from urllib.parse import quote

import orjson

from benchmarks.timing import markdown_table, milliseconds
from benchmarks.worker import rig
from consumer import Client
from tests.support.brokers import any_broker
from tests.support.deployment import Deployment
from tests.support.http import call
from tests.support.processes import PANEMINE, Process, free_port, wait_for

HEADER = ["what", "calls", "a second", "median, ms", "99th percentile, ms"]
QUERY = {"kind": "closed", "top_k": 10}
PANE_BASKETS = 20_000
TABLES = {
    "window": {"panes": 4, "pane_baskets": PANE_BASKETS},
    "schedule": [
        {"id": "top", "every_panes": 1, "query": {"kind": "closed", "top_k": 100}},
        {"id": "partners", "every_seconds": 1, "query": {"kind": "partners"}},
    ],
}
LONGEST_SECONDS = 10
CONNECTIONS = 16
CALLERS = 50

Row = list[object]


class Busy(NamedTuple):
    port: int
    config: Path
    goes_on: Callable[[], bool]


@contextmanager
def busy(deployment: Deployment, baskets: int) -> Iterator[Busy]:
    rig.rename(deployment)
    port = free_port()
    address = f"http://127.0.0.1:{port}/"
    command = [PANEMINE, "serve", "--config", str(deployment.config), "--port", str(port)]
    with Process(command) as server, deployment.start(), ThreadPoolExecutor(1) as thread:
        server.wait_until(lambda: "Serving" in server.log())
        wait_for(lambda: call(address, "/results/partners").json.get("total"), 180)

        def wait_for_end() -> None:
            deadline = time.monotonic() + LONGEST_SECONDS
            while time.monotonic() < deadline:
                window = call(address, "/query", {"query": QUERY}).json["window"]
                if (window["last_pane"] + 10) * PANE_BASKETS > baskets:
                    return
                time.sleep(0.25)

        ended = thread.submit(wait_for_end)
        yield Busy(port, deployment.config, lambda: not ended.done())
        ended.result()


def row(what: str, waits: list[float], seconds: float | None = None) -> Row:
    figures = median(waits), quantiles(waits, n=100, method="inclusive")[-1]
    rate = f"{len(waits) / seconds:,.0f}" if seconds else ""
    return [what, f"{len(waits):,}", rate, *map(milliseconds, figures)]


def post(connection: HTTPConnection, top_k: int) -> float:
    started = time.perf_counter()
    connection.request("POST", "/query", orjson.dumps({"query": QUERY | {"top_k": top_k}}))
    assert orjson.loads(connection.getresponse().read())["total"] == top_k
    return time.perf_counter() - started


def in_turn(site: Busy) -> Iterator[Row]:
    direct, by_http = [], []
    with Client(site.config) as client, closing(HTTPConnection("127.0.0.1", site.port)) as http:
        client.ask(QUERY)
        while site.goes_on():
            started = time.perf_counter()
            client.ask(QUERY)
            direct.append(time.perf_counter() - started)
            by_http.append(post(http, 10))
    yield row("a query on the control topic, by `Client`", direct)
    yield row("the same by `POST /query`, in turn", by_http)


def at_once(site: Busy) -> Iterator[Row]:
    def ask(top_k: int) -> list[float]:
        with closing(HTTPConnection("127.0.0.1", site.port)) as http:
            return [post(http, top_k) for _ in iter(site.goes_on, False)]

    started = time.perf_counter()
    with ThreadPoolExecutor(CALLERS) as callers:
        waits = [wait for each in callers.map(ask, range(1, CALLERS + 1)) for wait in each]
    yield row(f"`POST /query`, {CALLERS} callers at once", waits, time.perf_counter() - started)


async def look_up(site: Busy, items: Iterator[str], due: float, gap: float) -> list[float]:
    """A call every `gap` seconds, timed from when it is due, so that a stall counts in full."""
    reader, writer = await asyncio.open_connection("127.0.0.1", site.port)
    waits = []
    while site.goes_on():
        await asyncio.sleep(due - time.perf_counter())
        writer.write(
            f"GET /results/partners/{next(items)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        await reader.readexactly(int(re.findall(rb"Content-Length: (\d+)", head)[0]))
        waits.append(time.perf_counter() - due)
        due = due + gap if gap else time.perf_counter()
    writer.close()
    return waits


def look_ups(site: Busy, rate: int | None) -> Iterator[Row]:
    result = call(f"http://127.0.0.1:{site.port}/", "/results/partners").json
    items = cycle({quote(row["item"], safe="") for row in result["patterns"]})
    step = 1 / rate if rate else 0

    async def run() -> list[list[float]]:
        starts = (started + number * step for number in range(CONNECTIONS))
        return await asyncio.gather(
            *(look_up(site, items, at, step * CONNECTIONS) for at in starts)
        )

    started = time.perf_counter()
    waits = [wait for each in asyncio.run(run()) for wait in each]
    pace = "at a steady rate" if rate else f"flat out on {CONNECTIONS} connections"
    yield row(f"`GET /results/ID/ITEM`, {pace}", waits, time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baskets", type=int, default=4_000_000, help="the backlog")
    baskets = parser.parse_args().baskets
    cases: list[Callable[[Busy], Iterator[Row]]] = [
        in_turn,
        at_once,
        lambda site: look_ups(site, 2000),
        lambda site: look_ups(site, None),
    ]
    rows: list[Row] = []
    with (
        any_broker() as broker,
        tempfile.TemporaryDirectory() as folder,
        rig.deploy(broker, Path(folder), **TABLES) as deployment,
    ):
        rig.fill(deployment, rig.shop_messages(baskets))
        for case in cases:
            with busy(deployment, baskets) as site:
                rows += case(site)
    print(markdown_table(HEADER, rows))


if __name__ == "__main__":
    main()
