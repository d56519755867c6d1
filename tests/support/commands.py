"""Commands and workers run in the test's own process, which loads the kernels only once."""

import io
import json
import logging
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import NamedTuple

from consumer.commands import main
from consumer.settings import load_settings
from tests.support.processes import wait_for


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def results(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    def counts(self):
        [result] = self.results()
        return {tuple(pattern["items"]): pattern["count"] for pattern in result["patterns"]}

    def refusal(self, status):
        """The one line that a failed command must end with."""
        assert (self.status, self.err.count("\n")) == (status, 1), self
        return self.err


def panemine(*arguments, merged=False):
    """With `merged`, stderr goes to stdout, as on a terminal."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    root, client = logging.getLogger(), logging.getLogger("librdkafka")
    before = root.handlers[:], client.level, signal.getsignal(signal.SIGTERM)
    try:
        with redirect_stdout(out), redirect_stderr(out if merged else err):
            status = main([str(argument) for argument in arguments])
    finally:
        root.handlers[:] = before[0]
        client.setLevel(before[1])
        signal.signal(signal.SIGTERM, before[2])
    return Outcome(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


@contextmanager
def worker_thread(settings):
    """Gives a starting worker, and the future of its `run`."""
    from consumer.worker import Worker

    worker = Worker(settings)
    with ThreadPoolExecutor(1) as pool:
        try:
            yield worker, pool.submit(worker.run)
        finally:
            worker.stop()


@contextmanager
def running_worker(config):
    """Gives a worker that is ready. Whatever stops it is raised here."""
    with worker_thread(load_settings(config)) as (worker, running):
        try:
            wait_for(lambda: worker.ready or running.done(), 180, "the worker to be ready")
            if running.done():
                running.result()
            yield worker
        finally:
            worker.stop()
            running.result()
