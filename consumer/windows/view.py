"""A window at one moment: what to mine, and what a result says of it."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from consumer.reading.times import EPOCH, LATEST_MS
from consumer.windows.events import Span
from miner import PaneTree, Snapshot, WindowTree

MOST_WAITING_COUNTS = 2_000_000

Description = dict[str, Any]
"""A result's `window`, as `messages.WindowDescription` defines it."""


class View(NamedTuple):
    panes: Sequence[Sequence[PaneTree]]
    description: Description
    ready_made: Snapshot | None = None

    @property
    def snapshot(self) -> Snapshot:
        return self.ready_made or WindowTree(panes=1).hold(self.panes)

    def behind(self, waiting: int) -> "View":
        """This view, fit to wait behind that many: each snapshot has its own item counts."""
        if self.ready_made and waiting * self.ready_made.items > MOST_WAITING_COUNTS:
            return self._replace(ready_made=None)
        return self


def describe(
    panes: range,
    baskets: int,
    pending: int,
    times: tuple[int, int] | None = None,
    offsets: dict[str, list[int]] | None = None,
) -> Description:
    return {
        "first_pane": panes[0] if panes else None,
        "last_pane": panes[-1] if panes else None,
        "baskets": baskets,
        "pending": pending,
        "start": times and iso_time(times[0]),
        "end": times and iso_time(times[1]),
        "offsets": offsets,
    }


def times_of(spans: Sequence[Span]) -> tuple[int, int] | None:
    if not spans:
        return None
    return min(span.oldest for span in spans), max(span.newest for span in spans)


def offsets_of(spans: Sequence[Span]) -> dict[str, list[int]]:
    """Each partition's range over consecutive panes. One that gave nothing has its position."""
    offsets: dict[int, list[int]] = {}
    for span in spans:
        for partition, first, end in span.ranges:
            known = offsets.get(partition)
            if known is None or known[0] == known[1]:
                offsets[partition] = [first, end]
            elif first < end:
                known[1] = end
    return {str(partition): offsets[partition] for partition in sorted(offsets)}


def iso_time(time: int) -> str | None:
    """None for a timestamp that is missing, or that no calendar has."""
    if not 0 <= time <= LATEST_MS:
        return None
    moment = EPOCH + timedelta(milliseconds=time)
    precision = "milliseconds" if moment.microsecond else "seconds"
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")
