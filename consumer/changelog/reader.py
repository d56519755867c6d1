"""Reads shards' live records back from the changelog topic."""

import threading
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, Self

from consumer.changelog import manifest
from consumer.changelog.frames import Damaged, Newer, Stored
from consumer.changelog.manifest import Manifest
from consumer.changelog.shape import WAY_OUT
from consumer.errors import Failure
from consumer.kafka.clients import Clients
from consumer.kafka.scan import SCANNING, UNCOMMITTED, earliest_offsets, end_offsets, scan

TAIL_OFFSETS = 4
FETCH = {"max.partition.fetch.bytes": 8 * 1024 * 1024, "queued.max.messages.kbytes": 65_536}


class Live(NamedTuple):
    """What `Store.restore` takes."""

    stored: Stored
    end: int
    read_bytes: int


class ChangelogReader:
    """`connect` before fencing the last owner, which takes a while anyway; read after."""

    def __init__(self, clients: Clients, topic: str, cancel: threading.Event | None = None) -> None:
        self._topic, self._cancel = topic, cancel
        self._reader = clients.reader(**SCANNING, **FETCH)
        self._surveyor = clients.reader(**UNCOMMITTED)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()
        self._surveyor.close()

    def connect(self, shards: Collection[int]) -> None:
        for client in (self._reader, self._surveyor):
            earliest_offsets(client, self._topic, shards)

    def extents(self, shards: Collection[int], fenced: bool = True) -> dict[int, range]:
        """Each partition's offsets. Unless it is `fenced`, they stop at any open transaction."""
        ends = end_offsets(self._surveyor if fenced else self._reader, self._topic, shards)
        starts = earliest_offsets(self._reader, self._topic, shards)
        return {shard: range(starts[shard], ends[shard]) for shard in shards}

    def manifests(self, extents: Mapping[int, range]) -> dict[int, Manifest]:
        """The newest of each shard that has one."""
        found: dict[int, Manifest] = {}
        tail = TAIL_OFFSETS
        while extents:
            for shard, live in self.read({n: each[-tail:] for n, each in extents.items()}).items():
                if manifest.KEY in live.stored:
                    with naming_damage(self._topic, shard):
                        found[shard] = Manifest.from_records(live.stored)
            extents = {
                n: each for n, each in extents.items() if n not in found and len(each) > tail
            }
            tail *= 16
        return found

    def read_live(self, shards: Collection[int], fenced: bool = True) -> dict[int, Live]:
        """The records that each shard's newest manifest needs.

        It starts at the manifest's floor, so the time doesn't depend on when Kafka last compacted.
        """
        extents = self.extents(shards, fenced)
        for shard, newest in self.manifests(extents).items():
            extents[shard] = range(max(extents[shard].start, newest.floor), extents[shard].stop)
        return self.read(extents)

    def read(self, spans: Mapping[int, range]) -> dict[int, Live]:
        """The newest committed value of each key, in each shard's span of offsets."""
        stored: dict[int | None, Stored] = {shard: {} for shard in spans}
        sizes = Counter[int | None]()
        for message in scan(self._reader, self._topic, spans, self._cancel):
            shard, key = message.partition(), message.key() or b""
            sizes[shard] += len(message)
            if (value := message.value()) is None:
                stored[shard].pop(key, None)
            else:
                stored[shard][key] = value
        return {n: Live(stored[n], span.stop, sizes[n]) for n, span in spans.items()}


@contextmanager
def naming_damage(topic: str, shard: int) -> Iterator[None]:
    """Say where it is, when what is stored can't be opened."""
    where = f"partition {shard} of the changelog {topic}"
    try:
        yield
    except Damaged as damage:
        raise Failure(f"{where} is damaged: {damage}. {WAY_OUT}") from None
    except Newer as newer:
        raise Failure(f"a later release wrote {where}: {newer}") from None
