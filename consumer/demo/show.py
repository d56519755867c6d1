"""The demo's parts in one process: an embedded broker, the real worker and a scenario's traffic."""

import csv
import shlex
import sys
import sysconfig
import tempfile
import time
import tomllib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from consumer.client import Client, Subscription
from consumer.demo.broker import EmbeddedBroker
from consumer.demo.scenarios import Scenario
from consumer.demo.shop import PRICES
from consumer.demo.traffic import Traffic
from consumer.demo.view import Board
from consumer.errors import Failure
from consumer.kafka.clients import Clients
from consumer.kafka.sender import Sender
from consumer.settings import Settings
from consumer.worker import Worker
from miner import load_kernels

MOCK_PARTITIONS = 4
FIRST_RESULTS_SECONDS = 60
POLL_SECONDS = 0.05

SETTINGS = """\
name = "demo"

[kafka]
"bootstrap.servers" = "{address}"

[topics]
input = "baskets"

[weights]
file = {prices!r}

[metrics]
port = 0
"""


@dataclass(frozen=True)
class Show:
    """A running demo. Nothing is sent, and the board stands still, between calls of `step`."""

    settings: Settings
    board: Board
    traffic: Traffic
    results: Subscription
    worker: Future[None]

    def step(self) -> None:
        """Send the baskets that are due, and put the results that have come on the board."""
        if self.worker.done():
            self.worker.result()
        if self.traffic.seconds > FIRST_RESULTS_SECONDS and not self.board.is_filled:
            raise Failure(f"the demo's worker published nothing in {FIRST_RESULTS_SECONDS} s")
        self.traffic.send_due()
        wait = POLL_SECONDS
        while (result := self.results.poll(wait)) is not None:
            message, wait = result.message, 0
            if message["trigger"] == "schedule":
                if message["status"] == "error":
                    raise Failure(f"the demo's query failed: {message['error']['message']}")
                self.board.take(message)
        self.board.status = self.traffic.status


@contextmanager
def running(scenario: Scenario) -> Iterator[Show]:
    with tempfile.TemporaryDirectory(prefix="demo-") as folder, EmbeddedBroker() as broker:
        config = _write_settings(Path(folder), broker.address, scenario)
        # Not `load_settings`: PANEMINE_ variables must not point the demo at a real cluster.
        settings = Settings.model_validate(tomllib.loads(config.read_text("utf-8")))
        load_kernels(schedule.query for schedule in settings.schedule)
        broker.create(settings.topics.input, MOCK_PARTITIONS, {})
        commands = [*_exports(config), *scenario.commands]
        board = Board(scenario.listings, commands, settings.window.baskets_per_pane)
        with (
            _working(Worker(settings, admin=broker)) as worker,
            Client(settings) as client,
            client.follow() as results,
        ):
            sender = Sender(settings, Clients(settings))
            traffic = Traffic(scenario.source(), settings, sender, scenario.baskets_a_second)
            yield Show(settings, board, traffic, results, worker)


def _write_settings(folder: Path, address: str, scenario: Scenario) -> Path:
    prices, config = folder / "prices.csv", folder / "demo.toml"
    with prices.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("item", "weight"), *PRICES.items()])
    common = SETTINGS.format(address=address, prices=str(prices))
    config.write_text(common + scenario.settings, "utf-8")
    return config


def _exports(config: Path) -> list[str]:
    """To paste into any other shell, which may not have our virtual environment on its PATH."""
    scripts = shlex.quote(sysconfig.get_path("scripts"))
    in_virtual_environment = sys.prefix != sys.base_prefix
    return [
        *([f'export PATH={scripts}:"$PATH"'] if in_virtual_environment else []),
        f"export PANEMINE_CONFIG={shlex.quote(str(config))}",
    ]


@contextmanager
def _working(worker: Worker) -> Iterator[Future[None]]:
    with ThreadPoolExecutor(1, "worker") as thread:
        run = thread.submit(worker.run)
        try:
            while not worker.ready and not run.done():
                time.sleep(POLL_SECONDS)
            if run.done():
                run.result()
            yield run
        finally:
            worker.stop()
    run.result()
