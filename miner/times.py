"""The times of panes."""

from datetime import UTC, datetime, timedelta

Span = tuple[float, float]
"""From the first to before the second, in milliseconds since the epoch."""

_EPOCH = datetime.fromtimestamp(0, UTC)


def with_zone(time: datetime) -> datetime:
    """A time without a zone is in UTC."""
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def milliseconds(time: datetime | float) -> float:
    if isinstance(time, datetime):
        return (with_zone(time) - _EPOCH) / timedelta(milliseconds=1)
    return time
