"""The command line of the mining benchmarks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, get_args

import cyclopts

import miner
from benchmarks import datasets
from benchmarks.mining import costs, races, standing
from benchmarks.mining.cases import GROUPS, Case, Stream, all_streams, top_k_case
from benchmarks.mining.report import RACE_HEADER, Report, race_row
from benchmarks.timing import markdown_table

Section = Literal[
    "weighted", "top-k", "frequent", "closed", "maximal", "rules",
    "rusket", "threads", "replay", "bytes", "growth", "start", "compile", "standing",
]  # fmt: skip
SAVED = datasets.PROJECT / "build" / "benchmarks" / "mining.json"

app = cyclopts.App(name="python -m benchmarks.mining")


@app.default
def measure(
    *sections: Section,
    stream: Annotated[Sequence[str], cyclopts.Parameter(consume_multiple=True)] = (),
    quick: bool = False,
    data: Path = datasets.FOLDER,
) -> None:
    """Measure the miner, print the figures, and add them to build/benchmarks/mining.json.

    Parameters
    ----------
    sections
        What to measure. Default: everything.
    stream
        Only these data sets and generated streams.
    quick
        For tuning: two windows in place of five, no shop-2M unless named, and nothing saved.
    data
        The folder of data sets, also set by BASKET_DATA. Without it only generated streams run.
    """
    known = [each.name for each in all_streams(data)]
    if unknown := set(stream) - set(known):
        raise SystemExit(f"No stream {', '.join(unknown)}. There are: {', '.join(known)}")
    sections = sections or get_args(Section)
    windows = 2 if quick else 5
    report = Report()
    miner.load_kernels(everything=True)
    print(markdown_table(RACE_HEADER, []))
    for each in all_streams(data):
        if each.name in stream or not (stream or (quick and each.large)):
            for section in sections:
                for race in _races(section, each, min(windows, 3) if each.large else windows):
                    print(markdown_table(race_row(race), []).splitlines()[0], flush=True)
                    report.races.append(race)
    for section in sections:
        report.figures += _figures(section, data, windows)
    print(f"\n{report.summary_table()}")
    if "standing" in sections:
        print(f"\n{standing.table()}")
    if not quick:
        report.save(SAVED)


@app.command
def show(chart: Path | None = None) -> None:
    """Print all that has been saved, and draw it into an SVG or PNG file if one is named."""
    report = Report.load(SAVED)
    print(markdown_table(RACE_HEADER, map(race_row, report.races)))
    print(f"\n{report.summary_table()}")
    if chart:
        report.draw(chart)


def _races(section: Section, stream: Stream, windows: int) -> Iterator[races.Race]:
    if section in (GROUPS[:2] if stream.large else GROUPS):
        for case in stream.cases(section):
            yield races.against_pyfim(stream, case, windows)
        if section == "closed" and stream.name == "online-retail":
            # Among the first invoices, several share hundreds of items.
            wide = replace(
                stream, name="online-retail, first 500", load=lambda: stream.baskets[:500]
            )
            case = Case(section, "count 2", {"kind": section, "min_count": 2})
            yield races.against_pyfim(wide, case, windows)
    elif section == "threads":
        for kind in ("weighted", "closed"):
            case = stream.threshold_case(kind, "low" if stream.large else "lowest")
            yield races.against_one_thread(stream, case, min(windows, 3))
    elif section == "rusket" and not stream.large:
        for support in stream.supports[:2]:
            yield races.against_rusket(stream, support, windows)
    elif section == "replay" and not stream.large:
        for case in (stream.threshold_case("weighted", "high"), top_k_case(1000, min_length=2)):
            yield races.replay(stream, case)


def _figures(section: Section, data: Path, windows: int) -> Iterator[costs.Figure]:
    if section == "bytes":
        names = ("T10I4D100K", "shop")
        yield from costs.window_bytes(next(s for s in all_streams(data) if s.name in names))
    elif section == "growth":
        yield from costs.ten_times_the_window(windows)
    elif section == "start":
        yield from costs.start_up()
    elif section == "compile":
        yield from costs.first_compile()


if __name__ == "__main__":
    app()
