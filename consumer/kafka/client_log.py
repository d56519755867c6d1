"""The logger that every Kafka client writes to, without the lines that tell nothing new."""

import logging
import re

REPEAT_SECONDS = 30.0
# What went wrong, without the client's name and thread before it, or the timing after it.
FAILURE = re.compile(r"FAIL \[.*?\] \[.*?\]: (.*?)(?: \(after .*)?$")


class Quieter(logging.Filter):
    """While a broker is away, each client logs its failure to connect dozens of times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()
        self._forget_at = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if failure := FAILURE.match(message):
            if record.created >= self._forget_at:
                self._said, self._forget_at = set(), record.created + REPEAT_SECONDS
            is_new = failure[1] not in self._said
            self._said.add(failure[1])
            return is_new
        # Every client gets all of the user's properties, and would warn of the other role's.
        return "CONFWARN" not in message


client_log = logging.getLogger("librdkafka")
client_log.addFilter(Quieter())
