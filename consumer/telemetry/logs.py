"""Logs on stderr: lines for a person on a terminal, JSON anywhere else, and never a secret."""

from __future__ import annotations

import json
import logging
import sys
import threading
from collections.abc import Iterable
from datetime import UTC, datetime
from types import TracebackType
from typing import TYPE_CHECKING

from consumer.secrets import redact

if TYPE_CHECKING:
    from consumer.settings import Settings


def configure_logging(settings: Settings) -> None:
    """Send every log, warning and uncaught exception of this process through one formatter."""
    formatter = TextFormatter if sys.stderr.isatty() else JsonFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(settings.secrets()))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # Other libraries stay at WARNING: numba and the HTTP client are chatty below it.
    logging.getLogger("consumer").setLevel(logging.INFO)
    logging.getLogger("miner").setLevel(logging.INFO)
    logging.getLogger("librdkafka").setLevel(logging.DEBUG)  # its own properties say how much
    logging.captureWarnings(True)
    sys.excepthook = _log_uncaught
    threading.excepthook = lambda hook: _log_uncaught(
        hook.exc_type, hook.exc_value, hook.exc_traceback
    )


def printable(line: str) -> str:
    """Spell out control characters, so that users' text can't forge a line or drive a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)


def _log_uncaught(
    kind: type[BaseException], error: BaseException | None, traceback: TracebackType | None
) -> None:
    logging.getLogger("consumer").critical("Uncaught %s", kind.__name__, exc_info=error)


class _RedactingFormatter(logging.Formatter):
    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__()
        self._secrets = tuple(secrets)

    def texts(self, record: logging.LogRecord) -> dict[str, str]:
        texts = {"message": record.getMessage()}
        if record.exc_info:
            texts["exception"] = self.formatException(record.exc_info)
        return {field: redact(text, self._secrets) for field, text in texts.items()}


class JsonFormatter(_RedactingFormatter):
    """One ASCII line a record: `time`, `level`, `logger`, `message`, and any `exception`."""

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        return json.dumps(head | self.texts(record))


class TextFormatter(_RedactingFormatter):
    """One line a record, and any traceback indented below it."""

    def format(self, record: logging.LogRecord) -> str:
        texts = self.texts(record)
        first = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname:<7} {texts['message']}"
        traceback = [f"    {line}" for line in texts.get("exception", "").splitlines()]
        return "\n".join(map(printable, [first, *traceback]))
