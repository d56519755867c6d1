"""Threads that stand or fall together."""

import threading
import time
from collections.abc import Callable

from miner import Cancelled
from miner.jit.clock import working_seconds

STUCK_SECONDS = 60.0  # how much longer than its work allows a thread may take


class ThreadGroup:
    """The first thread to fail keeps its error here, and tells the others to stop."""

    def __init__(self) -> None:
        self._threads: list[threading.Thread] = []
        self._deadlines: dict[threading.Thread, float] = {}
        self.stopping = threading.Event()
        self.error: Exception | None = None

    @property
    def stuck(self) -> str | None:
        """The name of a thread that has not been heard from in the time that it gave."""
        now, deadlines = working_seconds(), self._deadlines.copy().items()
        return next((t.name for t, deadline in deadlines if deadline < now and t.is_alive()), None)

    def expect(self, seconds: float = 0) -> None:
        """The calling thread will call this again soon, or after work of up to so long."""
        self._deadlines[threading.current_thread()] = working_seconds() + seconds + STUCK_SECONDS

    def start(self, name: str, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=self.attend, args=(work,), name=name, daemon=True)
        self._threads.append(thread)
        thread.start()

    def attend(self, work: Callable[[], None]) -> None:
        """Do the work on the calling thread, as one of the group."""
        try:
            work()
        except Cancelled:
            pass
        except Exception as error:
            self.error = self.error or error
            self.stopping.set()

    def join(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
