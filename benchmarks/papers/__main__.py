"""The command line of the papers' experiments."""

from pathlib import Path
from typing import Literal, get_args

import cyclopts

import miner
from benchmarks import datasets
from benchmarks.mining.cases import all_streams
from benchmarks.papers import experiments
from benchmarks.timing import markdown_table

Experiment = Literal["candidates", "phases", "fps"]
SPARSE = ("T10I4D100K", "retail", "groceries", "shop")


def run(*names: Experiment, data: Path = datasets.FOLDER) -> None:
    """Repeat the papers' experiments and print their tables.

    Parameters
    ----------
    names
        Which experiments. Default: all.
    data
        The folder of data sets, also set by BASKET_DATA. Without it only generated streams run.
    """
    miner.load_kernels()
    streams = {stream.name: stream for stream in all_streams(data) if not stream.large}
    sparse = [streams[name] for name in SPARSE if name in streams]
    tables = {
        "candidates": experiments.candidates(sparse),
        "phases": experiments.phases(streams.get("T10I4D100K", streams["shop"])),
        "fps": experiments.fps_errors(list(streams.values())),
    }
    for name in names or get_args(Experiment):
        header, *rows = tables[name]
        print(f"\n{name}\n\n{markdown_table(header, rows)}")


if __name__ == "__main__":
    cyclopts.run(run)
