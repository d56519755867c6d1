"""Prints the table. An argument gives the number of seeds for each sort of made-up traffic."""

import sys
from collections.abc import Iterator
from itertools import product
from unittest.mock import patch

from benchmarks.datasets import FOLDER
from benchmarks.incidents import planted, real
from benchmarks.timing import markdown_table, milliseconds, timed
from miner import Query
from miner.causes import baseline, explaining, preparing, search

SEEDS = 20
LARGE_EVENTS, LARGE_FIELDS = 1_000_000, 30
# The constants that were chosen with the real incidents in view, and the values that were open.
POWERS, GAINS, RAISED, STEPS = (1.0, 2.0, 3.0), (0.1, 0.15), (1.2, 2.0), (0.0, 0.25, 1.0)

Line = tuple[str, str]


def real_incidents() -> Iterator[Line]:
    file = FOLDER / "incidents.jsonl.gz"
    if not file.exists():
        yield "real incidents", f"not run: there is no {file}"
        return
    incidents = list(real.incidents(file))
    yield (
        f"F1 on {len(incidents)} real incidents",
        f"{real.f1(list(map(real.score, incidents))):.2f}",
    )
    days = [incident.day for incident in incidents]
    trials = [_scores_with(incidents, *each) for each in product(POWERS, GAINS, RAISED, STEPS)]
    held_out = []
    for day in dict.fromkeys(days):
        others = [place for place, each in enumerate(days) if each != day]
        best = max(trials, key=lambda scores: real.f1([scores[place] for place in others]))
        held_out += [score for score, each in zip(best, days, strict=True) if each == day]
    yield "the same, each day with constants chosen on the other days", f"{real.f1(held_out):.2f}"


def _scores_with(
    incidents: list[real.Incident], power: float, gain: float, raised: float, step: float
) -> list[real.Score]:
    with (
        patch.object(search, "EXCESS_POWER", power),
        patch.multiple(explaining, EXCESS_POWER=power, LEAST_GAIN=gain),
        patch.object(baseline, "RAISED", raised),
        patch.object(preparing, "STEP_SHARE", step),
    ):
        return list(map(real.score, incidents))


def made_up_traffic(seeds: int) -> Iterator[Line]:
    for name, plant in (planted.INCIDENTS | planted.STEADY).items():
        trials = (planted.trial(plant, seed) for seed in range(seeds))
        right = sum(wanted.is_exactly(rows) for wanted, rows in trials)
        measure = "exactly the causes" if name in planted.INCIDENTS else "steady, and no row"
        yield f"{measure}: {name}", f"{right} of {seeds}"


def speed() -> Iterator[Line]:
    traffic = planted.Traffic(0, LARGE_EVENTS, LARGE_FIELDS)
    wanted = planted.INCIDENTS["two causes at once"](traffic)
    window = traffic.window()
    assert wanted.is_exactly(list(window.mine(wanted.query)))
    for name, query in {
        "a target and recent panes": wanted.query,
        "a target": Query(kind="causes", **planted.FAILING),
        "recent panes alone": Query(kind="causes", recent_panes=1),
    }.items():
        seconds = min(timed(window.mine, query)[0] for _ in range(3))
        yield (
            f"{LARGE_EVENTS:,} events of {LARGE_FIELDS} fields: {name}",
            f"{milliseconds(seconds)} ms",
        )


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if sys.argv[1:] else SEEDS
    print(
        markdown_table(
            ("measure", "result"), [*real_incidents(), *made_up_traffic(seeds), *speed()]
        )
    )
