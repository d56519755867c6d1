"""Ctrl-C as a KeyboardInterrupt, wherever it strikes."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def interruptible(*signals: signal.Signals) -> Iterator[None]:
    """The Kafka client turns an interrupt that lands in one of its callbacks into a SystemError."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    earlier = {number: signal.signal(number, interrupt) for number in signals}
    try:
        yield
    except SystemError:
        if interrupted:
            raise KeyboardInterrupt from None
        raise
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def until_stopped() -> Iterator[None]:
    """For work that goes on until Ctrl-C or SIGTERM ends it, which is no failure."""
    with suppress(KeyboardInterrupt), interruptible(signal.SIGINT, signal.SIGTERM):
        yield
