"""Makes the worker's own topics, and checks that they can keep its promises."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from consumer.errors import Failure, Outage
from consumer.kafka.admin import Admin, Topic
from consumer.settings import Settings

MESSAGE_BYTES = 900_000  # under the limit that brokers and clients have by default
BATCH_FRAME_BYTES = 2048  # a batch's header, a key, and a record's own fields
DEAD_LETTER_BYTES = 8 * 1024 * 1024  # a compressed input record can be larger than its limit
COMPACTED = {"cleanup.policy": "compact"}
# Kafka never compacts the segment that it is writing, and by default that one lasts a week.
CHANGELOG = COMPACTED | {
    "segment.bytes": str(64 * 1024 * 1024),
    "segment.ms": "600000",
    "delete.retention.ms": "3600000",
}


class Room(NamedTuple):
    """How many bytes fit in one message."""

    output: int
    changelog: int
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
    return topic.partitions if settings.window.per_key else 1


def prepare_topics(admin: Admin, settings: Settings, shards: int) -> Room:
    """Create the topics that are missing, and check those that must be compacted."""
    if settings.weights.topic:
        _ensure_compacted(admin, settings.weights.topic, 1, COMPACTED, "weights")
    _ensure(admin, settings.control_topic, 1, {})
    output = _ensure(admin, settings.output_topic, 1, {})
    roomy = {"max.message.bytes": str(DEAD_LETTER_BYTES)}
    dead_letters = _ensure(admin, settings.dead_letter_topic, 1, roomy)
    changelog = _ensure_compacted(admin, settings.changelog_topic, shards, CHANGELOG, "the window")
    return Room(
        output=min(_room(output), MESSAGE_BYTES),
        changelog=min(_room(changelog), MESSAGE_BYTES),
        dead_letters=min(_room(dead_letters), 8 * DEAD_LETTER_BYTES),
    )


def _room(config: Mapping[str, str]) -> int:
    return int(config["max.message.bytes"]) - BATCH_FRAME_BYTES


def _ensure(
    admin: Admin, topic: str, partitions: int, config: Mapping[str, str]
) -> Mapping[str, str]:
    """The topic's actual settings."""
    if admin.describe(topic) is None:
        admin.create(topic, partitions, config)
    for _ in range(50):  # brokers hear of a new topic a moment after it is made
        if admin.describe(topic):
            return admin.config(topic)
        time.sleep(0.1)
    raise Outage(f"the topic {topic} was created, but the brokers don't have it yet")


def _ensure_compacted(
    admin: Admin, topic: str, partitions: int, config: Mapping[str, str], content: str
) -> Mapping[str, str]:
    actual = _ensure(admin, topic, partitions, config)
    if (policy := actual["cleanup.policy"]) != "compact":
        raise Failure(
            f"the topic {topic} has cleanup.policy={policy}, so retention would delete {content}: "
            "it must be compacted only (cleanup.policy=compact)"
        )
    return actual
