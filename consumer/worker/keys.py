"""Message keys as the names of windows."""

from collections.abc import Iterable, Sequence
from itertools import islice

from consumer.errors import Failure
from consumer.kafka.partitioners import HASHES, partition_of
from consumer.messages import MAX_KEY_BYTES
from consumer.settings import Settings
from consumer.windows.records import Flaw, Key, Records

REMEMBERED_KEYS = 200_000
WITNESSES = 100


def read_key(raw: bytes | None) -> str | Flaw:
    if not raw:
        return Flaw("no_key", "the record has no key")
    if len(raw) > MAX_KEY_BYTES:
        return Flaw("unreadable", f"the key is longer than {MAX_KEY_BYTES:,} bytes")
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return Flaw("unreadable", "the key is not UTF-8 text")


def read_basket_ids(records: Records, keys: Sequence[bytes | None]) -> None:
    """For line items whose basket id is the message key."""
    for place, key in enumerate(map(read_key, keys)):
        if isinstance(key, str):
            records.basket_ids[place] = key
        elif records.baskets[place]:
            records.refuse(place, key)


class WindowKeys:
    """Checks that each key belongs on this shard's partition, where its requests will come."""

    def __init__(self, settings: Settings, partition: int, partitions: int) -> None:
        self._settings = settings
        self._partition, self._partitions = partition, partitions
        self._stored: list[str] = []
        self._checked: dict[bytes | None, str] = {}

    def recall(self, stored: Iterable[Key]) -> None:
        """Take note of the keys that have a window, as evidence of how producers place keys."""
        self._stored = [key for key in islice(stored, WITNESSES) if key]

    def read(self, records: Records, keys: Sequence[bytes | None]) -> None:
        records.keys[:] = map(self._checked.get, keys)
        if all(records.keys):
            return
        if len(self._checked) > REMEMBERED_KEYS:
            self._checked.clear()
        for place, raw in enumerate(keys):
            if records.keys[place] or not records.baskets[place]:
                continue
            if isinstance(key := self._checked.get(raw) or read_key(raw), Flaw):
                records.refuse(place, key)
            else:
                self._require_ours(key, records.offsets[place])
                records.keys[place] = self._checked[raw] = key

    def _require_ours(self, key: str, offset: int) -> None:
        chosen = self._settings.window.partitioner
        if (expected := partition_of(key, chosen, self._partitions)) == self._partition:
            return
        known = [key, *self._stored, *islice(self._checked.values(), WITNESSES)]
        fitting = [
            f'window.partitioner = "{partitioner}"'
            for partitioner in HASHES
            if all(
                partition_of(each, partitioner, self._partitions) == self._partition
                for each in known
            )
        ]
        advice = (
            f"{' or '.join(fitting)} fits"
            if fitting
            else "no partitioner fits all of this partition's keys, so the producers differ or the "
            "partition count changed. Mend that, delete the records up to this one, and run "
            "`panemine reset`"
        )
        raise Failure(
            f"the key {key!r} is on partition {self._partition} of {self._settings.topics.input} "
            f"(offset {offset}), but {chosen} puts it on {expected}, so its window would split; "
            + advice
        )
