"""`panemine serve`."""

import secrets
import signal
import sys
from typing import Annotated

from cyclopts import Parameter, validators

from consumer.commands import terminal
from consumer.commands.interrupts import until_stopped
from consumer.commands.options import Config, settings_from
from consumer.serve import Listener, WorkerSource, require_extra, serving
from consumer.serve.listener import DEFAULT_PORT

SWITCH_SECONDS = 0.001  # how long a look-up may wait for a thread that is indexing a result


def serve(
    *,
    config: Config = None,
    host: str = "127.0.0.1",
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65_535))] = DEFAULT_PORT,
    token: Annotated[str | None, Parameter(env_var="PANEMINE_TOKEN")] = None,
    new_token: bool = False,
) -> None:
    """Serve the page and the HTTP interface, for a worker or for files, until Ctrl-C.

    Args:
        host: The address to listen on. Any but loopback needs a token.
        port: 0 takes any free one.
        token: What callers must send. Set it by the variable: others can see a command's options.
        new_token: If no token is set, make one up, and print it with the address.
    """
    require_extra()
    made_up = secrets.token_urlsafe() if new_token and not token else None
    listener = Listener(host, port, token or made_up)
    source = WorkerSource(settings_from(config))
    sys.setswitchinterval(SWITCH_SECONDS)
    with serving(source, listener) as address, until_stopped():
        terminal.write(f"Serving at {address}{f'#/?token={made_up}' if made_up else ''}")
        signal.pause()
