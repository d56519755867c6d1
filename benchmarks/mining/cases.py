"""Which streams are mined, and with which queries."""

import gc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import streams
from benchmarks.datasets import Basket, read_baskets

WINDOW_PANES = 4
GROUPS = ("weighted", "top-k", "frequent", "closed", "maximal", "rules")
# No ratio of counts equals this, so the peer's floats and our exact arithmetic agree.
MIN_CONFIDENCE = 0.7000001


class Supports(NamedTuple):
    high: float
    low: float
    lowest: float  # for comparing thread counts, which needs long queries


class Case(NamedTuple):
    group: str
    label: str
    fields: dict[str, Any]


@dataclass
class Stream:
    name: str
    load: Callable[[], list[Basket]]
    supports: Supports
    weighted_supports: Supports
    large: bool = False

    @cached_property
    def baskets(self) -> list[Basket]:
        gc.disable()
        baskets = self.load()
        gc.freeze()
        gc.enable()
        return baskets

    @cached_property
    def weights(self) -> dict[str, float]:
        return streams.log_normal_weights(self.baskets)

    def slides(self, windows: int) -> Iterator[tuple[list[Basket], list[Basket] | None]]:
        """Each pane to slide in, with the window's baskets once it is full.

        The stream is five panes in a ring, so up to five windows differ, each 80% of the data.
        """
        ring = streams.cut(self.baskets, WINDOW_PANES + 1) * 2
        for end in range(1, WINDOW_PANES + windows):
            full = end >= WINDOW_PANES
            held = ring[end - WINDOW_PANES : end]
            yield ring[end - 1], [basket for pane in held for basket in pane] if full else None

    def threshold_case(self, kind: str, level: str) -> Case:
        if kind == "weighted":
            support = getattr(self.weighted_supports, level)
            fields = {"min_weighted_support": support}
        else:
            support = getattr(self.supports, level)
            fields = {"min_support": support}
        if kind == "rules":
            fields |= {"min_confidence": MIN_CONFIDENCE, "max_length": 5}
        return Case(kind, f"{support:.3%}", {"kind": kind, **fields})

    def cases(self, group: str) -> list[Case]:
        if group != "top-k":
            return [self.threshold_case(group, level) for level in ("high", "low")]
        cases = [
            top_k_case(10, min_length=2),
            top_k_case(100),
            top_k_case(1000, min_length=3, max_length=6),
            top_k_case(10_000, min_length=2),
        ]
        return cases[1::2] if self.large else cases


def top_k_case(k: int, **lengths: int) -> Case:
    span = f", length {lengths['min_length']}..{lengths.get('max_length', '')}" if lengths else ""
    return Case("top-k", f"k={k}{span}", {"kind": "closed", "top_k": k, **lengths})


# name: file, supports, weighted supports
_FILES = {
    "retail": ("retail.dat", (0.005, 0.0003, 0.00006), (0.002, 0.00015, 0.00003)),
    "T10I4D100K": ("T10I4D100K.dat", (0.01, 0.0005, 0.00005), (0.004, 0.0002, 0.00003)),
    "online-retail": ("online-retail.jsonl", (0.02, 0.005, 0.003), (0.01, 0.0035, 0.0012)),
    "mushroom": ("mushroom.dat", (0.4, 0.2, 0.08), (0.25, 0.12, 0.03)),
    "chess": ("chess.dat", (0.9, 0.72, 0.55), (0.55, 0.46, 0.2)),
    "accidents10k": ("accidents10k.dat", (0.6, 0.38, 0.2), (0.4, 0.25, 0.08)),
    "groceries": ("raw/groceries.csv", (0.01, 0.001, 0.0003), (0.004, 0.0005, 0.0001)),
    "bakery": ("raw/BreadBasket_DMS.csv", (0.01, 0.0003, 0.0001), (0.004, 0.0002, 0.00003)),
}
_SHOP = Supports(0.005, 0.0004, 0.00005), Supports(0.002, 0.0002, 0.00002)


def all_streams(folder: Path) -> Iterator[Stream]:
    """The data sets that are in the folder, then the generated streams."""
    for name, (file, supports, weighted) in _FILES.items():
        if (folder / file).exists():
            load = partial(read_baskets, folder / file)
            yield Stream(name, load, Supports(*supports), Supports(*weighted))
    yield Stream("shop", partial(streams.shop, 100_000), *_SHOP)
    yield Stream(
        "logs",
        partial(streams.logs, 50_000),
        Supports(0.3, 0.1, 0.03),
        Supports(0.15, 0.06, 0.015),
    )
    yield Stream("shop-2M", partial(streams.shop, 2_000_000), *_SHOP, large=True)
