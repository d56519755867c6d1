"""Tokenized records as a `Batch`: baskets, filters, times and ids, whatever the format was."""

import numpy as np
import orjson

from consumer.batches.batch import NO_TIME, Batch
from consumer.batches.outcomes import Outcome
from consumer.batches.texts import Texts
from consumer.decoding.baskets import BasketReader
from consumer.decoding.document import Document
from consumer.decoding.filters import Filter, where_condition
from consumer.decoding.times import UNITS_IN_A_SECOND, TimeReader
from consumer.decoding.timestamps import read_times
from consumer.decoding.tokens import INTEGER, LIST, NULL, TEXT
from consumer.settings.input import FROM_KEY, InputSettings
from consumer.settings.paths import JsonPath, Steps
from miner import MAX_ITEM_BYTES, Condition
from miner.jit.compiling import Array

Singles = dict[Steps, Array]


class RecordReader:
    """`key_path` is where a record has its key, for records that come without a message."""

    def __init__(self, settings: InputSettings, key_path: str | None = None) -> None:
        self._settings = settings
        self.time, self._key = _path(settings.time), _path(key_path)
        self.basket_id, self.id = (
            _path(None if text == FROM_KEY else text) for text in (settings.basket_id, settings.id)
        )
        singles = [path.steps for path in (self.time, self.basket_id, self.id, self._key) if path]
        if settings.id:
            singles += [_before(path.steps) for path in (self.basket_id, self.id) if path]
        self.baskets = BasketReader(settings, singles)
        where, delete_where = where_condition(settings), settings.delete_where
        self.where = Filter(where, settings) if where else None
        self.delete_where = Filter(Condition(delete_where), settings) if delete_where else None
        self._times = TimeReader(settings.time_unit, settings.time_format, settings.time_zone)

    def read(self, document: Document, roots: Array) -> Batch:
        """A root of 0 gives an empty record. A time or an id that can't be read is left blank."""
        baskets, problems, singles = self.baskets.read(document, roots)
        batch = Batch.of(baskets)
        if problems:
            batch.outcomes[list(problems)] = Outcome.BASKET
        if self.where:
            batch.outcomes[~self.where.holds(document, roots, baskets)] = Outcome.FILTERED
        if self.delete_where:
            batch.outcomes[self.delete_where.holds(document, roots, baskets)] = Outcome.DELETION
        for place, problem in problems.items():
            if batch.outcomes[place] != Outcome.DELETION:
                batch.refuse(place, Outcome.UNREADABLE, problem)
        if self.time:
            self._read_times(document, singles[self.time.steps], self.time, batch)
        if self.basket_id:
            needed = batch.outcomes == Outcome.BASKET
            batch.basket_ids = _ids(document, singles, self.basket_id, "basket id", batch, needed)
        if self.id:
            batch.ids = _ids(document, singles, self.id, "id", batch, batch.sound)
        if self._key:
            tokens = singles[self._key.steps]
            kinds = document.kinds(tokens)
            batch.keys = document.strings(np.where((kinds > NULL) & (kinds < LIST), tokens, 0))
        return batch

    def _read_times(self, document: Document, tokens: Array, path: JsonPath, batch: Batch) -> None:
        unit = self._settings.time_unit
        if not self._settings.time_format:
            decimals = len(str(UNITS_IN_A_SECOND[unit])) - 1 if unit else -1
            is_utc = self._settings.time_zone in (None, "UTC")
            read_times(document.text, document.tape, tokens, decimals, is_utc, batch.times)
        left = np.flatnonzero((batch.times == NO_TIME) & (batch.outcomes == Outcome.BASKET))
        if not len(left):
            return
        spellings = document.as_json(tokens[left]).tolist()
        known = {each: self._time_or_reason(each) for each in set(spellings)}
        times = [known[each] for each in spellings]
        batch.times[left] = [NO_TIME if isinstance(time, str) else time for time in times]
        for place in np.flatnonzero(batch.times[left] == NO_TIME).tolist():
            batch.refuse(left[place], Outcome.UNREADABLE, f"{path.text}: {times[place]}")

    def _time_or_reason(self, spelling: bytes) -> int | str:
        try:
            return self._times.read(orjson.loads(spelling or b"null"))
        except ValueError as error:
            return str(error)


def _path(text: str | None) -> JsonPath | None:
    return JsonPath(text) if text else None


def _before(steps: Steps) -> Steps:
    """Where a change event has the old row's field: that of a deletion has no `after`."""
    if "after" not in steps:
        return steps
    place = steps.index("after")
    return (*steps[:place], "before", *steps[place + 1 :])


def _ids(
    document: Document, singles: Singles, path: JsonPath, noun: str, batch: Batch, needed: Array
) -> Texts:
    tokens = singles[path.steps]
    tokens = np.where(document.kinds(tokens) > NULL, tokens, singles.get(_before(path.steps), 0))
    kinds = document.kinds(tokens)
    fits = (kinds == TEXT) | (kinds == INTEGER)
    ids = document.strings(np.where(fits, tokens, 0))
    for place in np.flatnonzero((ids.lengths == 0) & needed).tolist():
        what = "missing" if kinds[place] <= TEXT else "not text or an integer"
        batch.refuse(place, Outcome.UNREADABLE, f"{path.text}: the {noun} is {what}")
    for place in np.flatnonzero(ids.lengths > MAX_ITEM_BYTES).tolist():
        if len(ids.item(place).decode()) > MAX_ITEM_BYTES:
            ids.ends[place] = ids.starts[place]
            if needed[place]:
                reason = f"{path.text}: the {noun} is longer than {MAX_ITEM_BYTES:,} characters"
                batch.refuse(place, Outcome.UNREADABLE, reason)
    return ids
