"""Child processes for tests and benchmarks, and waiting on them."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

PANEMINE = str(Path(sys.executable).with_name("panemine"))


def wait_for(condition, seconds=60, what=None):
    """Return the first true value of `condition()`, or fail at the deadline."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what or condition}")
        time.sleep(0.05)
    return value


def free_port():
    """A loopback port left in TIME_WAIT: a server can bind it, but the kernel won't give it out."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()):
            server.accept()[0].close()
        return server.getsockname()[1]


def http_get(port, path):
    """The status and text of a loopback GET. The status is None when nothing answers."""
    try:
        url = f"http://127.0.0.1:{port}{path}"
        with build_opener(ProxyHandler({})).open(url, timeout=10) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()
    except OSError as error:
        return None, str(error)


class Process:
    """Starts at once. Leaving its block kills it, and shows its log if the block failed."""

    def __init__(self, command, env=None, **popen):
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 - read after the process ends
        self._popen = subprocess.Popen(
            [str(word) for word in command],
            env=os.environ | {name: str(value) for name, value in (env or {}).items()},
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            **popen,
        )
        self.pid = self._popen.pid

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        self.kill()
        if error:
            print(f"--- log of {' '.join(self._popen.args)}\n{self.log()[-8000:]}", file=sys.stderr)

    @property
    def running(self):
        return self._popen.poll() is None

    def log(self):
        """All that it has written to stdout and stderr."""
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def threads(self):
        return len(list(Path(f"/proc/{self.pid}/task").iterdir()))

    def signal(self, number):
        self._popen.send_signal(number)

    def wait(self, seconds=60):
        """Its exit status."""
        return self._popen.wait(seconds)

    def stop(self, seconds=60):
        """Ask it to stop. Returns its exit status."""
        self.signal(signal.SIGTERM)
        return self.wait(seconds)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.wait()

    def wait_until(self, condition, seconds=60, what=None):
        """Like `wait_for`, but fails at once if the process ends."""

        def holds():
            if not self.running:
                raise ChildProcessError(f"Exit status {self.wait()}:\n{self.log()[-8000:]}")
            return condition()

        return wait_for(holds, seconds, what or condition)


class WorkerProcess(Process):
    """`panemine worker`, on a metrics port of its own."""

    def __init__(self, config_path, env=None, command=(PANEMINE, "worker"), **popen):
        self.port = free_port()
        env = {"PANEMINE_METRICS__PORT": self.port, **(env or {})}
        options = ["--config", config_path] if config_path else []
        super().__init__([*command, *options], env, **popen)

    def get(self, path):
        return http_get(self.port, path)

    def wait_ready(self, seconds=180):
        """The deadline allows for the first compile on a busy machine."""
        self.wait_until(lambda: self.get("/readyz")[0] == 200, seconds, "the worker to be ready")
        return self

    def metrics(self):
        """Each series as it is scraped, labels in order, or {} while nothing answers.

        For example `panemine_results_total{status="ok",trigger="request"}`.
        """
        status, text = self.get("/metrics")
        families = text_string_to_metric_families(text) if status == 200 else ()
        return {_series(sample): sample.value for family in families for sample in family.samples}


def _series(sample):
    labels = ",".join(f'{name}="{value}"' for name, value in sorted(sample.labels.items()))
    return f"{sample.name}{{{labels}}}" if labels else sample.name
