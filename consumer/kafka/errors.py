"""What the client's errors mean for us: something to wait out, or something to stop for."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import KafkaError, KafkaException

from consumer.errors import Failure, Outage

FORBIDDEN = {
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
}
# Asking again would get the same answer.
HOPELESS = {
    KafkaError.INCONSISTENT_GROUP_PROTOCOL,
    KafkaError.INVALID_CONFIG,
    KafkaError.INVALID_RECORD,
    KafkaError.INVALID_REPLICATION_FACTOR,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INVALID_TRANSACTION_TIMEOUT,
    KafkaError.POLICY_VIOLATION,
    KafkaError.TOPIC_EXCEPTION,
    KafkaError.UNSUPPORTED_VERSION,
    KafkaError._UNSUPPORTED_FEATURE,
}


def explain(error: KafkaError, doing: str) -> Failure:
    """An `Outage`, unless the error is one that waiting can't mend."""
    if error.code() in FORBIDDEN:
        return Failure(f"not allowed to {doing}: check this principal's ACLs ({error.str()})")
    kind = Failure if error.code() in HOPELESS else Outage
    return kind(f"could not {doing}: {error.str()}")


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turn the client's exceptions into ours. `doing` completes "could not ..."."""
    try:
        yield
    except KafkaException as error:
        raise explain(error.args[0], doing) from None
