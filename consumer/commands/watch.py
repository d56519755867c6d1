"""`panemine watch`."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from cyclopts import Parameter, validators

from consumer.commands import terminal
from consumer.commands.interrupts import until_stopped
from consumer.commands.options import Config, Json, settings_from
from consumer.commands.results import Fields, print_result
from consumer.commands.topics import Results, following_results
from consumer.kafka.clients import Clients

SILENCE_SECONDS = 5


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
    following = following_results(settings, Clients(settings), id, from_beginning)
    with following as results, until_stopped():
        terminal.note(f"Following {settings.output_topic}. Ctrl-C ends it.")
        wanted = (parts for last, parts in _arrivals(results) if key in (None, last["key"]))
        for number, parts in enumerate(islice(wanted, count)):
            if number and not json:
                terminal.write("")
            print_result(parts, json)


def _arrivals(results: Results) -> Iterator[tuple[Fields, list[bytes]]]:
    """For ever. A broker that has gone away must not look like a worker with nothing to say."""
    connected, heard = True, time.monotonic()
    while True:
        if result := results.poll():
            yield result
        elif time.monotonic() - heard < SILENCE_SECONDS:
            continue
        elif results.is_connected() != connected:
            connected = not connected
            terminal.note("The broker is back." if connected else "The broker is away. Waiting.")
        heard = time.monotonic()
