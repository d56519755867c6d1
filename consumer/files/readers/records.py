"""JSON values, read as the worker would read them from a topic."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from pydantic import ValidationError

from consumer.batches.batch import Batch
from consumer.batches.outcomes import SKIPPED, Outcome
from consumer.decoding.decoder import SAMPLE_MESSAGES, Decoder
from consumer.errors import BadSettings
from consumer.files.omissions import Omissions
from consumer.files.options import ReadOptions
from consumer.files.readers.documents import JsonValues
from consumer.files.source import BadFile, File
from consumer.settings import InputSettings
from consumer.settings.input import FROM_KEY
from miner.jit.compiling import Array

STARTS_AT_A_LIST = re.compile(r"\$?\[\s*[*\d-]")
EACH_MEMBER = "$[*]"


def lists_are_records(settings: InputSettings, options: ReadOptions) -> bool:
    """Whether the paths start at a list, so that an array can't be taken apart."""
    if settings.records not in (None, "$"):
        return settings.records != EACH_MEMBER and bool(STARTS_AT_A_LIST.match(settings.records))
    paths = [*(options.item_column or [settings.items or ""]), *settings.fields.values()]
    return any(map(STARTS_AT_A_LIST.match, paths))


class JsonReader:
    """Skipped records stay in the batches, since `feed` sends them.

    Unless options replace settings, `messages` has each value at its first record, else `b""`.
    """

    def __init__(self, settings: InputSettings, options: ReadOptions, omissions: Omissions) -> None:
        replaced = _overrides(options)
        self._are_as_written = not replaced
        self._omissions = omissions
        self._paths_found: str | None = None
        self._has_found_any = False
        try:
            self.settings = _laid_over(settings, replaced)
            self._decoder = Decoder(self.settings, "", key_path=options.key_column, warn=False)
        except ValidationError as error:
            raise BadSettings(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
        except ValueError as error:
            raise BadSettings(str(error)) from None

    def batches(self, file: File, texts: Iterable[JsonValues], in_array: bool) -> Iterator[Batch]:
        for lines, values in texts:
            if in_array and self.settings.records == EACH_MEMBER:
                values = [b"[%b]" % value for value in values]
            if values:
                yield self._batch(file, lines, values)

    def require_a_basket(self, name: str) -> None:
        if self._paths_found is not None and not self._has_found_any:
            raise BadFile(
                f"no line of {name} gave a basket. Check --item-column or [input]; "
                f"the fields found are: {self._paths_found}"
            )

    def _batch(self, file: File, lines: list[int], values: list[bytes]) -> Batch:
        if self._paths_found is None:
            sample = self._decoder.sample(values[:SAMPLE_MESSAGES])
            self._paths_found = sample.paths
            if sample.merging:
                raise file.fault(0, sample.merging)
        batch = self._decoder.decode(values, self._tally)
        origins, batch.offsets, batch.values = batch.offsets, np.array(lines)[batch.offsets], None
        refused = np.flatnonzero(batch.outcomes >= Outcome.UNREADABLE)
        details: list[str] = [] if batch.details is None else batch.details[refused].tolist()
        causes = dict(zip(refused.tolist(), map(_for_a_file, details), strict=True))
        batch.details = None
        batch, origins = self._omissions.without(file, batch, causes), np.delete(origins, refused)
        if self._are_as_written:
            batch.messages = np.fromiter(values, object, len(values))[origins]
            batch.messages[np.diff(origins, prepend=-1) == 0] = b""
        return batch

    def _tally(self, outcomes: Array) -> None:
        for outcome in SKIPPED:
            self._omissions.skip(outcome.reason, int((outcomes == outcome).sum()))
        self._has_found_any |= bool((outcomes <= Outcome.DELETION).any())


def _overrides(options: ReadOptions) -> dict[str, Any]:
    """The settings of `[input]` that the options replace."""
    if max(len(options.item_column), len(options.time_column)) > 1:
        raise BadSettings("JSON takes one path for the items, and one for the time")
    if options.item_separator or options.layout == "one-hot":
        raise BadSettings("--item-separator and --layout one-hot are for tables, not for JSON")
    given = {
        "items": next(iter(options.item_column), None),
        "time": next(iter(options.time_column), None),
        "amount": options.amount_column,
        "fields": options.layout == "attributes" and ["*"],
        "where": options.input_where,
        "basket_id": _as_path(options.basket_column),
        "id": _as_path(options.id_column),
        **options.model_dump(include={"time_unit", "time_format", "time_zone"}),
    }
    return {name: value for name, value in given.items() if value}


def _as_path(column: str | None) -> str | None:
    """A file has no message keys, so a column called key is a field."""
    return f"$.{column}" if column == FROM_KEY else column


def _laid_over(settings: InputSettings, replaced: dict[str, Any]) -> InputSettings:
    merged = settings.model_dump(exclude_defaults=True) | replaced
    if "where" in replaced:
        merged.pop("where_not", None)
    for given, other in (("time_unit", "time_format"), ("time_format", "time_unit")):
        if given in replaced:
            merged.pop(other, None)
    if "time" not in merged:
        merged.pop("time_zone", None)  # it may be meant for the panes alone
    if "basket_id" in merged:
        merged.setdefault("basket_gap_seconds", 1)  # required, but of no use to a decoder
        if "fields" in replaced:
            merged["ignore"] = [*merged.get("ignore", ()), merged["basket_id"]]
    return InputSettings(**merged).as_text()


def _for_a_file(why: str) -> str:
    why = why.replace("input.time_", "--time-")
    return why.replace("set input.items", "give their path with --item-column")
