"""Where time panes start."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np

from consumer.clock import LATEST_MS
from consumer.settings import WindowSettings
from miner.jit.compiling import Array
from miner.times import EPOCH, MILLISECOND

DAY_MS = 86_400_000


class PaneGrid:
    """Numbers the panes from the one that holds the epoch. Times are in milliseconds.

    Panes are all one length, but in a time zone those of whole days follow its clocks.
    """

    def __init__(self, window: WindowSettings) -> None:
        assert window.pane_ms
        self.pane_ms = window.pane_ms
        zone = ZoneInfo(window.time_zone or "UTC")
        origin = window.pane_origin or datetime(1970, 1, 1)
        origin = origin.astimezone(zone) if origin.tzinfo else origin.replace(tzinfo=zone)
        self._zone = zone if window.time_zone and self.pane_ms % DAY_MS == 0 else None
        if self._zone:
            origin = origin.replace(tzinfo=UTC)  # count by the wall clock
        self._shift = (EPOCH - origin) // MILLISECOND % self.pane_ms

    def start_of(self, pane: int) -> int:
        time = pane * self.pane_ms - self._shift
        if self._zone is None or not 0 < time < LATEST_MS:
            return time
        return ((EPOCH + time * MILLISECOND).replace(tzinfo=self._zone) - EPOCH) // MILLISECOND

    def pane_of(self, time: int) -> int:
        pane = (time + self._shift) // self.pane_ms
        if self._zone is None:
            return pane
        return pane - (time < self.start_of(pane)) + (time >= self.start_of(pane + 1))

    def starts_of(self, panes: Array) -> Array:
        if self._zone is None:
            return np.asarray(panes * self.pane_ms - self._shift)
        distinct, places = np.unique(panes, return_inverse=True)
        starts: Array = np.array(list(map(self.start_of, distinct.tolist())), np.int64)[places]
        return starts

    def panes_of(self, times: Array) -> Array:
        panes: Array = (times + self._shift) // self.pane_ms
        if self._zone is not None:
            panes = panes - (times < self.starts_of(panes)) + (times >= self.starts_of(panes + 1))
        return panes
