"""All that the commands write. Users' text stays text here, and secrets stay out."""

import io
import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from consumer.errors import Failure
from consumer.secrets import redact
from consumer.wording import as_text

QUIET_SECONDS = 10  # between lines of progress, off a terminal

_secrets: list[str] = []


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


_notes = _Notes()


def prepare() -> None:
    """Turn warnings into notes. The Kafka client's are left out: its failures become our errors."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.getLogger().addHandler(_notes)
    logging.getLogger("librdkafka").setLevel(logging.CRITICAL + 1)


def show_client_log() -> None:
    logging.getLogger("librdkafka").setLevel(logging.DEBUG)


def hide(secrets: Iterable[str]) -> None:
    _secrets[:] = secrets


def safe(text: str) -> str:
    return as_text(redact(text, _secrets))


def write(output: str | bytes) -> None:
    """A line or more on stdout, at once: a pipe's reader may be waiting for it."""
    try:
        if isinstance(output, bytes):
            sys.stdout.buffer.writelines([output, b"\n"])
        else:
            sys.stdout.write(output + "\n")
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Failure(f"can't write the output: {error.strerror}") from None


def write_styled(text: str, style: str) -> None:
    if not sys.stdout.isatty():
        write(text)
        return
    from rich.console import Console  # 50 ms that a script need not pay

    Console().out(text, style=style, highlight=False)


def note(text: str) -> None:
    """A line on stderr."""
    print(safe(text), file=sys.stderr, flush=True)


def fail(text: str) -> None:
    """The last line of a failed command. In the worker it is a line of the log, like any other."""
    if _notes in logging.getLogger().handlers:
        note(f"panemine: {text}")
    else:
        logging.getLogger("consumer").error("%s", text)


@contextmanager
def progress(wanted: bool = True) -> Iterator[Callable[[str], None]]:
    """Gives a function that shows how long work is going: a spinner, or a line now and then."""
    if wanted and sys.stderr.isatty():
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner = Spinner("dots")
        with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
            yield lambda text: spinner.update(text=Text(safe(text)))
        return
    due = time.monotonic() + QUIET_SECONDS

    def show(text: str) -> None:
        nonlocal due
        if wanted and time.monotonic() > due:
            due = time.monotonic() + QUIET_SECONDS
            note(text)

    yield show
