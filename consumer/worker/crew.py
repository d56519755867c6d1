"""Threads that stand or fall together."""

import threading
import time
from collections.abc import Callable

from miner import Cancelled


class Crew:
    """The first thread to fail keeps its error here, and tells the others to stop."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._threads: list[threading.Thread] = []
        self.stopping = threading.Event()
        self.error: Exception | None = None

    def start(self, job: str, work: Callable[[], None]) -> None:
        name = f"{self._name} {job}"
        thread = threading.Thread(target=self.attend, args=(work,), name=name, daemon=True)
        self._threads.append(thread)
        thread.start()

    def attend(self, work: Callable[[], None]) -> None:
        """Do the work on the calling thread, as one of the crew."""
        try:
            work()
        except Cancelled:
            pass
        except Exception as error:
            self.error = self.error or error
            self.stopping.set()

    def join(self, seconds: float | None = None) -> bool:
        """Whether all threads have ended in time."""
        deadline = None if seconds is None else time.monotonic() + seconds
        for thread in self._threads:
            thread.join(deadline and max(deadline - time.monotonic(), 0))
        return not any(thread.is_alive() for thread in self._threads)
