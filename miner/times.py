"""The times of panes."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator

Span = tuple[float, float]
"""From the first to before the second, in milliseconds since the epoch."""

EPOCH = datetime.fromtimestamp(0, UTC)
MILLISECOND = timedelta(milliseconds=1)


def _from_iso(time: object) -> object:
    """pydantic would take text such as 20250101 for seconds since the epoch."""
    try:
        return datetime.fromisoformat(time) if isinstance(time, str) else time
    except ValueError:
        raise ValueError("give a time like 2024-05-01T12:00:00Z") from None


Moment = Annotated[datetime, BeforeValidator(_from_iso)]


def with_zone(time: datetime) -> datetime:
    """A time without a zone is in UTC."""
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def milliseconds(time: datetime | float) -> float:
    if isinstance(time, datetime):
        return (with_zone(time) - EPOCH) / MILLISECOND
    return time
