"""`panemine unschedule`."""

from consumer.client import Client
from consumer.commands import terminal
from consumer.commands.options import Config, settings_from


def unschedule(id: str, /, *, config: Config = None) -> None:
    """Remove a schedule that was added to the running worker.

    Args:
        id: The schedule's id.
    """
    with Client(settings_from(config)) as client:
        client.unschedule(id)
    terminal.write(terminal.safe(f"Removed the schedule {id}."))
