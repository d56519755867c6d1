"""Forgets the stored window, so that the next worker starts where `input.start` says."""

import threading
from contextlib import closing, suppress

from confluent_kafka import TopicPartition

from consumer.changelog import manifest
from consumer.changelog.frames import Damaged, Newer
from consumer.changelog.manifest import Manifest
from consumer.changelog.reader import ChangelogReader
from consumer.changelog.shape import PARTITIONS
from consumer.errors import Failure
from consumer.kafka.admin import KafkaAdmin, Topic
from consumer.kafka.clients import Clients
from consumer.kafka.errors import Forbidden, explained
from consumer.kafka.outgoing import Outgoing
from consumer.kafka.scan import UNCOMMITTED, end_offsets
from consumer.kafka.topics import require_input, shard_count
from consumer.kafka.transactions import Transactions
from consumer.settings import Settings

TIMEOUT_SECONDS = 300.0
BATCH_BYTES = 16_384  # under any topic's limit


def reset(clients: Clients, admin: KafkaAdmin, settings: Settings, changelog: Topic) -> None:
    """Each shard is wiped in one transaction, so an interrupted reset can simply be run again."""
    if admin.has_members(settings.name):
        raise Failure(
            f"the group {settings.name} still has workers: stop them first "
            "(one that was killed stays a member until its session times out)"
        )
    shards = shard_count(settings, require_input(admin, settings))
    if changelog.partitions < shards:
        admin.grow(settings.changelog_topic, shards)
    skipping_requests = Manifest()
    if control := admin.describe(settings.control_topic):
        with closing(clients.reader()) as reader:
            ends = end_offsets(reader, settings.control_topic, range(control.partitions))
        skipping_requests = Manifest(control_topic_id=control.id, control_offsets=ends)

    give_up = threading.Event()
    timer = threading.Timer(TIMEOUT_SECONDS, give_up.set)
    timer.daemon = True
    timer.start()
    for shard in range(max(shards, changelog.partitions)):
        _wipe(clients, settings, shard, shards, skipping_requests, give_up)
    timer.cancel()
    try:
        _empty_panes_topic(clients, admin, f"{settings.name}.panes")
    except Forbidden:
        if settings.window.parallel:  # others need no ACL on that topic
            raise


def _wipe(
    clients: Clients,
    settings: Settings,
    shard: int,
    shards: int,
    skipping_requests: Manifest,
    give_up: threading.Event,
) -> None:
    topic = settings.changelog_topic
    transactions = Transactions(clients, settings, shard, BATCH_BYTES, lambda: None, give_up)
    with closing(transactions), ChangelogReader(clients, topic, give_up) as reader:
        transactions.fence([shard])
        stored, end, _ = reader.read(reader.extents([shard]))[shard]
        # Requests that wait are still answered, if this shard knows which those are.
        blank = skipping_requests.model_copy(update={"floor": end})
        with suppress(Damaged, Newer):
            old = Manifest.from_records(stored)
            if old.shape is None or old.shape.get(PARTITIONS, 1) == shards:
                blank.control_topic_id = old.control_topic_id
                blank.control_offsets, blank.open_requests = old.control_offsets, old.open_requests
        records = [(key, None) for key in stored.keys() - {manifest.KEY}]
        outgoing = [Outgoing(topic, *record, shard) for record in [*records, blank.to_record()]]
        transactions.commit(outgoing, [])


def _empty_panes_topic(clients: Clients, admin: KafkaAdmin, topic: str) -> None:
    """Drop what the readers of a `parallel` window had sent, and the watermark they were told."""
    if found := admin.describe(topic):
        with (
            closing(clients.reader(**UNCOMMITTED)) as reader,
            explained(f"empty the topic {topic}"),
        ):
            ends = end_offsets(reader, topic, range(found.partitions))
            admin.delete_before(topic, ends)
            offsets = [TopicPartition(topic, partition, end) for partition, end in ends.items()]
            reader.commit(offsets=offsets, asynchronous=False)
