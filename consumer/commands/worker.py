"""`panemine worker`."""

import signal

from consumer.commands.options import Config, settings_from
from consumer.telemetry.logs import configure_logging


def worker(*, config: Config = None) -> None:
    """Mine the input topic: run the schedule and answer requests, until SIGTERM or Ctrl-C."""
    # Until there is a worker to stop, there is nothing to finish. Process 1 would ignore SIGTERM.
    signal.signal(signal.SIGTERM, _leave)
    settings = settings_from(config)
    configure_logging(settings)

    from consumer.worker import Worker  # loads numba

    running = Worker(settings)

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C doesn't wait
        running.stop()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    running.run()


def _leave(*_: object) -> None:
    raise SystemExit(0)
