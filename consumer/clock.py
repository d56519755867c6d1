"""Times as milliseconds since the epoch."""

from datetime import UTC, datetime, timedelta
from time import time_ns

MILLISECOND = timedelta(milliseconds=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LATEST_MS = (datetime(9998, 1, 1, tzinfo=UTC) - EPOCH) // MILLISECOND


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
