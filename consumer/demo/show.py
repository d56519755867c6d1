"""Runs the demo: broker, worker and shop in one process, until its time is up."""

import csv
import io
import re
import shlex
import sys
import sysconfig
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.live import Live

from consumer.commands import terminal
from consumer.commands.interrupts import until_stopped
from consumer.commands.sending import Sender
from consumer.commands.topics import Results, following_results
from consumer.demo.broker import EmbeddedBroker
from consumer.demo.shop import PRICES, fashion_at
from consumer.demo.trading import Trading
from consumer.demo.view import PANELS, Board
from consumer.errors import Failure
from consumer.kafka.clients import Clients
from consumer.settings import Settings
from consumer.worker import Worker
from miner import load_kernels

# The embedded broker drops what is past 5 MiB a partition. At this rate that is over ten seconds.
BASKETS_A_SECOND = 5000
MOCK_PARTITIONS = 4
PANE_BASKETS = 2500
TOP_K = 10
PLAIN_EVERY_SECONDS = 2
FIRST_RESULTS_SECONDS = 60

SETTINGS = """\
name = "demo"

[kafka]
"bootstrap.servers" = "{address}"

[topics]
input = "baskets"

[window]
panes = 8
pane_baskets = {pane_baskets}

[weights]
file = {prices!r}

[[schedule]]
id = "closed"
every_panes = 1
query = {{ kind = "closed", top_k = {top_k}, min_length = 2 }}

[[schedule]]
id = "weighted"
every_panes = 1
query = {{ kind = "weighted", top_k = {top_k}, min_length = 2 }}

[metrics]
port = 0
"""


def run(seconds: float, picture: Path | None) -> None:
    with terminal.progress() as show:
        show("loading the miner")
        load_kernels()
    with tempfile.TemporaryDirectory(prefix="demo-") as folder, EmbeddedBroker() as broker:
        config = _write_settings(Path(folder), broker.address)
        # Not `load_settings`: PANEMINE_ variables must not point the demo at a real cluster.
        settings = Settings.model_validate(tomllib.loads(config.read_text("utf-8")))
        broker.create(settings.topics.input, MOCK_PARTITIONS, {})
        board = Board(_commands(config), PANE_BASKETS, TOP_K)
        clients = Clients(settings)
        with (
            until_stopped(),
            _working(Worker(settings, admin=broker)) as worker,
            following_results(settings, clients) as results,
            _showing(board) as refresh,
        ):
            trading = Trading(settings, Sender(settings, clients), BASKETS_A_SECOND)
            while trading.seconds < seconds or len(board.results) < len(PANELS):
                _check(worker, board, trading)
                trading.serve()
                _take_results(results, board)
                board.status = f"in fashion: {fashion_at(trading.seconds).name}"
                if (left := round(seconds - trading.seconds)) > 0:
                    board.status += f"; {left} s left"
                refresh()
    if picture:
        _save(board, picture)
    terminal.write(f"Done: {board.figures()}.")


def _write_settings(folder: Path, address: str) -> Path:
    prices, config = folder / "prices.csv", folder / "demo.toml"
    with prices.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("item", "weight"), *PRICES.items()])
    values = {"address": address, "prices": str(prices), "pane_baskets": PANE_BASKETS}
    config.write_text(SETTINGS.format(top_k=TOP_K, **values), "utf-8")
    return config


def _commands(config: Path) -> list[str]:
    """To paste into any other shell, which may not have our virtual environment on its PATH."""
    scripts = shlex.quote(sysconfig.get_path("scripts"))
    in_virtual_environment = sys.prefix != sys.base_prefix
    return [
        *([f'export PATH={scripts}:"$PATH"'] if in_virtual_environment else []),
        f"export PANEMINE_CONFIG={shlex.quote(str(config))}",
        "panemine request --kind rules --min-support 0.02 --top-k 10",
        "panemine request --kind contrast --recent-panes 2 --min-count 50",
        "panemine watch --id closed",
    ]


@contextmanager
def _working(worker: Worker) -> Iterator[Future[None]]:
    with ThreadPoolExecutor(1, "worker") as thread:
        running = thread.submit(worker.run)
        try:
            with terminal.progress() as show:
                show("starting the worker")
                while not worker.ready and not running.done():
                    time.sleep(0.05)
            if running.done():
                running.result()
            yield running
        finally:
            worker.stop()
    running.result()


@contextmanager
def _showing(board: Board) -> Iterator[Callable[[], None]]:
    """Gives the function that brings the view up to date."""
    console = Console()
    if console.is_terminal and not console.is_dumb_terminal:
        with Live(board, console=console, auto_refresh=False) as live:
            yield _at_most_every(0.2, live.refresh)
        return
    terminal.write("\n  ".join(["From a second terminal:", *board.commands]))

    def print_lines() -> None:
        terminal.write("\n".join(board.lines()))

    yield _at_most_every(PLAIN_EVERY_SECONDS, print_lines)
    print_lines()


def _at_most_every(seconds: float, action: Callable[[], None]) -> Callable[[], None]:
    due = time.monotonic() + seconds

    def act() -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + seconds
            action()

    return act


def _check(worker: Future[None], board: Board, trading: Trading) -> None:
    if worker.done():
        worker.result()
    if trading.seconds > FIRST_RESULTS_SECONDS and len(board.results) < len(PANELS):
        raise Failure(f"the demo's worker published nothing in {FIRST_RESULTS_SECONDS} s")


def _take_results(results: Results, board: Board) -> None:
    while result := results.poll():
        message = result[0]
        if message["trigger"] == "schedule":
            if message["status"] == "error":
                raise Failure(f"the demo's query failed: {message['error']['message']}")
            board.take(message)


def _save(board: Board, picture: Path) -> None:
    """Without this machine's paths, and without Rich's links to web fonts."""
    board.commands = [command for command in board.commands if command.startswith("panemine")]
    console = Console(file=io.StringIO(), record=True, width=100, force_terminal=True)
    console.print(board)
    svg = re.sub(r"@font-face \{.*?\}\s*", "", console.export_svg(title=""), flags=re.DOTALL)
    try:
        picture.write_text(svg, "utf-8")
    except OSError as error:
        raise Failure(f"can't write {picture}: {error.strerror}") from None
