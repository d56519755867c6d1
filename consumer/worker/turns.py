"""Lets a worker's shards take turns at one sort of work, in the order in which they came."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from miner import Cancelled


class Turns:
    """A plain lock would let the thread that has just had a turn take the next one too."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._line: deque[threading.Event] = deque()

    @contextmanager
    def take(self, cancel: threading.Event | None = None) -> Iterator[None]:
        called = threading.Event()
        with self._lock:
            self._line.append(called)
            self._line[0].set()
        try:
            while not called.wait(0.1):
                if cancel and cancel.is_set():
                    raise Cancelled
            yield
        finally:
            with self._lock:
                self._line.remove(called)
                if self._line:
                    self._line[0].set()
