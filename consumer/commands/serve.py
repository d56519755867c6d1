"""`panemine serve`."""

import secrets
import sys
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, validators
from pydantic import BaseModel

from consumer.commands import terminal
from consumer.commands.interrupts import until_stopped
from consumer.commands.loading import NO_OPTIONS, DataOptions, Dataset
from consumer.commands.options import QUERY, Data, settings_from
from consumer.errors import BadSettings, Failure
from consumer.serve import Listener, Source, WorkerSource, require_extra, serving
from consumer.serve.file_source import FileSource
from consumer.serve.listener import DEFAULT_PORT
from consumer.serve.source import Facts
from miner import Query

TOGETHER = Query(kind="closed", top_k=50, min_length=2)
SWITCH_SECONDS = 0.001  # how long a look-up may wait for a thread that is indexing a result


def serve(
    data: Annotated[Data, Parameter(show_default=False)] = [],  # noqa: B006 - never changed
    /,
    *,
    host: str = "127.0.0.1",
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65_535))] = DEFAULT_PORT,
    token: Annotated[str | None, Parameter(env_var="PANEMINE_TOKEN")] = None,
    new_token: bool = False,
    query: Annotated[Query | None, Parameter(name="*", group=QUERY)] = None,
    options: DataOptions = NO_OPTIONS,
) -> None:
    """Serve the page and the HTTP interface, for a worker or for files, until Ctrl-C.

    With DATA it takes what `mine` takes. The page then opens on the query, if one is given.

    Args:
        host: The address to listen on. Any but loopback needs a token.
        port: 0 takes any free one.
        token: What callers must send. Set it by the variable: others can see a command's options.
        new_token: If no token is set, make one up, and print it with the address.
    """
    require_extra()
    made_up = secrets.token_urlsafe() if new_token and not token else None
    listener = Listener(host, port, token or made_up)
    source: Source
    if data:
        source = _of_files(data, options, query)
    elif query or replace(options, config=None) != NO_OPTIONS:
        raise BadSettings("the options of a query, a window or a file need DATA")
    else:
        source = WorkerSource(settings_from(options.config))
    sys.setswitchinterval(SWITCH_SECONDS)
    with serving(source, listener) as address, until_stopped():
        terminal.write(f"Serving at {address}{f'#/?token={made_up}' if made_up else ''}")
        threading.Event().wait()


def _of_files(data: Sequence[Path], options: DataOptions, query: Query | None) -> FileSource:
    dataset = Dataset(data, options)
    with terminal.progress() as show, dataset.views(show) as views:
        facts = _facts(dataset, ["panemine", "mine", *map(str, data), *_as_words(options)])
        source = FileSource(facts, query.kind if query else "together", query or TOGETHER)
        for view in views:
            source.add_window(partial(dataset.answer, view))
    if not source.has_window:
        raise Failure("the files fill no pane: make the panes smaller")
    return source


def _facts(dataset: Dataset, command: list[str]) -> Facts:
    window, more = dataset.window, len(dataset.paths) - 1
    return Facts(
        name=dataset.paths[0].name + (f" and {more:,} more" if more else ""),
        command=command,
        is_live=False,
        per_key=False,
        panes=window.panes if window else 1,
        pane_seconds=window.pane_seconds if window else None,
        has_amounts=dataset.has_amounts,
        has_weights=dataset.weights is not None,
        catalog_columns=list(dataset.catalog or ()),
    )


def _as_words(options: DataOptions) -> Iterator[str]:
    """The options that were given, as they would be typed."""
    given: dict[str, Any] = {}
    for name, value in vars(options).items():
        is_group = isinstance(value, BaseModel)
        given |= value.model_dump(mode="json", exclude_unset=True) if is_group else {name: value}
    for name, values in given.items():
        for value in values if isinstance(values, list) else [values]:
            if value is not None and value is not False:
                yield f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
