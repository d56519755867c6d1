"""Taking shards over: shut out their last owners, and restore them from the changelog."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing

from confluent_kafka import KafkaException, TopicPartition

from consumer.changelog.reader import ChangelogReader, naming_damage
from consumer.changelog.shape import require_fit, shape_of
from consumer.changelog.store import Store
from consumer.errors import Outage
from consumer.kafka.admin import Topic
from consumer.kafka.scan import earliest_offsets, newest_messages, newest_values, undecided_keys
from consumer.kafka.start import start_offsets
from consumer.kafka.transactions import PLACEHOLDER_KEY, Transactions
from consumer.panes.builder import PaneBuilder
from consumer.panes.parallel.owner import Owner
from consumer.panes.parallel.reader import Reader
from consumer.panes.rules import PaneRules
from consumer.windows.shard import Shard
from consumer.worker.owned import OwnedShard, source_of
from consumer.worker.partner_table import PartnerTable
from consumer.worker.services import Services
from miner import Cancelled, PaneTree, trees_from_lines

log = logging.getLogger(__name__)

PROBE_SECONDS = 1.0
SETTLE_SECONDS = 90.0

Starts = dict[str, dict[int, int]]
"""By topic and partition."""


class Restorer:
    def __init__(
        self,
        services: Services,
        transactions: Callable[[int], Transactions],
        cancel: threading.Event,
    ) -> None:
        """`transactions` makes a producer with a shard's id."""
        self._services, self._settings = services, services.settings
        self._transactions, self._cancel = transactions, cancel

    def take_over(
        self, numbers: Sequence[int], topic: Topic
    ) -> tuple[list[OwnedShard], Transactions]:
        """These shards, ready to run, and a producer with the first one's id."""
        transactions = self._transactions(numbers[0])
        try:
            return self._restore(numbers, topic, transactions), transactions
        except BaseException:
            transactions.close()
            raise

    def _restore(
        self, numbers: Sequence[int], topic: Topic, first: Transactions
    ) -> list[OwnedShard]:
        services, settings = self._services, self._settings
        with ChangelogReader(services.clients, settings.changelog_topic, self._cancel) as reader:
            reader.connect(numbers)
            first.fence(numbers)
            if settings.window.per_key or settings.window.parallel:
                self._fence_other_ids(numbers, topic, first)
            fenced_at, stores = time.perf_counter(), {}
            for number, live in reader.read_live(numbers).items():
                with naming_damage(settings.changelog_topic, number):
                    stores[number] = Store.restore(*live)
                require_fit(stores[number].manifest, settings, topic)
        control = services.admin.describe(settings.control_topic)
        for store in stores.values():
            store.manifest.follow_control(control.id if control else None)
        starts = self._starts([n for n in numbers if not stores[n].manifest.offsets], topic)
        shards = [self._resume(number, stores[number], topic, starts) for number in numbers]
        seconds = time.perf_counter() - fenced_at
        for _ in shards:
            services.metrics.restore_seconds.observe(seconds)
        baskets = sum(shard.state.size.baskets + shard.state.size.pending for shard in shards)
        log.info("shards %s restored %d baskets in %.3f s", list(numbers), baskets, seconds)
        return shards

    def _fence_other_ids(self, numbers: Sequence[int], topic: Topic, first: Transactions) -> None:
        """A worker's id is its lowest shard's, and we can't tell which the last owners had.

        The group refuses their next transactions. One that it has let through shows as offsets
        that are neither committed nor aborted, and ends when its id is fenced, by us or by that
        shard's new owner.
        """
        sources = (source_of(self._settings, number, topic.partitions) for number in numbers)
        partitions = [TopicPartition(name, at, 0) for name, each in sources for at in each]
        untried, deadline = iter(numbers), time.monotonic() + SETTLE_SECONDS
        with closing(self._services.clients.reader()) as reader:
            while time.monotonic() < deadline:
                try:
                    reader.committed(partitions, PROBE_SECONDS)
                    return
                except KafkaException:
                    if self._cancel.is_set():
                        raise Cancelled from None
                if (number := next(untried, None)) == first.shard:
                    first.undo(numbers, partitions)  # Kafka may have lost the offsets' marker
                elif number is not None:
                    with closing(self._transactions(number)) as other:
                        other.fence(numbers)
                        other.undo(numbers, partitions)
        raise Outage(f"the last owner of shards {list(numbers)} still has a transaction open")

    def _starts(self, numbers: Sequence[int], topic: Topic) -> Starts:
        """Where these shards, which have never read, begin."""
        clients, settings = self._services.clients, self._settings
        unread, starts = defaultdict[str, list[int]](list), Starts()
        for name, partitions in (source_of(settings, n, topic.partitions) for n in numbers):
            unread[name] += partitions
        for name, each in unread.items():
            if name == settings.topics.input:
                starts[name] = start_offsets(clients, settings, each)
            else:
                with closing(clients.reader()) as reader:
                    starts[name] = earliest_offsets(reader, name, each)
        return starts

    def _resume(self, number: int, store: Store, topic: Topic, starts: Starts) -> OwnedShard:
        services, settings, manifest = self._services, self._settings, store.manifest
        manifest.shape, manifest.topic_id = shape_of(settings, topic), topic.id or manifest.topic_id
        name, partitions = source_of(settings, number, topic.partitions)
        is_reader = settings.window.parallel and number > 0
        role = Reader if is_reader else Owner if settings.window.parallel else PaneBuilder
        rules = PaneRules.of(settings)
        builder = role(rules, store.rows, self._build_trees)
        offsets = manifest.offsets or starts[name]
        for partition in partitions:
            builder.add_partition(partition, offsets.get(partition, 0))
        observe_slide = services.metrics.tree_update_seconds.observe
        state = Shard(rules, () if is_reader else settings.schedule, store, builder, observe_slide)
        tables = {each.id: self._table(each.table) for each in state.schedules if each.table}
        return OwnedShard(number, state, name, not is_reader, tables)

    def _build_trees(self, texts: Sequence[bytes | bytearray]) -> list[PaneTree]:
        started, trees = time.perf_counter(), trees_from_lines(texts)
        seconds = (time.perf_counter() - started) / len(trees)
        for _ in trees:
            self._services.metrics.tree_construction_seconds.observe(seconds)
        return trees

    def _table(self, topic: str) -> PartnerTable:
        clients, found = self._services.clients, self._services.admin.describe(topic)
        partitions = range(found.partitions if found else 1)
        # Only our next commit can finish one that Kafka left open, so we can't wait for it.
        undecided = undecided_keys(clients, topic, partitions) - {PLACEHOLDER_KEY}
        values = newest_values(newest_messages(clients, topic, partitions, cancel=self._cancel))
        return PartnerTable(topic, values | dict.fromkeys(undecided, b""))
