"""`panemine mine`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter
from pydantic import Field, ValidationError

from consumer.commands import terminal
from consumer.commands.options import (
    WEIGHTS,
    Config,
    Data,
    Json,
    QueryOptions,
    WeightsOptions,
    as_options,
    describe_options,
)
from consumer.commands.reading import AS_IT_STANDS, FileFlags, open_baskets
from consumer.commands.results import print_result
from consumer.errors import BadSettings, Failure
from consumer.files.weights import read_weights
from consumer.messages import Trigger, result_head, result_parts
from consumer.reading.decoder import Decoded
from consumer.reading.files import BasketFile
from consumer.settings import InputSettings, WeightsSettings, WindowSettings
from consumer.settings.loading import load_part
from consumer.settings.section import Section
from miner import LimitExceeded, Query, Weights

if TYPE_CHECKING:
    from consumer.windows.replay import Replay
    from consumer.windows.view import View

PART_BYTES = 1024 * 1024  # a table is parsed and printed a part at a time


class FileSettings(Section):
    """The tables of a settings file that apply with no Kafka."""

    input: InputSettings = InputSettings()
    weights: WeightsSettings = WeightsSettings()


@Parameter(name="*", group=Group("Windows", sort_key=2))
class WindowOptions(Section):
    panes: int | None = None
    """Mine every window of this many panes, in place of the whole file."""
    pane_baskets: int | None = None
    """Baskets in a pane."""
    pane_seconds: float | None = None
    """The length of a pane, by the file's time column."""
    grace_seconds: float | None = None
    """How long a time pane waits for rows that are out of order. Default: 10."""
    basket_gap_seconds: float | None = Field(None, ge=0.001)
    """Close a basket after this long with no item for it. Default: one basket for each id."""

    def settings(self) -> WindowSettings | None:
        given = self.model_dump(exclude_none=True, exclude={"basket_gap_seconds"})
        if not given:
            return None
        if self.panes is None or (self.pane_baskets is None and self.pane_seconds is None):
            raise BadSettings("windows need --panes, and --pane-baskets or --pane-seconds")
        try:
            return WindowSettings(**given)
        except ValidationError as error:
            raise BadSettings(describe_options(error)) from None


def mine(
    data: Data,
    /,
    *,
    query: QueryOptions,
    windows: WindowOptions = WindowOptions(),  # noqa: B008 - immutable
    weights: WeightsOptions = WeightsOptions(),  # noqa: B008 - immutable
    default_weight: Annotated[float | None, Parameter(group=WEIGHTS)] = None,
    file: FileFlags = AS_IT_STANDS,
    config: Config = None,
    json: Json = False,
) -> None:
    """Mine a file, whole or window by window, with no Kafka.

    Args:
        default_weight: The weight of an item that has none. Default: leave such items out.
        config: A settings file, for its input and weights tables.
    """
    settings = load_part(FileSettings, config)
    terminal.hide(settings.input.secrets())
    window = windows.settings()
    if query.recent_panes and not window:
        raise BadSettings("--recent-panes needs panes: pass --panes and --pane-baskets")
    by_weight = _weights(query, settings.weights, weights, default_weight)

    from consumer.windows.replay import Replay  # loads numba

    # On a terminal, each window's result is the sign of progress.
    progress = terminal.progress(wanted=not (window and sys.stdout.isatty()))
    with progress as show, open_baskets(data, file, settings.input, show) as source:
        gap_seconds = _gap_seconds(source, windows, settings.input)
        views = Replay(_batches(source, gap_seconds), window, gap_seconds)
        whole = None
        for number, view in enumerate(views):
            show("mining")
            parts = _mined(view, query, by_weight, "schedule" if window else "request", json)
            if not window:
                whole = parts  # printed once the spinner has gone
                continue
            if number and not json:
                terminal.write("")
            print_result(parts, json)
    if whole:
        print_result(whole, json)
    _note_left_out(views)


def _weights(
    query: Query, settings: WeightsSettings, options: WeightsOptions, default: float | None
) -> Weights | None:
    if query.kind != "weighted":
        if options.weights or default is not None:
            raise BadSettings("weights apply only to --kind weighted")
        return None
    table = options.laid_over(settings)
    default = settings.default if default is None else default
    if table.file is None and default is None:
        raise BadSettings("--kind weighted needs --weights or --default-weight")
    try:
        return Weights(read_weights(table, "--weights-"), default)
    except ValueError as error:
        raise BadSettings(str(error)) from None


def _gap_seconds(
    source: BasketFile, options: WindowOptions, settings: InputSettings
) -> float | None:
    if options.pane_seconds and not source.has_times:
        raise BadSettings("--pane-seconds needs the rows' times: pass --time-column")
    if source.has_ids and source.has_times:
        return options.basket_gap_seconds or settings.basket_gap_seconds
    if options.basket_gap_seconds:
        raise BadSettings("--basket-gap-seconds needs --basket-column and --time-column")
    if source.format == "jsonl" and settings.basket_id == "key" and not source.has_ids:
        raise BadSettings("a file has no message keys for input.basket_id: pass --basket-column")
    return None


def _batches(source: BasketFile, gap_seconds: float | None) -> Iterator[Decoded]:
    return (batch.decoded for batch in (source.batches if gap_seconds else source.whole_baskets)())


def _mined(
    view: "View", query: Query, weights: Weights | None, trigger: Trigger, whole: bool
) -> list[bytes]:
    try:
        result = view.snapshot.mine(query, weights)
        head = result_head("mine", trigger, None, query, view.description, 0, result.seconds)
        return result_parts(head, result, sys.maxsize if whole else PART_BYTES)
    except LimitExceeded as error:
        raise Failure(as_options(str(error))) from None


def _note_left_out(views: "Replay") -> None:
    if views.pending:
        terminal.note(
            f"Left out a last, unfilled pane of {terminal.counted(views.pending, 'basket')}."
        )
    del views.refused["unreadable"]  # told already, with the other skipped lines
    for reason, records in views.refused.items():
        why = ": sort the file by time, or raise --grace-seconds" if reason == "late" else ""
        terminal.note(f"Left out {terminal.counted(records, f'{reason} record')}{why}.")
