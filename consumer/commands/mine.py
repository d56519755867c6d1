"""`panemine mine`."""

import sys
from typing import TYPE_CHECKING

from consumer.commands import terminal
from consumer.commands.loading import NO_OPTIONS, DataOptions, Dataset
from consumer.commands.options import Data, Json, Output, QueryOptions, as_options
from consumer.commands.results import print_result
from consumer.errors import BadSettings, Failure
from consumer.files.output import check_output, write_output
from miner import BadQuery, LimitExceeded, Query

if TYPE_CHECKING:
    from consumer.windows.view import View

PART_BYTES = 1024 * 1024  # a table is parsed and printed a part at a time


def mine(
    data: Data,
    /,
    *,
    query: QueryOptions,
    options: DataOptions = NO_OPTIONS,
    output: Output = None,
    json: Json = False,
) -> None:
    """Mine files, whole or window by window, with no Kafka."""
    dataset = Dataset(data, options, weighted=query.kind == "weighted")
    _check(query, options, dataset)
    if output:
        check_output(output, [*dataset.paths, *dataset.lookups])
    prints_windows = bool(dataset.window) and (json or not output)

    results = []
    # On a terminal, each window's result is the sign of progress.
    progress = terminal.progress(wanted=not (prints_windows and sys.stdout.isatty()))
    with progress as show, dataset.views(show) as views:
        for number, view in enumerate(views):
            show("mining")
            parts = _mined(dataset, view, query, whole=json or bool(output))
            if output or not prints_windows:
                results.append(parts)
            if prints_windows:
                if number and not json:
                    terminal.write("")
                print_result(parts, json)
    if not dataset.window and (json or not output):
        print_result(results[0], json)  # once the spinner has gone
    if output:
        messages = [message for [message] in results]
        for sentence in write_output(output, messages, by_window=bool(dataset.window)):
            terminal.note(sentence)


def _check(query: Query, options: DataOptions, dataset: Dataset) -> None:
    if query.recent_panes and not dataset.window:
        raise BadSettings("--recent-panes needs panes: pass --panes and --pane-baskets")
    if query.by and dataset.catalog is None:
        raise BadSettings("--by needs --catalog")
    if query.kind == "weighted" and dataset.weights is None:
        raise BadSettings("--kind weighted needs --weights or --default-weight")
    if query.kind != "weighted" and (options.weights.weights or options.default_weight is not None):
        raise BadSettings("weights apply only to --kind weighted")


def _mined(dataset: Dataset, view: "View", query: Query, whole: bool) -> list[bytes]:
    try:
        return dataset.answer(view, query, part_bytes=sys.maxsize if whole else PART_BYTES)
    except LimitExceeded as error:
        raise Failure(as_options(str(error))) from None
    except BadQuery as error:
        raise BadSettings(as_options(str(error))) from None
