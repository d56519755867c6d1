"""JSON values, read as the worker would read them from a topic."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from consumer.batches.batch import Batch
from consumer.batches.outcomes import SKIPPED, Outcome
from consumer.batches.texts import Texts
from consumer.errors import BadSettings
from consumer.files.omissions import Omissions
from consumer.files.options import ReadOptions
from consumer.files.readers.documents import JsonValues
from consumer.files.source import BadFile, File
from consumer.reading.decoder import Decoder
from consumer.reading.fields import as_text, describe_paths
from consumer.reading.paths import JsonPath
from consumer.settings import InputSettings

STARTS_AT_A_LIST = re.compile(r"\$?\[\s*[*\d-]")


def overrides(options: ReadOptions) -> dict[str, Any]:
    """The settings of `[input]` that the options replace."""
    if max(len(options.item_column), len(options.time_column)) > 1:
        raise BadSettings("JSON takes one path for the items, and one for the time")
    if options.item_separator or options.layout == "one-hot":
        raise BadSettings("--item-separator and --layout one-hot are for tables, not for JSON")
    given = {
        "items": next(iter(options.item_column), None),
        "time": next(iter(options.time_column), None),
        # A file has no message key, so a column called key is a field.
        "basket_id": "$.key" if options.basket_column == "key" else options.basket_column,
        **options.model_dump(include={"time_unit", "time_format", "time_zone"}),
    }
    return {name: value for name, value in given.items() if value}


def lists_are_records(settings: InputSettings, options: ReadOptions) -> bool:
    paths = [*(options.item_column or [settings.items or ""]), *settings.fields.values()]
    return any(map(STARTS_AT_A_LIST.match, paths))


def record_batches(
    file: File,
    texts: Iterable[JsonValues],
    settings: InputSettings,
    options: ReadOptions,
    omissions: Omissions,
) -> Iterator[Batch]:
    """Skipped records stay in. Unless options replace settings, `messages` are the values."""
    replaced = overrides(options)
    try:
        decoder = Decoder(settings.model_copy(update=replaced | {"format": "json"}), "", warn=False)
        key = JsonPath(options.key_column) if options.key_column else None
    except ValueError as error:
        raise BadSettings(str(error)) from None
    first: list[Any] = []
    found = False
    for lines, values in texts:
        if not values:
            continue
        decoded, records = decoder.decode_with_records(values)
        first = first or records[:20]
        batch = Batch.of(Texts.of(decoded.baskets), offsets=np.array(lines))
        for place, reason in decoded.skipped.items():
            batch.outcomes[place] = Outcome[reason.upper()]
        batch.outcomes[list(decoded.unreadable)] = Outcome.UNREADABLE
        if decoded.times is not None:
            batch.times = np.array(decoded.times)
        if decoded.basket_ids is not None:
            batch.basket_ids = Texts.of([each.encode() for each in decoded.basket_ids])
        if key:
            batch.keys = Texts.of([(as_text(v) or "").encode() for v in key.values(records)])
        if not replaced:
            batch.messages = np.array(values, object)
        for outcome in SKIPPED:
            omissions.skip(outcome.reason, int((batch.outcomes == outcome).sum()))
        found = found or bool(batch.sound.any())
        causes = {place: _for_a_file(why) for place, why in decoded.unreadable.items()}
        yield omissions.without(file, batch, causes)
    if first and not found:
        raise BadFile(
            f"no line of {file.name} gave a basket. Check --item-column or [input]; "
            f"the fields found are: {describe_paths(first)}"
        )


def _for_a_file(why: str) -> str:
    why = why.replace("input.time_", "--time-")
    return why.replace("set input.items", "give their path with --item-column")
