"""A shard's core and store with a dict for a changelog: no broker, no threads, a clock we set."""

from collections import Counter, defaultdict

from consumer.changelog.store import Store
from consumer.reading.decoder import Decoded
from consumer.settings import Schedule, WindowSettings
from consumer.windows.decoded import to_records
from consumer.windows.intake import Intake
from consumer.windows.windows import Windows
from miner import Query, pack, unpack

NOW = 1_800_000_000_000


def content(view):
    """A view's panes, each as its sorted baskets."""
    return in_order(
        [unpack(basket) for tree in pane for basket in tree.lines().splitlines()]
        for pane in view.panes
    )


def in_order(panes):
    return [sorted(sorted(set(basket)) for basket in pane) for pane in panes]


class Core:
    def __init__(self, partitions=1, gap=None, every=1, open_baskets=1000, **window):
        self.window, self.gap, self.open_baskets = window, gap, open_baskets
        self._schedule = Schedule(id="s", every_panes=every, query=Query(kind="closed", top_k=1))
        self._partitions = partitions
        self.now = NOW
        self.changelog = {}
        self.most_due = 0
        """In one commit."""
        self.log = defaultdict(list)
        """By partition: (items, time, key, basket id)."""
        self.published, self.dead_letters, self.skipped, self.baskets = [], [], Counter(), 0
        self.restart()

    def restart(self):
        """Lose all that is not committed."""
        settings = WindowSettings(**self.window)
        self.store = Store.restore(self.changelog, 0)
        self.intake = Intake(settings, self.gap, self.open_baskets, self.store.rows)
        self.windows = Windows(settings, [self._schedule], self.gap is None, self.store.rows)
        for partition in range(self._partitions):
            self.intake.add_partition(partition, self.store.manifest.offsets.get(partition, 0))
        self.commit()

    def write(self, items, time=0, partition=0, key=None, id=""):
        self.log[partition].append((items, time, key, id))

    def read(self, partition, count=10**9):
        start = self.intake.read[partition]
        if batch := self.log[partition][start : start + count]:
            items, times, keys, ids = map(list, zip(*batch, strict=True))
            baskets = pack(items).baskets
            empty = {place: "empty" for place, basket in enumerate(baskets) if not basket}
            offsets = list(range(start, start + len(batch)))
            records = to_records(
                Decoded(baskets, empty, times=times, basket_ids=ids),
                keys=keys,
                partitions=[partition] * len(batch),
                offsets=offsets,
                sources=batch,
            )
            self.intake.add(records, self.now)
            self.intake.read[partition] += len(batch)

    def send(self, *record, partition=0, **fields):
        self.write(*record, partition=partition, **fields)
        self.read(partition)
        self.commit()

    def wait(self, seconds):
        """Stay connected for a while, and read nothing."""
        ends = {partition: len(self.log[partition]) for partition in self.intake.read}
        for _ in range(round(seconds * 2)):
            self.now += 500
            self.intake.tick(0.5, ends, self.now)
        self.commit()

    def commit(self):
        changes, before = self.intake.cut(), len(self.published)
        for event in changes.events:
            self.published += self.windows.apply(event)
        self.store.stage([*changes.edits, *self.windows.take_edits()])
        self.store.manifest.offsets = changes.positions
        for key, value in self.store.records(chunk_bytes=300):
            if value is None:
                del self.changelog[key]
            else:
                self.changelog[key] = value
        self.dead_letters += [
            (letter.source[0], letter.flaw.reason) for letter in changes.dead_letters
        ]
        self.skipped += changes.skipped
        self.baskets += changes.baskets
        self.most_due = max(self.most_due, len(self.published) - before)
        if self.intake.held_back:
            self.intake.flow(self.now)
            self.commit()

    def run_erratically(self, random):
        """Read all input in uneven batches, with commits and crashes at random."""
        while unread := [at for at in self.intake.read if self.intake.read[at] < len(self.log[at])]:
            self.read(random.choice(unread), random.choice([1, 2, 7, 50]))
            chance = random.random()
            if chance < 0.4:
                self.commit()
            elif chance < 0.5:
                self.restart()
        self.commit()

    def seen(self, key=None):
        """(last pane, panes) of each window published for a key."""
        views = (due.view for due in self.published if due.key == key)
        return [(view.description["last_pane"], content(view)) for view in views]

    def current(self, key=None):
        return content(self.windows.view(key))

    def described(self, key=None):
        return self.windows.view(key).description
