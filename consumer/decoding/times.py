"""A record's time, from ISO 8601, a stated format or an epoch number in a stated unit."""

import math
import re
from datetime import UTC, date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

from consumer.settings.input import TimeUnit
from miner.times import EPOCH, MILLISECOND

LATEST_READABLE_MS = (datetime.max.replace(tzinfo=UTC) - EPOCH) // MILLISECOND
UNITS_IN_A_SECOND: dict[TimeUnit, int] = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
EPOCH_NUMBER = re.compile(r"[0-9]{1,30}(\.[0-9]{1,30})?")


class TimeReader:
    """`options` is how messages start the names of the settings: `input.time_` or `--time-`."""

    def __init__(
        self,
        unit: TimeUnit | None = None,
        format: str | None = None,
        zone: str | None = None,
        options: str = "input.time_",
    ) -> None:
        self._units_in_a_second = UNITS_IN_A_SECOND[unit] if unit else None
        self._format = format
        self._zone = ZoneInfo(zone) if zone else UTC
        self._options = options

    def read(self, value: object) -> int:
        """Milliseconds since the epoch. Raises a ValueError that says what is wrong."""
        if type(value) is str:
            milliseconds = self._from_text(value.strip())
        elif type(value) is int:
            milliseconds = self._from_text(str(value)) if self._format else self._from_number(value)
        elif type(value) is float and math.isfinite(value):
            milliseconds = self._from_number(Decimal(repr(value)))  # as typed: 1.001 s is 1,001 ms
        elif isinstance(value, datetime):  # a table's cells have types
            milliseconds = self._from_moment(value)
        elif isinstance(value, date):
            milliseconds = self._from_moment(datetime.combine(value, time()))
        else:
            raise ValueError(
                f"the time is {'missing' if value is None else 'not text or a number'}"
            )
        if not 0 <= milliseconds <= LATEST_READABLE_MS:
            hint = f": check {self._options}unit" if self._units_in_a_second else ""
            raise ValueError(f"the time {value!s:.40} is outside the years 1970 to 9999{hint}")
        return milliseconds

    def write(self, milliseconds: int) -> str | int | float:
        """A value that `read` takes for this time, as closely as the format allows."""
        if self._units_in_a_second:
            whole, rest = divmod(milliseconds * self._units_in_a_second, 1000)
            return milliseconds / 1000 if rest else whole
        moment = (EPOCH + milliseconds * MILLISECOND).astimezone(self._zone)
        return moment.strftime(self._format) if self._format else moment.isoformat()

    def _from_text(self, text: str) -> int:
        if not text:
            raise ValueError("the time is missing")
        if not self._format and EPOCH_NUMBER.fullmatch(text):
            return self._from_number(Decimal(text) if "." in text else int(text))
        try:
            if self._format:
                return self._from_moment(datetime.strptime(text, self._format))
            return self._from_moment(datetime.fromisoformat(text.upper()))
        except (ValueError, re.error):
            expected = repr(self._format) if self._format else "ISO 8601"
            raise ValueError(
                f"the time {text[:40]!r} is not {expected}: "
                f"state its form with {self._options}format, such as '%d-%m-%Y %H:%M:%S'"
            ) from None

    def _from_number(self, number: int | Decimal) -> int:
        if not self._units_in_a_second:
            raise ValueError(
                f"the time {number} is a number: say with {self._options}unit "
                "whether it counts s, ms, us or ns"
            )
        return math.floor(number * 1000) // self._units_in_a_second

    def _from_moment(self, moment: datetime) -> int:
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=self._zone)
        return (moment - EPOCH) // MILLISECOND
