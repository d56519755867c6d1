"""Real incidents of a video service, with the causes that their publishers give.

They are from Y. Sun et al., "Robust Anomaly Clue Localization of Multi-Dimensional Derived Measure
for Online Video Services" (RobustSpot), IEEE Transactions on Services Computing, 2023.
"""

import gzip
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from miner import PaneTree, Query, WindowTree, pack

QUERY = Query(kind="causes", target=("stalled",), recent_panes=1)


class Incident(NamedTuple):
    day: str
    causes: set[frozenset[str]]
    window: WindowTree


class Score(NamedTuple):
    right: int
    given: int
    wanted: int


def incidents(file: Path) -> Iterator[Incident]:
    """Each minute is a pane, and each viewer a basket."""
    with gzip.open(file) as lines:
        for incident in map(orjson.loads, lines):
            window = WindowTree(len(incident["minutes"]))
            window.hold([[_pane(rows)] for rows in incident["minutes"]])
            day = re.search(r"(?:_|2020-?)(\d\d-?\d\d)", incident["name"])
            assert day
            yield Incident(day[1], set(map(frozenset, incident["causes"])), window)


def score(incident: Incident, query: Query = QUERY) -> Score:
    given = {frozenset(row.items) for row in incident.window.mine(query)}
    return Score(len(given & incident.causes), len(given), len(incident.causes))


def f1(scores: Sequence[Score]) -> float:
    right, given, wanted = map(sum, zip(*scores, strict=True))
    return float(2 * right / (given + wanted))


def _pane(rows: list[dict[str, Any]]) -> PaneTree:
    lines = []
    for row in rows:
        fine, stalled = pack([row["items"], [*row["items"], "stalled"]]).baskets
        lines.append((fine + b"\n") * (row["viewers"] - row["stalled"]))
        lines.append((stalled + b"\n") * row["stalled"])
    return PaneTree.from_lines(b"".join(lines))
