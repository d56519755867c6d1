"""Where time panes start."""

from datetime import UTC, datetime, timedelta
from time import time_ns
from zoneinfo import ZoneInfo

import numpy as np

from consumer.settings import WindowSettings
from miner.jit.compiling import Array

MILLISECOND = timedelta(milliseconds=1)
DAY_MS = 86_400_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LATEST_MS = (datetime(9998, 1, 1, tzinfo=UTC) - EPOCH) // MILLISECOND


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


def now() -> int:
    return time_ns() // 1_000_000


def epoch_ms(moment: datetime) -> int:
    """One that states no offset is in UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - EPOCH) // MILLISECOND


def iso_time(time: int | None) -> str | None:
    """None for a time that is missing, or that no calendar has."""
    if time is None or not 0 <= time <= LATEST_MS:
        return None
    moment = EPOCH + time * MILLISECOND
    precision = "milliseconds" if moment.microsecond else "seconds"
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")
