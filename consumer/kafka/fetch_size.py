"""How much a reader asks a broker for at once.

The client unpacks a whole fetch in one go, and compression can shrink a message to a few bytes. So
fetches are small until the messages are known to be small. A fetch brings at least one batch.
"""

import time
from collections.abc import Collection

PROPERTIES = ("message.max.bytes", "fetch.max.bytes")  # the second can't be below the first
LEAST_BYTES, MOST_BYTES = 4 * 1024, 512 * 1024
UNPACKED_BYTES, LEAST_PACKED_BYTES = 256 * 1024 * 1024, 4
GROW_SECONDS = 30.0


def is_set_in(properties: Collection[str]) -> bool:
    return any(name in properties for name in PROPERTIES)


class FetchSize:
    def __init__(self, is_left_alone: bool) -> None:
        self._is_ours = not is_left_alone
        self._bytes = self._wanted = LEAST_BYTES
        self._grow_at = 0.0

    @property
    def has_changed(self) -> bool:
        """Whether the reader should be replaced: a client's properties are fixed."""
        return self._is_ours and self._wanted != self._bytes

    def note(self, message_bytes: int) -> None:
        safe = max(UNPACKED_BYTES * LEAST_PACKED_BYTES // message_bytes, LEAST_BYTES)
        may_grow = safe > 2 * self._bytes and time.monotonic() >= self._grow_at
        if may_grow or safe < self._bytes // 4:
            self._wanted, self._grow_at = min(safe, MOST_BYTES), time.monotonic() + GROW_SECONDS

    def adopt(self) -> dict[str, int]:
        """The properties for a new reader."""
        self._bytes = self._wanted
        return dict.fromkeys(PROPERTIES, self._bytes) if self._is_ours else {}
