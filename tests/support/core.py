"""The real shard with a dict for a changelog: no broker, no threads, and a clock that we set."""

from collections import Counter, defaultdict
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from consumer.batches.batch import Batch
from consumer.batches.outcomes import Outcome
from consumer.batches.texts import Texts
from consumer.changelog.store import Store
from consumer.panes.builder import PaneBuilder
from consumer.panes.parallel.owner import Owner
from consumer.panes.parallel.reader import Reader
from consumer.panes.rules import PaneRules
from consumer.settings import Schedule, WindowSettings
from consumer.windows.shard import Shard
from miner import Query, pack, trees_from_lines, unpack

NOW = 1_800_000_000_000


class Record(NamedTuple):
    items: list | dict | None
    """None deletes what has the id."""
    time: int = 0
    key: str | None = None
    basket_id: str = ""
    id: str = ""


class Message(NamedTuple):
    record: Record

    def __len__(self):
        return 100

    __hash__ = None  # as the client's


def content(view):
    """A view's panes, each as its sorted baskets."""
    return in_order(
        [unpack(basket) for tree in pane for basket in tree.lines().splitlines()]
        for pane in view.panes
    )


def in_order(panes):
    return [sorted(sorted(set(basket)) for basket in pane) for pane in panes]


def texts(values):
    return Texts.of([(value or "").encode() for value in values])


class Core:
    role = PaneBuilder

    def __init__(self, partitions=1, gap=None, every=1, open_baskets=1000, ids=False, **window):
        self.window, self._rules = window, {"gap_seconds": gap, "has_ids": ids}
        self._rules["open_baskets"] = open_baskets
        self.schedules = [Schedule(id="s", every_panes=every, query=Query(kind="closed", top_k=1))]
        self.partitions = list(range(partitions)) if isinstance(partitions, int) else partitions
        self.now = NOW
        self.changelog, self.written = {}, []
        self.mines = True
        """Whether due windows are published at once."""
        self.most_due = 0
        """In one commit."""
        self.log = defaultdict(list)
        self.published, self.dead_letters, self.skipped, self.baskets = [], [], Counter(), 0
        self.restart()

    def restart(self):
        """Lose all that is not committed."""
        self.rules = PaneRules(WindowSettings(**self.window), **self._rules)
        self.store = Store.restore(dict(self.changelog), len(self.written))
        self.builder = self.role(self.rules, self.store.rows, trees_from_lines)
        for partition in self.partitions:
            self.builder.add_partition(partition, self.store.manifest.offsets.get(partition, 0))
        self.shard = Shard(self.rules, self.schedules, self.store, self.builder)
        self.commit()

    def write(self, items, time=0, partition=0, **fields):
        self.log[partition].append(Record(items, time, **fields))

    def unread(self):
        return [at for at, offset in self.builder.offsets.items() if offset < len(self.log[at])]

    def read(self, partition, count=10**9):
        start = self.builder.offsets[partition]
        if records := self.log[partition][start : start + count]:
            items, times, keys, basket_ids, ids = zip(*records, strict=True)
            batch = Batch.of(
                Texts.of(pack([each or [] for each in items]).baskets),
                times=np.array(times),
                partitions=np.full(len(records), partition),
                offsets=np.arange(start, start + len(records)),
                keys=texts(keys) if self.rules.window.per_key else None,
                basket_ids=texts(basket_ids) if self.rules.gap_ms else None,
                ids=texts(ids) if self.rules.has_ids else None,
                messages=np.fromiter(map(Message, records), object),
            )
            batch.outcomes[[each is None for each in items]] = Outcome.DELETION
            self.builder.read(batch, self.now)

    def send(self, *record, partition=0, **fields):
        self.write(*record, partition=partition, **fields)
        self.read(partition)
        self.commit()

    def tick(self, seconds=0.5, ends=None):
        ends = ends or {partition: len(self.log[partition]) for partition in self.partitions}
        self.builder.tick(seconds, ends, self.now)

    def wait(self, seconds, ends=None):
        """Stay connected for a while, and read nothing."""
        for _ in range(round(seconds * 2)):
            self.now += 500
            self.tick(0.5, ends)
        self.commit_news()

    def commit_news(self):
        """As a worker does, which makes no checkpoint that would store nothing."""
        if self.builder.has_news or self.builder.positions != self.store.manifest.offsets:
            self.commit()

    def commit(self):
        checkpoint, before = self.builder.checkpoint(), len(self.published)
        self.shard.apply(checkpoint)
        while self.mines and (taken := self.shard.take_due()):
            (row, *_), _, view = taken
            self.published.append(SimpleNamespace(key=row.key, view=view))
            self.shard.published(row.serial, row.key, None)
        for key, value in (records := self.shard.take_records(chunk_bytes=300)):
            if value is None:
                del self.changelog[key]
            else:
                self.changelog[key] = value
        self.written += records
        self.store.committed(len(self.written))
        self.committed(checkpoint)
        self.most_due = max(self.most_due, len(self.published) - before)
        if self.builder.is_behind:
            self.builder.flow(self.now)
            self.commit()

    def committed(self, checkpoint):
        for message, outcome, _, value in checkpoint.dead_letters:
            self.dead_letters.append((value or message.record.items, outcome.reason))
        self.skipped += {outcome.reason: count for outcome, count in checkpoint.skipped.items()}
        self.baskets += checkpoint.baskets

    def step_erratically(self, random):
        if unread := self.unread():
            self.read(random.choice(unread), random.choice([1, 2, 7, 50]))
        chance = random.random()
        if chance < 0.4:
            self.mines = chance < 0.2
            self.commit()
        elif chance < 0.5:
            self.restart()

    def run_erratically(self, random):
        """Read all input in uneven batches, with commits, crashes and slow mining at random."""
        while self.unread():
            self.step_erratically(random)
        self.mines = True
        self.commit()

    def seen(self, key=None):
        """(last pane, panes) of each window published for a key."""
        views = (due.view for due in self.published if due.key == key)
        return [(view.description["last_pane"], content(view)) for view in views]

    def current(self, key=None):
        return content(self.shard.view(key))

    def described(self, key=None):
        return self.shard.view(key).description


class ReaderCore(Core):
    role = Reader

    def __init__(self, owner, partition, **settings):
        self._owner = owner
        super().__init__([partition], **settings)
        self.log = owner.input

    def committed(self, checkpoint):
        super().committed(checkpoint)
        self._owner.log[self.partitions[0]] += checkpoint.forwarded


class ParallelCore(Core):
    """The window's owner. Its `log` is the panes topic, and its `readers` read its `input`."""

    role = Owner

    def __init__(self, partitions, **settings):
        self.input, self.readers = defaultdict(list), []
        super().__init__(partitions, **settings)
        self.readers = [ReaderCore(self, partition, **settings) for partition in self.partitions]

    def write(self, items, time=0, partition=0, **fields):
        self.input[partition].append(Record(items, time, **fields))

    def read(self, partition, count=10**9):
        start = self.builder.offsets[partition]
        for offset, blob in enumerate(self.log[partition][start : start + count], start):
            message = Forwarded(partition)
            self.builder.receive(blob, message, range(offset, offset + 1), self.now)

    def catch_up(self):
        for reader in self.readers:
            reader.read(reader.partitions[0])
            reader.commit_news()
            self.read(reader.partitions[0])
        self.commit_news()

    def wait(self, seconds):
        for _ in range(round(seconds * 2)):
            self.now += 500
            for reader in self.readers:
                reader.now = self.now
                reader.builder.follow(self.store.rows["watermark",].time, self.now)
                reader.tick()
            self.catch_up()
            self.tick(0.5, {partition: len(self.input[partition]) for partition in self.partitions})
        self.commit_news()

    def run_erratically(self, random):
        while any(core.unread() for core in self.readers):
            random.choice([self, *self.readers]).step_erratically(random)
        for reader in self.readers:
            reader.commit()
        super().run_erratically(random)


class Forwarded(NamedTuple):
    number: int

    def partition(self):
        return self.number
