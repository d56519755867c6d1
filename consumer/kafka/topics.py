"""Makes the worker's own topics, and checks that they can keep its promises."""

import logging
import time
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from consumer.errors import Failure, Outage
from consumer.kafka.admin import PREFERRED_REPLICAS, Admin, Topic
from consumer.settings import Settings

log = logging.getLogger(__name__)

MESSAGE_BYTES = 900_000  # under the limit that brokers and clients have by default
BATCH_FRAME_BYTES = 2048  # a batch's header, a key, and a record's own fields
LARGE_MESSAGE_BYTES = 8 * 1024 * 1024  # the most that managed services allow
LARGE = {"max.message.bytes": str(LARGE_MESSAGE_BYTES)}
COMPACTED = {"cleanup.policy": "compact"}
# Kafka never compacts the segment that it is writing, and by default that one lasts a week.
CHANGELOG = COMPACTED | {
    "segment.bytes": str(64 * 1024 * 1024),
    "segment.ms": "600000",
    "delete.retention.ms": "3600000",
}
# The window's owner deletes the trees that it has stored. Until then they are the only copy.
PANES = LARGE | {
    "cleanup.policy": "delete",
    "retention.bytes": "-1",
    "retention.ms": str(30 * 86_400_000),
}


class MessageLimits(NamedTuple):
    """How many bytes fit in one message."""

    output: int
    """Of the output topic, and of every schedule's table."""
    changelog: int
    """Of the changelog, and of the panes topic."""
    dead_letters: int


def no_input_topic(settings: Settings) -> Failure:
    return Failure(
        f"the input topic {settings.topics.input} doesn't exist: create it, or check topics.input"
    )


def require_input(admin: Admin, settings: Settings) -> Topic:
    if (topic := admin.describe(settings.topics.input)) is None:
        raise no_input_topic(settings)
    return topic


def shard_count(settings: Settings, topic: Topic) -> int:
    if settings.window.parallel:
        return topic.partitions + 1  # a reader for each, and the window's owner
    return topic.partitions if settings.window.per_key else 1


def prepare_topics(admin: Admin, settings: Settings, shards: int) -> MessageLimits:
    """Create the topics that are missing, and check those that must be compacted.

    With `parallel`, also add the partitions that more shards need.
    """
    if settings.weights.topic:
        _ensure_compacted(admin, settings, settings.weights.topic, 1, COMPACTED)
    _ensure(admin, settings.control_topic, 1, {})
    outputs = [_ensure(admin, settings.output_topic, 1, {})]
    outputs += [_ensure_compacted(admin, settings, t, 1, COMPACTED) for t in settings.table_topics]
    # A compressed input record can be larger than its own topic's limit.
    dead_letters = _ensure(admin, settings.dead_letter_topic, 1, LARGE)
    stores = [_ensure_compacted(admin, settings, settings.changelog_topic, shards, CHANGELOG)]
    if settings.panes_topic:
        stores.append(_ensure(admin, settings.panes_topic, shards - 1, PANES))
        _grow(admin, settings.panes_topic, shards - 1)
        _grow(admin, settings.changelog_topic, shards)  # last: its partitions start the readers
    return MessageLimits(
        output=min(MESSAGE_BYTES, *map(_message_limit, outputs)),
        changelog=min(MESSAGE_BYTES, *map(_message_limit, stores)),
        dead_letters=min(8 * LARGE_MESSAGE_BYTES, _message_limit(dead_letters)),
    )


def compacted_topics(settings: Settings) -> dict[str, str]:
    """Those that must be, each with what it holds."""
    weights = {settings.weights.topic: "weights"} if settings.weights.topic else {}
    tables = dict.fromkeys(settings.table_topics, "rows")
    return {settings.changelog_topic: "the window"} | weights | tables


def compaction_problem(settings: Settings, topic: str, config: Mapping[str, str]) -> str | None:
    if (policy := config["cleanup.policy"]) == "compact":
        return None
    return (
        f"the topic {topic} has cleanup.policy={policy}, so retention would delete "
        f"{compacted_topics(settings)[topic]}: it must be compacted only (cleanup.policy=compact)"
    )


def durability_risk(topic: Topic, config: Mapping[str, str]) -> str | None:
    """What is wrong with its `min.insync.replicas`, if anything. Completes "the topic ..."."""
    if (setting := config.get("min.insync.replicas")) is None:
        return None
    has = f"has min.insync.replicas={setting} and a replication factor of {topic.replicas}"
    if int(setting) > topic.replicas:
        return f"{has}, so a broker may refuse every write: lower it"
    if int(setting) == 1 and topic.replicas >= PREFERRED_REPLICAS:
        return f"{has}, so a commit can be on one disk only, and be lost with it: set it to 2"
    return None


@cache
def _warn_once(text: str) -> None:
    log.warning("%s", text)


def _message_limit(config: Mapping[str, str]) -> int:
    return int(config["max.message.bytes"]) - BATCH_FRAME_BYTES


def _ensure(
    admin: Admin, topic: str, partitions: int, config: Mapping[str, str]
) -> Mapping[str, str]:
    """The topic's actual settings."""
    if admin.describe(topic) is None:
        admin.create(topic, partitions, config)
    found, actual = _wait_for(admin, topic, 1), admin.config(topic)
    if risk := durability_risk(found, actual):
        _warn_once(f"the topic {topic} {risk}")
    return actual


def _grow(admin: Admin, topic: str, partitions: int) -> None:
    if _wait_for(admin, topic, 1).partitions < partitions:
        admin.grow(topic, partitions)
        _wait_for(admin, topic, partitions)


def _wait_for(admin: Admin, topic: str, partitions: int) -> Topic:
    """Brokers hear of a new topic or partition a moment after it is made."""
    for _ in range(250):
        if (found := admin.describe(topic)) and found.partitions >= partitions:
            return found
        time.sleep(0.02)
    raise Outage(f"the topic {topic} was created or grown, but the brokers don't know it yet")


def _ensure_compacted(
    admin: Admin, settings: Settings, topic: str, partitions: int, config: Mapping[str, str]
) -> Mapping[str, str]:
    actual = _ensure(admin, topic, partitions, config)
    if problem := compaction_problem(settings, topic, actual):
        raise Failure(problem)
    return actual
