"""`panemine worker`."""

import logging
import os
import signal

from consumer.commands.options import Config, settings_from
from consumer.telemetry.logs import configure_logging

log = logging.getLogger(__name__)


def worker(*, config: Config = None) -> None:
    """Mine the input topic: run the schedule and answer requests, until SIGTERM or Ctrl-C."""
    signal.signal(signal.SIGTERM, _leave)  # process 1 would ignore it
    signal.signal(signal.SIGINT, _leave)
    settings = settings_from(config)
    configure_logging(settings)

    from consumer.worker import Worker  # loads numba

    running = Worker(settings)

    def stop(*_: object) -> None:
        if not running.has_begun:
            _leave()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C doesn't wait
        running.stop()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    running.run()


def _leave(*_: object) -> None:
    """A starting worker has nothing to finish, and the compiler could swallow an exception."""
    log.info("stopped")
    os._exit(0)
