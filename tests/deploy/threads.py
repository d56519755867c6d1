"""A worker inside the test's own process, for tests that need many, or that reach into one."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from consumer.worker import Worker


@contextmanager
def worker_thread(settings):
    """Gives the worker, and the future of its `run`."""
    worker = Worker(settings)
    with ThreadPoolExecutor(1) as pool:
        try:
            yield worker, pool.submit(worker.run)
        finally:
            worker.stop()
