"""Made-up request logs, with incidents whose causes are known."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from miner import Cause, PaneTree, Query, WindowTree
from miner.jit.compiling import Array

VALUES = {"region": 4, "service": 6, "version": 5, "pod": 40, "endpoint": 20, "os": 3, "tier": 3}
FAILING = {"target_where": "status >= 500"}
FLAKY_RATE = 0.3


class Traffic:
    """Requests in equal panes. `build` is an alias of `version`, and `level` restates `status`."""

    def __init__(self, seed: int, events: int | None = None, fields: int = 0) -> None:
        self.random = random = np.random.default_rng(seed)
        self.panes = int(random.integers(4, 9))
        self.size = size = events or self.panes * int(random.choice([4000, 6000, 10_000]))
        self.pane = np.arange(size) * self.panes // size
        self.is_recent = self.pane == self.panes - 1
        self.is_kept = np.ones(size, bool)
        self.chance = np.full(size, random.choice([0.001, 0.005, 0.01, 0.03]))
        more = {f"tag{n}": int(random.choice([2, 5, 12, 30])) for n in range(fields - 13)}
        self.columns = {field: self._skewed(values) for field, values in (VALUES | more).items()}
        self.columns["build"] = 700 - self.columns["version"]
        self.columns["bytes"] = random.lognormal(7.2, 1, size).astype(int)
        self.columns["latency_ms"] = random.lognormal(4.5, 0.9, size).astype(int)
        self.columns["trace"] = np.char.mod("t%x", random.permutation(size))

    def pick(self, *fields: str, share: float = 0.03) -> tuple[set[str], Array]:
        """A value of each field, which together hold about this share of the requests or more."""
        items, holds = set(), np.ones(self.size, bool)
        for place, field in enumerate(fields, start=1):
            shares = np.bincount(self.columns[field][holds]) / self.size
            enough = shares >= min(share ** (place / len(fields)), shares.max())
            value = self.random.choice(np.flatnonzero(enough))
            items.add(f"{field}={value}")
            holds &= self.columns[field] == value
        return items, holds

    def fail(self, holds: Array) -> None:
        self.chance[holds & self.is_recent] = self.random.uniform(0.25, 0.6)

    def make_an_endpoint_flaky(self) -> Array:
        _, holds = self.pick("endpoint")
        self.chance[holds] = FLAKY_RATE
        return holds

    def window(self) -> WindowTree:
        fails = self.random.random(self.size) < self.chance
        outcome = {"status": np.where(fails, 503, 200), "level": np.where(fails, "error", "info")}
        cells = []
        for field, column in (self.columns | outcome).items():
            values, places = np.unique(column, return_inverse=True)
            cells.append(np.array([f"{field}={v}\t" for v in values.tolist()], object)[places])
        window, trees = WindowTree(self.panes), []
        for pane in range(self.panes):
            rows = np.flatnonzero(self.is_kept & (self.pane == pane))
            lines = map("".join, zip(*(column[rows].tolist() for column in cells), strict=True))
            trees.append([PaneTree.from_lines("\n".join([*lines, ""]).encode())])
        window.hold(trees)
        return window

    def _skewed(self, values: int) -> Array:
        weights = 1 / np.arange(2, values + 2)
        return self.random.choice(values, self.size, p=weights / weights.sum())


class Planted(NamedTuple):
    causes: list[set[str]]
    asked: dict[str, Any] = FAILING | {"recent_panes": 1}

    @property
    def query(self) -> Query:
        return Query(kind="causes", **self.asked)

    def is_exactly(self, rows: list[Cause]) -> bool:
        """A cause may be named by an alias, if the row gives both names."""
        return len(rows) == len(self.causes) and all(
            any(
                len(row.items) == len(cause) and cause <= {*row.items, *row.aliases} for row in rows
            )
            for cause in self.causes
        )


def _failing(*fields: str) -> Callable[[Traffic], Planted]:
    def plant(traffic: Traffic) -> Planted:
        items, holds = traffic.pick(*fields)
        traffic.fail(holds)
        return Planted([items])

    return plant


def _two_causes(traffic: Traffic) -> Planted:
    picked = [traffic.pick("pod"), traffic.pick("service", "region")]
    for _, holds in picked:
        traffic.fail(holds)
    return Planted([items for items, _ in picked])


def _numeric_range(traffic: Traffic) -> Planted:
    least = int(traffic.random.choice([2000, 4096, 5000, 8192]))
    traffic.fail(traffic.columns["bytes"] >= least)
    return Planted([{f"bytes>={least}"}])


def _latency(traffic: Traffic) -> Planted:
    items, holds = traffic.pick("service", "version")
    traffic.columns["latency_ms"][holds & traffic.is_recent] *= int(traffic.random.integers(8, 20))
    return Planted([items], {"target_where": "latency_ms > 1000", "recent_panes": 1})


def _vanished(traffic: Traffic) -> Planted:
    items, holds = traffic.pick(*["region", "os"][: traffic.random.integers(1, 3)])
    traffic.is_kept &= ~(holds & traffic.is_recent)
    return Planted([items], {"recent_panes": 1})


def _beside_flaky(traffic: Traffic) -> Planted:
    traffic.make_an_endpoint_flaky()
    return _failing("version", "region")(traffic)


def _flaky_worsens(traffic: Traffic) -> Planted:
    items, holds = traffic.pick("endpoint")
    traffic.chance = np.where(holds, np.where(traffic.is_recent, 0.5, 0.1), 0)
    return Planted([items])


def _new_release(traffic: Traffic) -> Planted:
    holds = traffic.is_recent & (traffic.random.random(traffic.size) < 0.05)
    traffic.columns["version"][holds], traffic.columns["build"][holds] = 9, 691
    traffic.fail(holds)
    return Planted([{"version=9"}])


def _no_history(traffic: Traffic) -> Planted:
    traffic.is_kept &= traffic.is_recent
    return _failing("service", "os")(traffic)._replace(asked=FAILING)


INCIDENTS: dict[str, Callable[[Traffic], Planted]] = {
    "one item, with an alias": _failing("version"),
    "a conjunction of three": _failing("service", "region", "os"),
    "two causes at once": _two_causes,
    "a numeric range": _numeric_range,
    "a latency regression with no errors": _latency,
    "traffic that vanished": _vanished,
    "beside an endpoint that was always flaky": _beside_flaky,
    "the one flaky endpoint gets worse": _flaky_worsens,
    "a release with no history": _new_release,
    "a target, and no earlier panes": _no_history,
}


def _steady_with_flaky(traffic: Traffic) -> Planted:
    traffic.make_an_endpoint_flaky()
    traffic.chance *= traffic.random.lognormal(0, 0.4, VALUES["service"])[
        traffic.columns["service"]
    ]
    return Planted([])


def _flaky_surges(traffic: Traffic) -> Planted:
    holds = traffic.make_an_endpoint_flaky()
    traffic.columns["service"][holds] = 3
    traffic.is_kept &= ~holds | traffic.is_recent | (traffic.random.random(traffic.size) < 0.3)
    return Planted([])


def _in_bursts(traffic: Traffic) -> Planted:
    """Ten spans of a trace share their attributes and their fate."""
    first = np.arange(traffic.size) // 10 * 10
    traffic.chance = (traffic.random.random(traffic.size) < 0.03)[first] * 0.9
    for field in traffic.columns.keys() - {"bytes", "latency_ms"}:
        traffic.columns[field] = traffic.columns[field][first]
    return Planted([])


STEADY: dict[str, Callable[[Traffic], Planted]] = {
    "a target": lambda _: Planted([], FAILING),
    "a target and recent panes, with uneven rates": _steady_with_flaky,
    "recent panes alone": lambda _: Planted([], {"recent_panes": 1}),
    "more traffic to a flaky endpoint": _flaky_surges,
    "failures in bursts of ten": _in_bursts,
}


def trial(plant: Callable[[Traffic], Planted], seed: int) -> tuple[Planted, list[Cause]]:
    """What was planted, and what `causes` found. Every fourth seed has 40 fields."""
    traffic = Traffic(seed, fields=40 if seed % 4 == 3 else 0)
    planted = plant(traffic)
    return planted, list(traffic.window().mine(planted.query))
