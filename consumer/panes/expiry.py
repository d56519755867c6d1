"""Finds the keys that have gone quiet."""

from collections import OrderedDict
from collections.abc import Iterable

from consumer.changelog.rows import Key


class KeyExpiry:
    """Its clock runs only while the shard is reading, so downtime expires nothing."""

    def __init__(self, seconds: float, keys: Iterable[Key]) -> None:
        self._seconds = seconds
        self._clock = 0.0
        self._heard = set(keys)
        self._last_heard: OrderedDict[Key, float] = OrderedDict()

    @property
    def has_heard(self) -> bool:
        """Whether any key has come since the last tick."""
        return bool(self._heard)

    def hear(self, keys: Iterable[Key]) -> None:
        self._heard.update(keys)

    def tick(self, seconds: float) -> list[Key]:
        """Move the clock on, and return the keys that expire."""
        self._clock += seconds
        for key in self._heard:
            self._last_heard[key] = self._clock
            self._last_heard.move_to_end(key)
        self._heard.clear()
        expired = []
        for key, heard in self._last_heard.items():
            if self._clock - heard < self._seconds:
                break
            expired.append(key)
        for key in expired:
            del self._last_heard[key]
        return expired
