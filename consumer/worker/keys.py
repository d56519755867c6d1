"""With `per_key`: checks that each key is on the partition where its requests will come."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from consumer.batches.batch import Batch
from consumer.batches.growing import with_room
from consumer.batches.names import Names
from consumer.batches.outcomes import Outcome
from consumer.changelog.rows import Key
from consumer.errors import Failure
from consumer.kafka.partitioners import fitting_partitioners, partition_of
from consumer.settings import Settings

REMEMBERED_KEYS = 200_000
WITNESSES = 100
ESTABLISHING_RECORDS = 50
TELLING_STRAYS = 3  # fewer can fit another partitioner by chance


class KeyPlacement:
    """A stray key is a dead letter, unless it is the setting that seems to be wrong."""

    def __init__(self, settings: Settings, partitions: int) -> None:
        self._settings, self._partitions = settings, partitions
        self._chosen = settings.window.partitioner
        self._witnesses: set[tuple[str, int]] = set()  # keys that were where they belong
        self._strays: set[tuple[str, int]] = set()
        self._well_placed = 0
        self._names, self._homes = Names(), np.zeros(0, np.int64)
        self._is_heard = np.zeros(0, bool)
        self._heard_and_forgotten = 0

    @property
    def heard(self) -> int:
        """How many keys have come since `count_afresh`. One can be counted twice."""
        return self._heard_and_forgotten + int(np.count_nonzero(self._is_heard[: len(self._names)]))

    def recall(self, partition: int, keys: Iterable[Key]) -> None:
        """Take note of keys that have a window, as evidence of how the producers place keys."""
        self._witnesses.update((key, partition) for key in islice(keys, WITNESSES) if key)
        if self._witnesses:
            self._well_placed += ESTABLISHING_RECORDS

    def count_afresh(self) -> None:
        self._heard_and_forgotten, self._is_heard[:] = 0, False

    def check(self, batch: Batch) -> None:
        if batch.keys is None:
            return
        if len(self._names) > REMEMBERED_KEYS:
            self._heard_and_forgotten, self._names = self.heard, Names()
        places, known = np.flatnonzero(batch.sound), len(self._names)
        numbers = self._names.numbers(batch.keys[places])
        if is_any_new := (size := len(self._names)) > known:
            self._homes = with_room(self._homes, size)
            self._is_heard = with_room(self._is_heard, size)
            self._homes[known:size], self._is_heard[known:size] = self._homes_of(known), False
        self._is_heard[numbers] = True
        is_stray = self._homes[numbers] != batch.partitions[places]
        self._well_placed += len(places) - int(is_stray.sum())
        if is_stray.any():
            self._refuse_or_stop(batch, places[is_stray], places[~is_stray])
        if is_any_new and len(self._witnesses) < WITNESSES:
            self._witnesses |= _placed(batch, places[~is_stray][:WITNESSES])

    def _homes_of(self, first: int) -> list[int] | int:
        """The partitions of the keys from this number on."""
        if self._partitions == 1:
            return 0
        keys = self._names.texts(np.arange(first, len(self._names))).decoded()
        return [partition_of(key, self._chosen, self._partitions) for key in keys]

    def _refuse_or_stop(self, batch: Batch, strays: np.ndarray, others: np.ndarray) -> None:
        assert batch.keys is not None
        misplaced, well_placed = _placed(batch, strays), _placed(batch, others)
        self._strays.update(islice(misplaced, max(WITNESSES - len(self._strays), 0)))
        seen = self._strays | well_placed | self._witnesses
        fitting = fitting_partitioners(seen, self._partitions)
        is_chance = self._well_placed >= ESTABLISHING_RECORDS and len(self._strays) < TELLING_STRAYS
        is_established = self._witnesses or is_chance or len(well_placed) > 2 * len(misplaced)
        for place, key in zip(strays.tolist(), batch.keys[strays].decoded(), strict=True):
            home = partition_of(key, self._chosen, self._partitions)
            detail = (
                f"the key {key!r} is on partition {batch.partitions[place]} of "
                f"{self._settings.topics.input} (offset {batch.offsets[place]}), but "
                f"{self._chosen} puts it on {home}, "
                "so its window would split"
            )
            if fitting and not is_chance:
                raise Failure(f'{detail}; window.partitioner = "{fitting[0]}" fits')
            if not is_established:
                raise Failure(
                    f"{detail}; no partitioner fits the keys, so the producers differ or the "
                    "partition count changed. Mend that, then reset with a later input.start"
                )
            batch.refuse(place, Outcome.WRONG_PARTITION, detail)


def _placed(batch: Batch, places: np.ndarray) -> set[tuple[str, int]]:
    assert batch.keys is not None
    return set(zip(batch.keys[places].decoded(), batch.partitions[places].tolist(), strict=True))
