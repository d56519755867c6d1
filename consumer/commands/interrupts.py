"""Ctrl-C as a KeyboardInterrupt, wherever it strikes."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

REPEAT_SECONDS = 0.05


@contextmanager
def interruptible(*signals: signal.Signals) -> Iterator[None]:
    """An interrupt that lands in a callback or an import can come out as any error, or be lost.

    The Kafka client makes it a SystemError. In the compiler's callbacks Python would print it and
    go on, so there it is sent again.
    """
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def repeat(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:
            again = (threading.main_thread().ident, signal.SIGINT)
            timer = threading.Timer(REPEAT_SECONDS, signal.pthread_kill, again)
            timer.daemon = True
            timer.start()
        elif not interrupted:  # or it is about an object that the interrupt left half made
            earlier_hook(lost)

    earlier = {number: signal.signal(number, interrupt) for number in signals}
    earlier_hook, sys.unraisablehook = sys.unraisablehook, repeat
    try:
        yield
    except Exception:
        if interrupted:
            raise KeyboardInterrupt from None
        raise
    finally:
        sys.unraisablehook = earlier_hook
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def until_stopped() -> Iterator[None]:
    """For work that goes on until Ctrl-C or SIGTERM ends it, which is no failure."""
    with suppress(KeyboardInterrupt), interruptible(signal.SIGINT, signal.SIGTERM):
        yield
