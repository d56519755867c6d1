"""Measurements as JSON, as Markdown and as a chart."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

import orjson

from benchmarks.mining.cases import GROUPS
from benchmarks.mining.costs import Figure
from benchmarks.mining.races import Race
from benchmarks.timing import markdown_table, milliseconds

CAP = 30  # so that a case in which the peer drowns in candidates can't carry a mean
SLOW_PEER_SECONDS = 0.02
LONG_QUERY_SECONDS = 0.05

_MEANS = {
    "weighted": ("`weighted` against pyfim", 10),
    "top-k": ("top-k `closed` against pyfim", 10),
    **{kind: (f"`{kind}` against pyfim", 5) for kind in GROUPS[2:]},
    "rusket": ("one thread against rusket", 2),
    "threads": ("two threads against one, on queries over 50 ms", 1.7),
    "replay": ("whole replay against pyfim", 5),
}
RACE_HEADER = ("group", "stream", "case", "patterns", "ours, ms", "peer, ms", "peer", "ratio")
RACE_HEADER += ("ours to JSON, ms", "peer to JSON, ms")


def capped_mean(ratios: Iterable[float]) -> float:
    return geometric_mean(min(ratio, CAP) for ratio in ratios)


def race_row(race: Race) -> list[object]:
    times = milliseconds(race.ours), milliseconds(race.peer)
    to_json = (milliseconds(taken) if taken else "" for taken in (race.ours_json, race.peer_json))
    names = race.group, race.stream, race.case, f"{race.patterns:,}"
    return [*names, *times, race.peer_name, f"{race.ratio:.1f}x", *to_json]


@dataclass
class Report:
    races: list[Race] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> "Report":
        saved = orjson.loads(path.read_bytes())
        return cls(
            [Race(**race) for race in saved["races"]], [Figure(**f) for f in saved["figures"]]
        )

    def save(self, path: Path) -> None:
        """Replace the same measurements in the file and keep the rest: a run can be in parts."""
        earlier = Report.load(path) if path.exists() else Report()
        races = {(race.group, race.stream, race.case): race for race in earlier.races + self.races}
        figures = {figure.name: figure for figure in earlier.figures + self.figures}
        path.parent.mkdir(parents=True, exist_ok=True)
        merged = Report(list(races.values()), list(figures.values()))
        path.write_bytes(orjson.dumps(merged, option=orjson.OPT_INDENT_2))

    def counted(self, group: str) -> list[Race]:
        shortest = LONG_QUERY_SECONDS if group == "threads" else 0
        return [race for race in self.races if race.group == group and race.peer > shortest]

    def summary(self) -> Iterator[Figure]:
        for group, (name, target) in _MEANS.items():
            if races := self.counted(group):
                mean = capped_mean(race.ratio for race in races)
                yield Figure(f"{name} ({len(races)} cases)", mean, "x", at_least=target)
        for name, groups, shortest, target in (
            (
                "`weighted` or top-k case where pyfim takes over 20 ms",
                GROUPS[:2],
                SLOW_PEER_SECONDS,
                2,
            ),
            ("case of the other kinds", GROUPS[2:], 0, 1),
        ):
            races = [race for race in self.races if race.group in groups and race.peer > shortest]
            if races:
                worst = min(races, key=lambda race: race.ratio)
                where = f"{worst.stream}, {worst.group} {worst.case}"
                yield Figure(f"worst {name} ({where})", worst.ratio, "x", at_least=target)
        for group in GROUPS:
            if races := self.counted(group):
                mean = capped_mean(race.peer_json / race.ours_json for race in races)
                yield Figure(f"{_MEANS[group][0]}, to finished JSON", mean, "x")
        yield from self.figures

    def summary_table(self) -> str:
        return markdown_table(("figure", "measured", "target", "met"), map(_row, self.summary()))

    def draw(self, path: Path) -> None:
        """One dot for each case, and a bar at each group's capped geometric mean."""
        import matplotlib
        from matplotlib.figure import Figure as Chart

        groups = [group for group in _MEANS if group != "threads" and self.counted(group)]
        chart = Chart(figsize=(8, 1 + 0.45 * len(groups)), layout="constrained")
        axes = chart.subplots()
        for row, group in enumerate(groups):
            ratios = [race.ratio for race in self.counted(group)]
            mean = capped_mean(ratios)
            axes.scatter(ratios, [row] * len(ratios), color="#3b76af", alpha=0.45, linewidths=0)
            axes.vlines(mean, row - 0.25, row + 0.25, color="#c8442b", linewidth=2.5)
            axes.text(mean * 1.05, row - 0.18, f"{mean:.1f}x", color="#c8442b")
        axes.axvline(1, color="grey", linewidth=1)
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.set_xlabel(f"times as fast (dot: a case; bar: geometric mean, capped at {CAP}x)")
        axes.set_yticks(range(len(groups)), [_MEANS[group][0].replace("`", "") for group in groups])
        axes.set_ylim(len(groups) - 0.5, -0.6)
        axes.spines[["top", "right"]].set_visible(False)
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "panemine"}):
            chart.savefig(path, metadata={"Date": None})


def _row(figure: Figure) -> list[str]:
    measured = [figure.name, f"{figure.value:.3g}{figure.unit}"]
    if figure.at_least is not None:
        target, met = f"at least {figure.at_least}", figure.value >= figure.at_least
    elif figure.at_most is not None:
        target, met = f"at most {figure.at_most}", figure.value <= figure.at_most
    else:
        return [*measured, "", ""]
    return [*measured, target + figure.unit, "yes" if met else "**no**"]
