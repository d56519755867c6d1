"""`panemine reset`."""

import sys
from typing import Annotated

from cyclopts import Parameter

from consumer.commands import terminal
from consumer.commands.options import Config, settings_from
from consumer.errors import Failure
from consumer.kafka.admin import KafkaAdmin
from consumer.kafka.clients import Clients
from consumer.kafka.topics import require_input

CONNECT_SECONDS = 5.0


def reset(*, config: Config = None, yes: Annotated[bool, Parameter(alias="-y")] = False) -> None:
    """Forget the stored window. Stop the workers first. Old requests are not answered again.

    It warns if the next worker would not read that window again.

    Args:
        yes: Don't ask first.
    """
    settings = settings_from(config)
    clients = Clients(settings)
    clients.require_broker(CONNECT_SECONDS)
    admin = KafkaAdmin(clients)
    if (changelog := admin.describe(settings.changelog_topic)) is None:
        terminal.write(f"{settings.name} has no stored window.")
        return

    # These load numba.
    from consumer.changelog.replayable import can_be_read_again
    from consumer.changelog.reset import reset as forget

    topic = require_input(admin, settings)
    if not can_be_read_again(clients, settings, topic, changelog.partitions):
        terminal.note(
            f"warning: from input.start on, {settings.topics.input} doesn't reach back to the "
            "start of the stored window. The baskets that it lacks will not come back."
        )
    if not yes:
        _confirm(f"Forget the stored window of {settings.name}? This can't be undone.")
    forget(clients, admin, settings, changelog)
    terminal.write(f"Forgot the stored window of {settings.name}.")


def _confirm(question: str) -> None:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not sys.stdin.isatty() or not answer:
        print(file=sys.stderr)  # no key press has ended the line
    if answer.strip().lower() not in ("y", "yes"):
        raise Failure("nothing was deleted: answer yes, or pass --yes")
