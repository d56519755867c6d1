"""What has no peer: the window's bytes, growth with the window, and the time to start."""

import gc
import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from benchmarks import streams
from benchmarks.mining.cases import WINDOW_PANES, Stream
from benchmarks.timing import timed
from miner import Query, Weights, WindowTree

PANE_BASKETS = 20_000
_QUERIES = {
    "weighted": Query(kind="weighted", min_weighted_support=0.001),
    "top-k": Query(kind="closed", top_k=1000, min_length=2),
}
_LOAD_KERNELS = "import logging, miner; logging.basicConfig(); miner.load_kernels()"
_HELP = "import sys, consumer.commands as c; sys.argv[1:] = ['--help']; c.main()"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None


def window_bytes(stream: Stream) -> Iterator[Figure]:
    """By the tree's own account, and by the allocator's once queries have filled any cache."""
    weights = Weights(stream.weights)
    panes = streams.cut(stream.baskets[: WINDOW_PANES * PANE_BASKETS], WINDOW_PANES)

    def mined_tree() -> WindowTree:
        tree = WindowTree(WINDOW_PANES)
        for pane in panes:
            tree.slide(pane)
        tree.mine(_QUERIES["weighted"], weights)
        tree.mine(_QUERIES["top-k"])
        return tree

    mined_tree()  # whatever is allocated once for the process is not the window's
    tracemalloc.start()
    tree = mined_tree()
    gc.collect()
    allocated, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    name = f"window of 4 x 20,000 {stream.name} baskets"
    yield Figure(f"{name}, as reported", tree.snapshot().nbytes / 1e6, " MB", at_most=3.5)
    yield Figure(f"{name}, as allocated", allocated / 1e6, " MB", at_most=3.5)


def ten_times_the_window(windows: int) -> Iterator[Figure]:
    count = 10 * WINDOW_PANES + windows
    baskets = streams.shop(count * PANE_BASKETS)
    weights = Weights(streams.log_normal_weights(baskets))
    panes = streams.cut(baskets, count)
    small, large = WindowTree(WINDOW_PANES), WindowTree(10 * WINDOW_PANES)
    for pane in panes[:-windows]:
        small.slide(pane)
        large.slide(pane)

    def turn(tree: WindowTree, pane: list[list[str]]) -> list[float]:
        return [
            timed(tree.slide, pane)[0],
            timed(tree.mine, _QUERIES["weighted"], weights)[0],
            timed(tree.mine, _QUERIES["top-k"])[0],
            tree.snapshot().nbytes,
        ]

    turns = [(turn(small, pane), turn(large, pane)) for pane in panes[-windows:]]
    limits = {"slide time": 1.2, "weighted time": 12, "top-k time": 12, "memory": 12}
    for place, (name, limit) in enumerate(limits.items()):
        growth = median(after[place] / before[place] for before, after in turns)
        yield Figure(f"ten times the window: {name}", growth, "x", at_most=limit)


def start_up() -> Iterator[Figure]:
    seconds = median(timed(_python, _LOAD_KERNELS)[0] for _ in range(3))
    yield Figure("start Python and load cached kernels", seconds, " s", at_most=1.5)
    if "numba" in _python(_HELP, PYTHONPROFILEIMPORTTIME="1"):
        raise RuntimeError("--help loads numba")
    yield Figure("`panemine --help`", median(timed(_python, _HELP)[0] for _ in range(3)), " s")


def first_compile() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as empty:
        seconds, log = timed(_python, _LOAD_KERNELS, NUMBA_CACHE_DIR=empty)
    if "compiling" not in log.lower():
        raise RuntimeError("with an empty cache, the miner did not say that it was compiling")
    yield Figure("one-time compile", seconds, " s", at_most=30)


def _python(program: str, **environment: str) -> str:
    """Run a program in a new process, and give its standard error."""
    return subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    ).stderr
