"""The command line. Any failure that a user can mend ends in one line and an exit status."""

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from consumer.commands.interrupts import interruptible
from consumer.errors import BadSettings, Failure

FAILED, WRONG_USAGE = 1, 2
ENDED_BY_SIGNAL = 128  # plus the signal's number, as shells report it


def run() -> NoReturn:
    """The `panemine` command.

    It skips the process's teardown, which frees OpenSSL under any Kafka thread that still runs.
    """
    os._exit(main())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. Its output has been flushed."""
    try:
        with interruptible(signal.SIGINT):
            return _run(arguments)
    except KeyboardInterrupt:
        print("panemine: interrupted", file=sys.stderr)
        return ENDED_BY_SIGNAL + signal.SIGINT
    except BrokenPipeError:  # the reader has all it wants
        return ENDED_BY_SIGNAL + signal.SIGPIPE


def _run(arguments: Sequence[str] | None) -> int:
    # Imported here, so that Ctrl-C during the start is caught too.
    from consumer.commands import terminal
    from consumer.commands.app import dispatch

    terminal.prepare()
    try:
        dispatch(arguments)
    except Failure as failure:
        terminal.fail(str(failure))
        return WRONG_USAGE if isinstance(failure, BadSettings) else FAILED
    finally:
        sys.stdout.flush()
    return 0
