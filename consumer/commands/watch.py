"""`panemine watch`."""

from itertools import islice
from typing import Annotated

from cyclopts import Parameter, validators

from consumer.client import Client
from consumer.commands import terminal
from consumer.commands.interrupts import until_stopped
from consumer.commands.options import Config, Json, settings_from
from consumer.commands.results import print_result


def watch(
    *,
    config: Config = None,
    id: str | None = None,
    key: str | None = None,
    from_beginning: bool = False,
    count: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    json: Json = False,
) -> None:
    """Follow the results on the output topic, until Ctrl-C.

    Args:
        id: Only the results of this schedule or request.
        key: Only the results for this key's window.
        from_beginning: Start with the oldest result that the topic holds.
        count: Stop after this many results.
    """
    settings = settings_from(config)
    with Client(settings).follow(id, from_beginning=from_beginning) as results, until_stopped():
        terminal.note(f"Following {settings.output_topic}. Ctrl-C ends it.")
        wanted = (result for result in results if key in (None, result.key))
        for number, result in enumerate(islice(wanted, count)):
            if number and not json:
                terminal.write("")
            print_result([part.value for part in result.parts], json)
