"""From files to windows that answer queries: what `mine` and `serve DATA` share."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter
from pydantic import Field, ValidationError

from consumer.commands import terminal
from consumer.commands.options import (
    WEIGHTS,
    CatalogOptions,
    Config,
    WeightsOptions,
    describe_options,
)
from consumer.commands.reading import AS_IT_STANDS, FileFlags, open_baskets
from consumer.errors import BadSettings
from consumer.files.catalog import read_catalog
from consumer.files.paths import expanded
from consumer.files.weights import read_weights
from consumer.messages import Trigger, result_head, result_parts
from consumer.settings import InputSettings, WeightsSettings, WindowSettings
from consumer.settings.catalog import CatalogSettings
from consumer.settings.loading import load_part
from consumer.settings.section import Section
from consumer.wording import counted
from miner import Query, Weights
from miner.times import Moment

if TYPE_CHECKING:
    from consumer.batches.batch import Batch
    from consumer.files.baskets import BasketFiles
    from consumer.windows.replay import Replay
    from consumer.windows.view import View


class FileSettings(Section):
    """The tables of a settings file that apply with no Kafka."""

    input: InputSettings = InputSettings()
    weights: WeightsSettings = WeightsSettings()
    catalog: CatalogSettings = CatalogSettings()


@Parameter(name="*", group=Group("Windows", sort_key=2))
class WindowOptions(Section):
    panes: int | None = None
    """Mine every window of this many panes, in place of the whole file."""
    pane_baskets: int | None = None
    """Baskets in a pane."""
    pane_seconds: float | None = None
    """The length of a pane, by the file's time column."""
    pane_origin: Moment | None = None
    """A moment at which a time pane starts, such as a Monday's midnight. Default: the epoch."""
    grace_seconds: float | None = None
    """How long a time pane waits for rows that are out of order. Default: 10."""
    basket_gap_seconds: float | None = Field(None, ge=0.001)
    """Close a basket after this long with no item for it. Default: one basket for each id."""

    def settings(self, time_zone: str | None) -> WindowSettings | None:
        given = self.model_dump(exclude_none=True, exclude={"basket_gap_seconds"})
        if not given:
            return None
        if self.panes is None or (self.pane_baskets is None and self.pane_seconds is None):
            raise BadSettings("windows need --panes, and --pane-baskets or --pane-seconds")
        try:
            return WindowSettings(**given, time_zone=time_zone if self.pane_seconds else None)
        except ValidationError as error:
            raise BadSettings(describe_options(error)) from None


@Parameter(name="*")
@dataclass(frozen=True)
class DataOptions:
    windows: WindowOptions = WindowOptions()  # noqa: RUF009 - immutable
    weights: WeightsOptions = WeightsOptions()  # noqa: RUF009 - immutable
    default_weight: Annotated[float | None, Parameter(group=WEIGHTS)] = None
    """The weight of an item that has none. Default: leave such items out."""
    catalog: CatalogOptions = CatalogOptions()  # noqa: RUF009 - immutable
    file: FileFlags = AS_IT_STANDS
    config: Config = None


NO_OPTIONS = DataOptions()


class Dataset:
    """Checks the options and reads the small files. `views` reads the baskets."""

    def __init__(self, data: Sequence[Path], options: DataOptions, weighted: bool = True) -> None:
        """Unless a query may be `weighted`, the weights are left unread."""
        settings = load_part(FileSettings, options.config)
        terminal.hide(settings.input.secrets())
        self._options, self._input = options, settings.input
        self.window = options.windows.settings(options.file.time_zone)
        """None if the files are one window."""
        self.paths = expanded(data, terminal.note)
        self.weights = _weights(settings.weights, options) if weighted else None
        catalog = options.catalog.laid_over(settings.catalog)
        self.catalog = read_catalog(catalog, "--catalog-")
        self.lookups = [options.weights.laid_over(settings.weights).file, catalog.file]
        """The files of the weights and the catalog, where there are any."""
        self.has_amounts = False
        """Known once `views` has opened the files."""

    @contextmanager
    def views(self, show: Callable[[str], None] = lambda text: None) -> Iterator["Replay"]:
        """Gives each window in turn, and notes on stderr, at the end, what was left out."""
        with open_baskets(self.paths, self._options.file, self._input, show) as source:
            from consumer.windows.replay import Replay  # loads numba

            self.has_amounts = source.has_amounts
            gap_seconds = _gap_seconds(source, self._options.windows, self._input)
            # Gathering whole baskets has applied their lines' ids already.
            has_ids = source.has_ids and bool(gap_seconds or not source.has_basket_ids)
            views = Replay(_batches(source, gap_seconds), self.window, gap_seconds, has_ids)
            yield views
        _note_left_out(views)

    def answer(
        self,
        view: "View",
        query: Query,
        max_bytes: int | None = None,
        *,
        part_bytes: int = sys.maxsize,
    ) -> list[bytes]:
        """The parts of the result message. Raises as `Snapshot.mine` does."""
        trigger: Trigger = "schedule" if self.window else "request"
        weights = self.weights if query.kind == "weighted" else None
        result = view.snapshot.mine(query, weights, catalog=self.catalog, max_bytes=max_bytes)
        head = result_head("mine", trigger, None, query, view.description, 0, result.seconds)
        head["mined"] = view.mined(result)
        return result_parts(head, result, part_bytes)


def _weights(settings: WeightsSettings, options: DataOptions) -> Weights | None:
    table = options.weights.laid_over(settings)
    default = settings.default if options.default_weight is None else options.default_weight
    if table.file is None and default is None:
        return None
    try:
        return Weights(read_weights(table, "--weights-"), default)
    except ValueError as error:
        raise BadSettings(str(error)) from None


def _gap_seconds(
    source: "BasketFiles", options: WindowOptions, settings: InputSettings
) -> float | None:
    if options.pane_seconds and not source.has_times:
        raise BadSettings("--pane-seconds needs the rows' times: pass --time-column")
    if source.is_json and settings.id == "key":
        raise BadSettings("a file has no message keys for input.id: set it to a path")
    if source.has_basket_ids and source.has_times:
        return options.basket_gap_seconds or settings.basket_gap_seconds
    if options.basket_gap_seconds:
        raise BadSettings("--basket-gap-seconds needs --basket-column and --time-column")
    if source.is_json and settings.basket_id == "key" and not source.has_basket_ids:
        raise BadSettings("a file has no message keys for input.basket_id: pass --basket-column")
    return None


def _batches(source: "BasketFiles", gap_seconds: float | None) -> Iterator["Batch"]:
    import numpy as np

    read = 0
    for batch in source.batches() if gap_seconds else source.whole_baskets():
        batch.offsets = np.arange(read, read := read + len(batch))  # as if fed to a new topic
        batch.messages = None
        yield batch


def _note_left_out(views: "Replay") -> None:
    if views.pending:
        terminal.note(f"Left out a last, unfilled pane of {counted(views.pending, 'basket')}.")
    for reason, records in views.refused.items():
        why = ": sort the file by time, or raise --grace-seconds" if reason == "late" else ""
        terminal.note(f"Left out {counted(records, f'{reason} record')}{why}.")
