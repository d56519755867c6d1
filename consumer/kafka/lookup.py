"""Looking topics up with no admin client, for programs that are not the worker."""

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer

from consumer.errors import Failure
from consumer.kafka.clients import Clients
from consumer.kafka.errors import explain, explained
from consumer.settings import Settings

TIMEOUT_SECONDS = 5.0
FIRST_TRY_SECONDS = 1.0


class NeverRan(Failure):
    """A topic that the worker creates is missing."""


def partitions_of(clients: Clients, client: Consumer | Producer, topic: str) -> list[int]:
    """Empty if there is no such topic. Raises the reason if the broker doesn't answer."""
    try:
        found = client.list_topics(topic, timeout=FIRST_TRY_SECONDS)
    except KafkaException:
        clients.require_broker(TIMEOUT_SECONDS - FIRST_TRY_SECONDS)
        with explained(f"look up the topic {topic}"):
            found = client.list_topics(topic, timeout=TIMEOUT_SECONDS)
    error = found.topics[topic].error
    if error and error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
        raise explain(error, f"look up the topic {topic}")
    return sorted(found.topics[topic].partitions)


def never_ran(settings: Settings, topic: str) -> NeverRan:
    return NeverRan(
        f"the topic {topic} doesn't exist, so no worker named {settings.name} has run here: "
        "start one with `panemine worker`"
    )
