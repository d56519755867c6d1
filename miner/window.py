"""The sliding window: a header table over one immutable tree for each pane."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from miner.header import HeldTree, Vocabulary, recounted
from miner.limits import MAX_WINDOW_BASKETS
from miner.panes.baskets import pack
from miner.panes.tree import PaneTree
from miner.query import Query
from miner.results.result import Result
from miner.snapshot import Snapshot
from miner.weights import Weights

_DEAD_ITEMS_TOLERATED = 64


class WindowTree:
    """The newest `panes` panes. One thread slides it; any may mine it or its snapshots."""

    def __init__(self, panes: int) -> None:
        if isinstance(panes, bool) or not isinstance(panes, int) or panes < 1:
            raise ValueError(f"panes must be a whole number, 1 or more, not {panes!r}")
        self.panes = panes
        self._snapshot = Snapshot((), Vocabulary(), np.zeros(0, np.int64))

    def slide(self, baskets: Iterable[Iterable[str | int | None]]) -> None:
        """Seal these baskets as the newest pane. The oldest leaves if the window is full.

        Raises ValueError, and changes nothing, if any of them is not a valid basket.
        """
        packed, refused = pack(baskets if isinstance(baskets, list) else list(baskets))
        for number, reason in refused.items():
            raise ValueError(f"basket {number}: {reason}")
        newest = [PaneTree.build(list(filter(None, packed)))]
        panes = [[held.tree for held in pane] for pane in self._snapshot.panes]
        self.hold([*panes, newest][-self.panes :])

    def hold(self, panes: Sequence[Sequence[PaneTree]]) -> Snapshot:
        """Make the window exactly these panes, oldest first. Only new and departed trees cost."""
        if sum(map(len, chain(*panes))) > MAX_WINDOW_BASKETS:
            raise ValueError(f"a window holds at most {MAX_WINDOW_BASKETS:,} baskets")
        snapshot = _moved(self._snapshot, panes)
        # Numbering afresh once most numbers are dead keeps memory flat as items come and go.
        if len(snapshot.counts) > 2 * snapshot.items + _DEAD_ITEMS_TOLERATED:
            snapshot = _moved(Snapshot((), Vocabulary(), snapshot.counts[:0]), panes)
        self._snapshot = snapshot
        return snapshot

    def snapshot(self) -> Snapshot:
        """The window as it is now, which later slides leave unchanged."""
        return self._snapshot

    def mine(
        self,
        query: Query,
        weights: Weights | Mapping[str, float] | None = None,
        *,
        default_weight: float | None = None,
        cancel: threading.Event | None = None,
        max_bytes: int | None = None,
        threads: int | None = None,
    ) -> Result:
        """Answer a query on the window as it is now: see `Snapshot.mine`."""
        return self._snapshot.mine(
            query,
            weights,
            default_weight=default_weight,
            cancel=cancel,
            max_bytes=max_bytes,
            threads=threads,
        )


def _moved(before: Snapshot, panes: Sequence[Sequence[PaneTree]]) -> Snapshot:
    vocabulary = before.vocabulary
    held: dict[PaneTree, HeldTree] = {each.tree: each for each in chain(*before.panes)}
    change = Counter(chain(*panes))
    change.subtract(each.tree for each in chain(*before.panes))
    for tree in change:
        if tree not in held:
            held[tree] = vocabulary.admit(tree)
    came = [held[tree] for tree, times in change.items() for _ in range(times)]
    went = [held[tree] for tree, times in change.items() for _ in range(-times)]
    counts = recounted(before.counts, len(vocabulary.names), came, went)
    return Snapshot(tuple(tuple(held[tree] for tree in pane) for pane in panes), vocabulary, counts)
