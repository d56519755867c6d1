"""What count panes and time panes have in common: the last stage, where baskets meet their pane."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from consumer.batches.texts import Texts
from consumer.changelog.rows import Key, Rows
from consumer.panes.basket_buffer import BasketBuffer
from consumer.panes.events import Progress
from consumer.panes.keyed import Keyed
from consumer.panes.rules import PaneRules
from consumer.panes.watermark import NEVER
from miner.jit.compiling import Array


class OpenPanes:
    def __init__(self, rules: PaneRules, rows: Rows, progress: Progress) -> None:
        self._window_panes, self._progress = rules.window.panes, progress

    @property
    def next_due(self) -> int:
        """No window slides before the watermark gets this far."""
        return NEVER

    @property
    def busy_windows(self) -> int:
        """How many windows a move of the watermark can slide."""
        return 0

    def fill(self, keyed: Keyed) -> None:
        """Take new baskets."""
        raise NotImplementedError

    def outlook(self, key: Key, times: Array) -> tuple[int, int, Array]:
        """The oldest pane of the key's window; how many baskets it can take before that changes;
        and the pane that a new basket at each of these times would join until then."""
        raise NotImplementedError

    def correct(self, key: Key, pane: int, added: Texts, removed: Texts) -> None:
        """Change what a pane of the window holds. This takes no place in a count pane."""
        buffer = self._buffer_to_correct(key, pane, len(added) - len(removed))
        buffer.add(added.lines(), len(added), self._progress.build_trees)
        buffer.remove(removed.lines(), len(removed))

    def next_seal(self, watermark: int) -> int:
        """The first watermark after this one at which a window slides."""
        return NEVER

    def advance(self, watermark: int) -> None:
        """Seal the panes that end at or before the watermark."""

    def compact(self) -> None:
        """Turn text into trees where that saves memory."""
        raise NotImplementedError

    def checkpoint(self) -> None:
        raise NotImplementedError

    def forget(self, key: Key) -> None:
        raise NotImplementedError

    def _buffer_to_correct(self, key: Key, pane: int, change: int) -> BasketBuffer:
        raise NotImplementedError


def lines_between(baskets: Texts, bounds: list[int]) -> Iterator[memoryview]:
    """The baskets from each bound to the next, a line each."""
    lines = baskets.written(b"\n").data
    ends = np.append(0, (baskets.lengths + 1).cumsum())[bounds].tolist()
    return (lines[start:end] for start, end in pairwise(ends))
