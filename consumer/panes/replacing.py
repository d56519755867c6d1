"""A basket counts once, as it now is: a later record with its id replaces it, in its first pane."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from consumer.batches.batch import Batch
from consumer.batches.growing import TextLog, with_room
from consumer.batches.names import Names
from consumer.batches.outcomes import Outcome
from consumer.batches.texts import Texts
from consumer.changelog.columns import from_blocks, to_block
from consumer.changelog.rows import IdLog, Key, Rows, delete, put, rows_of
from consumer.panes.events import Progress
from consumer.panes.keyed import Keyed
from consumer.panes.open_panes import OpenPanes
from miner.jit.compiling import Array, kernel

NONE = -1
SMALLEST_COMPACTED_LOG = 256
_NEW, _UNCHANGED = -1, -2
_NO_TIMES = np.zeros(0, np.int64)


class Versions(NamedTuple):
    """Of baskets, in the order read."""

    names: Array
    panes: Array
    text: Array
    bounds: Array


class IdTable:
    """One key's ids: for each, its pane and its basket as it now is. A deleted one is empty."""

    def __init__(self) -> None:
        self._ids, self._baskets = Names(), TextLog()
        self._names, self._panes, self._newest = np.zeros((3, 0), np.int64)
        self._logged = self._stored = self._kept = 0

    @classmethod
    def restore(cls, row: IdLog, first_pane: int) -> "IdTable":
        table = cls()
        (panes,), (ids, baskets) = from_blocks(bytes(row.text), integers=1, texts=2)
        table._load(panes, ids, baskets)
        table._logged = table._stored = len(panes)
        table.compact(first_pane)
        return table

    def __len__(self) -> int:
        return len(self._baskets)

    def holds(self, ids: Texts, first_pane: int) -> Array:
        """A mask of the ids whose pane is still in the window."""
        names = self._numbers(ids)
        versions = self._newest[names]
        holds: Array = versions != NONE
        holds[holds] = self._panes[versions[holds]] >= first_pane
        return holds

    def add(self, ids: Texts, baskets: Texts) -> int:
        """Log versions, for `place` to apply. Returns the number of the first."""
        first, names = len(self), self._numbers(ids)
        self._baskets.append(baskets)
        self._names, self._panes = (
            with_room(each, len(self)) for each in (self._names, self._panes)
        )
        self._names[first : len(self)] = names
        return first

    def place(self, first: int, first_pane: int, room: int, panes: Array) -> Array:
        """Apply the versions from `first` on, until `room` have been new baskets in their `panes`.

        Returns, for each that was applied: the version that it replaces, `_NEW` or `_UNCHANGED`.
        """
        texts, replaced = self._baskets.texts, np.empty(len(panes), np.int64)
        versions = Versions(self._names, self._panes, texts.data, texts.ends)
        return replaced[: _place(versions, self._newest, first, first_pane, room, panes, replaced)]

    def versions(self, numbers: Array) -> tuple[Array, Texts]:
        return self._panes[numbers], self._baskets.texts[numbers]

    def log(self, key: Key, first_pane: int, progress: Progress) -> None:
        """Store the versions that are new since the last call, and still count."""
        live = self._live(first_pane, self._logged)
        if len(live):
            block = to_block([self._panes[live]], self._texts(live))
            progress.store(put(IdLog(key, block), appends=self._stored > 0))
        elif not self._stored:
            progress.store(delete(IdLog, key))
        self._logged, self._stored = len(self), self._stored + len(live)

    def compact_if_grown(self, first_pane: int) -> None:
        if len(self) > max(2 * self._kept, SMALLEST_COMPACTED_LOG):
            self.compact(first_pane)

    def compact(self, first_pane: int) -> None:
        """Drop the versions that were replaced, and the ids that have left with their panes."""
        live = self._live(first_pane, 0)
        self._kept = len(live)
        if self._stored > 2 * len(live) or not len(live):
            self._logged = self._stored = 0
        if 2 * len(live) <= len(self):
            panes, (ids, baskets) = self._panes[live], self._texts(live)
            self._ids, self._baskets, self._newest = Names(), TextLog(), self._newest[:0]
            self._names = self._panes = self._newest
            self._logged = int(live.searchsorted(self._logged))
            self._load(panes, ids, baskets)

    def _numbers(self, ids: Texts) -> Array:
        names = self._ids.numbers(ids)
        self._newest = with_room(self._newest, len(self._ids), fill=NONE)
        return names

    def _load(self, panes: Array, ids: Texts, baskets: Texts) -> None:
        self.add(ids, baskets)
        self._panes[: len(panes)] = panes
        np.maximum.at(self._newest, self._names[: len(panes)], np.arange(len(panes)))

    def _live(self, first_pane: int, first: int) -> Array:
        is_newest = self._newest[self._names[first : len(self)]] == np.arange(first, len(self))
        return first + np.flatnonzero(is_newest & (self._panes[first : len(self)] >= first_pane))

    def _texts(self, versions: Array) -> Sequence[Texts]:
        return self._ids.texts(self._names[versions]), self._baskets.texts[versions]


class Replacer:
    """Stands before the panes: it passes new baskets on, and turns the others into corrections."""

    def __init__(self, rows: Rows, progress: Progress, panes: OpenPanes, window_panes: int) -> None:
        self._progress, self._panes = progress, panes
        self._sweep_panes, self._swept_at = max(window_panes // 4, 1), 0
        self._tables = {
            row.key: IdTable.restore(row, self._first_pane(row.key)) for row in rows_of(rows, IdLog)
        }
        self._touched = set(self._tables)

    def fill(self, keyed: Keyed) -> None:
        ends = keyed.sizes.cumsum().tolist()
        for key, first, stop in zip(keyed.keys, [0, *ends], ends, strict=False):
            self._replace(key, keyed.batch[first:stop])
        self._touched.update(keyed.keys)

    def holds(self, key: Key, ids: Texts) -> Array:
        """A mask of the ids that the key's window knows."""
        table = self._tables.get(key)
        return table.holds(ids, self._first_pane(key)) if table else np.zeros(len(ids), bool)

    def checkpoint(self) -> None:
        # Time panes leave a quiet key's window too.
        if self._first_pane(None) >= self._swept_at + self._sweep_panes:
            self._swept_at = self._first_pane(None)
            for key, table in self._tables.items():
                table.compact(self._first_pane(key))
            self._touched.update(self._tables)
        for key in self._touched & self._tables.keys():
            self._tables[key].log(key, self._first_pane(key), self._progress)
            if not self._tables[key]:
                del self._tables[key]
        self._touched.clear()

    def forget(self, key: Key) -> None:
        self._tables.pop(key, None)
        self._progress.store(delete(IdLog, key))

    def _first_pane(self, key: Key) -> int:
        return self._panes.outlook(key, _NO_TIMES)[0]

    def _replace(self, key: Key, batch: Batch) -> None:
        assert batch.ids is not None
        table = self._tables.setdefault(key, IdTable())
        table.compact_if_grown(self._first_pane(key))
        starts, ends = batch.baskets.starts, batch.baskets.ends
        ends = np.where(batch.outcomes == Outcome.DELETION, starts, ends)
        first = table.add(batch.ids, Texts(batch.baskets.data, starts, ends))
        while len(batch):  # a count pane at a time, since each seal takes ids out of the window
            replaced = table.place(first, *self._panes.outlook(key, batch.times))
            changed = np.flatnonzero(replaced >= 0)
            if len(changed):
                self._correct(
                    key, *table.versions(first + changed), table.versions(replaced[changed])[1]
                )
            if len(new := np.flatnonzero(replaced == _NEW)):
                self._panes.fill(Keyed.one(key, batch[new]))
            first, batch = first + len(replaced), batch[len(replaced) :]

    def _correct(self, key: Key, panes: Array, added: Texts, removed: Texts) -> None:
        for pane in np.unique(panes).tolist():
            new, old = (each[(panes == pane) & (each.lengths > 0)] for each in (added, removed))
            self._panes.correct(key, pane, new, old)


@kernel
def _place(
    versions: Versions,
    newest: Array,
    first: int,
    first_pane: int,
    room: int,
    panes: Array,
    replaced: Array,
) -> int:
    """Returns how many versions it applied."""
    names, _, text, ends = versions
    for place in range(len(panes)):
        version = first + place
        start, old = ends[version - 1] if version else 0, newest[names[version]]
        size, replaced[place] = ends[version] - start, _UNCHANGED
        if old != NONE and versions.panes[old] >= first_pane:
            old_start = ends[old - 1] if old else 0
            differs = size != ends[old] - old_start
            for at in range(0 if differs else size):
                differs |= text[start + at] != text[old_start + at]
            if differs:
                replaced[place], versions.panes[version] = old, versions.panes[old]
                newest[names[version]] = version
        elif size:
            replaced[place], versions.panes[version] = _NEW, panes[place]
            newest[names[version]] = version
            room -= 1
            if not room:
                return place + 1
    return len(panes)
