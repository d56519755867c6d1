"""`panemine reset`."""

import sys
from typing import Annotated

from cyclopts import Parameter

from consumer.commands import terminal
from consumer.commands.options import Config, settings_from
from consumer.errors import Failure
from consumer.kafka.admin import KafkaAdmin
from consumer.kafka.clients import Clients


def reset(*, config: Config = None, yes: Annotated[bool, Parameter(alias="-y")] = False) -> None:
    """Forget the stored window. Stop the workers first. Old requests are not answered again.

    Args:
        yes: Don't ask first.
    """
    settings = settings_from(config)
    if not yes:
        question = f"Forget the stored window of {settings.name}? This can't be undone. [y/N] "
        print(question, end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
        if not sys.stdin.isatty() or not answer:
            print(file=sys.stderr)  # no key press has ended the line
        if answer.strip().lower() not in ("y", "yes"):
            raise Failure("nothing was deleted: answer yes, or pass --yes")

    from consumer.worker.reset import reset as forget  # loads numba

    forget(settings)
    if KafkaAdmin(Clients(settings)).describe(settings.changelog_topic):
        terminal.write(f"Forgot the stored window of {settings.name}.")
    else:
        terminal.write(f"{settings.name} has no stored window.")
