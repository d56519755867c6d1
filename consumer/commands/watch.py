"""`panemine watch`."""

from contextlib import suppress
from typing import Annotated

from cyclopts import Parameter, validators

from consumer.commands import terminal
from consumer.commands.options import Config, Json, settings_from
from consumer.commands.results import print_result
from consumer.commands.topics import following_results
from consumer.kafka.clients import Clients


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
    shown = 0
    following = following_results(settings, Clients(settings), id, from_beginning)
    with following as results, suppress(KeyboardInterrupt):
        terminal.note(f"Following {settings.output_topic}. Ctrl-C ends it.")
        while shown != count:
            result = results.poll()
            if result and key in (None, result[0]["key"]):
                if shown and not json:
                    terminal.write("")
                print_result(result[1], json)
                shown += 1
