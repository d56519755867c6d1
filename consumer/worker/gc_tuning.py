"""Runs the garbage collector by the clock, not by the number of objects made."""

import gc
import threading
import time

YOUNG_OBJECTS = 50_000
LEAST_PAUSE_SECONDS = 10.0
PAUSE_FACTOR = 100  # so collecting takes 1% of the time at most


def collect_garbage(stop: threading.Event) -> None:
    """Decoding makes many short-lived objects, which the collector would keep visiting.

    With its threshold raised it hardly runs, and a dropped shard's cycles would stay for good.
    """
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
    seconds = 0.0
    while not stop.wait(max(LEAST_PAUSE_SECONDS, PAUSE_FACTOR * seconds)):
        started = time.thread_time()
        gc.collect()
        seconds = time.thread_time() - started
