"""A clock for deadlines that compiling cannot make anything miss."""

import threading
import time

from numba.core import event


class _Clock(event.Listener):  # type: ignore[misc]
    """Hears of each thread that asks for numba's one compiler lock, and of each that lets it go."""

    def __init__(self) -> None:
        self._lock, self._compiling = threading.Lock(), 0
        # How far it is behind the monotonic clock, and where it stands if it has stopped.
        self._state: tuple[float, float | None] = 0.0, None

    def now(self) -> float:
        behind, stopped_at = self._state
        return time.monotonic() - behind if stopped_at is None else stopped_at

    def on_start(self, _: object) -> None:
        with self._lock:
            self._compiling += 1
            self._state = 0.0, self.now()

    def on_end(self, _: object) -> None:
        with self._lock:
            self._compiling = max(self._compiling - 1, 0)  # one may have begun before this import
            if not self._compiling:
                now = self.now()
                self._state = time.monotonic() - now, None


_CLOCK = _Clock()
event.register("numba:compiler_lock", _CLOCK)


def working_seconds() -> float:
    """Monotonic seconds that stand still while any thread compiles or loads a kernel."""
    return _CLOCK.now()
