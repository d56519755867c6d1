"""A window at one moment: what to mine, and what a result says of it."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from consumer.changelog.rows import SealedPane
from consumer.clock import iso_time
from miner import PaneTree, Result, Snapshot, WindowTree

Panes = Sequence[Sequence[PaneTree]]
Span = tuple[int, int] | None
"""The half-open span of a pane's times."""
Description = dict[str, Any]
"""A result's `window` or `mined`, as `messages` defines them."""


class SlidingTree:
    """A window's header table, kept from one query to the next. Any thread may move it."""

    def __init__(self, observe_slide: Callable[[float], None]) -> None:
        self._observe_slide = observe_slide
        self._lock = threading.Lock()
        self._tree = WindowTree(panes=1)
        self._held: tuple[Panes, Sequence[Span]] = (), ()
        self._tree_bytes = 0

    @property
    def items(self) -> int:
        return self._tree.snapshot().items

    @property
    def nbytes(self) -> int:
        """Besides the panes' own trees."""
        return self._tree.snapshot().nbytes - self._tree_bytes + self._tree.kept_bytes

    def forget(self) -> None:
        """Free what standing queries have learnt."""
        self._tree.forget()

    def snapshot(self, panes: Panes, spans: Sequence[Span]) -> Snapshot:
        with self._lock:
            if (panes, spans) != self._held:
                started = time.perf_counter()
                self._tree.hold(panes, spans)
                self._held = panes, spans
                self._tree_bytes = sum(tree.nbytes for pane in panes for tree in pane)
                self._observe_slide(time.perf_counter() - started)
            return self._tree.snapshot()


@dataclass
class View:
    panes: Panes
    spans: Sequence[Span]
    description: Description
    has_time_panes: bool = False
    tree: SlidingTree | None = None

    @property
    def snapshot(self) -> Snapshot:
        if self.tree is None:
            self.tree = SlidingTree(lambda seconds: None)
        return self.tree.snapshot(self.panes, self.spans)

    def mined(self, result: Result) -> Description:
        """Which part of this window the result used."""
        used, first = result.mined, self.description["first_pane"]
        spans = (self.spans[place] for place in used.panes)
        panes = range(first + used.panes[0], first + used.panes[-1] + 1) if used.panes else range(0)
        sides = {"target_baskets": used.target_baskets, "baseline_baskets": used.baseline_baskets}
        return {
            **describe(panes, spans, self.has_time_panes),
            "baskets": used.baskets,
            **(sides if used.target_baskets is not None else {}),
        }


def describe(panes: range, spans: Iterable[Span], has_time_panes: bool) -> Description:
    """Count panes end at their newest basket, and time panes where the next would start."""
    known = [span for span in spans if span]
    start = min((start for start, _ in known), default=None)
    end = max((end - (not has_time_panes) for _, end in known), default=None)
    return {
        "first_pane": panes[0] if panes else None,
        "last_pane": panes[-1] if panes else None,
        "start": iso_time(start),
        "end": iso_time(end),
    }


def offsets_of(panes: Iterable[SealedPane]) -> dict[str, list[int]]:
    """Each partition's range over consecutive panes. One that gave nothing has its position."""
    offsets: dict[int, list[int]] = {}
    for pane in panes:
        for partition, first, end in pane.ranges:
            known = offsets.get(partition)
            if known is None or known[0] == known[1]:
                offsets[partition] = [first, end]
            elif first < end:
                known[1] = end
    return {str(partition): offsets[partition] for partition in sorted(offsets)}
