"""Times as milliseconds since the epoch."""

from datetime import UTC, datetime
from time import time_ns

from miner.times import EPOCH, MILLISECOND, with_zone

# Short of the calendar's end, so that any pane that starts by then has an end too.
LATEST_MS = (datetime(9998, 1, 1, tzinfo=UTC) - EPOCH) // MILLISECOND


def now() -> int:
    return time_ns() // 1_000_000


def epoch_ms(moment: datetime) -> int:
    """One that states no offset is in UTC."""
    return (with_zone(moment) - EPOCH) // MILLISECOND


def iso_time(time: int | None) -> str | None:
    """None for a time that is missing, or that no calendar has."""
    if time is None or not 0 <= time <= LATEST_MS:
        return None
    moment = EPOCH + time * MILLISECOND
    precision = "milliseconds" if moment.microsecond else "seconds"
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")
