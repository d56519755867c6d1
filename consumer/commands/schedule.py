"""`panemine schedule`."""

from pydantic import ValidationError

from consumer.client import Client
from consumer.commands import terminal
from consumer.commands.options import Config, QueryOptions, describe_options, settings_from
from consumer.errors import BadSettings
from consumer.settings import Schedule


def schedule(
    id: str,
    /,
    *,
    config: Config = None,
    query: QueryOptions,
    every_panes: int | None = None,
    every_seconds: float | None = None,
) -> None:
    """Have the running worker repeat a query, from now on.

    Args:
        id: Names its results. A schedule that was added with this id is replaced.
        every_panes: Mine after every nth pane.
        every_seconds: Mine the newest window this often.
    """
    try:
        added = Schedule(id=id, query=query, every_panes=every_panes, every_seconds=every_seconds)
    except ValidationError as error:
        raise BadSettings(describe_options(error)) from None
    with Client(settings_from(config)) as client:
        client.schedule(added)
    terminal.write(terminal.safe(f"Scheduled {id}."))
