"""What the client's errors mean for us: something to wait out, or something to stop for."""

import re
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
    KafkaError._FATAL,  # a consumer's; it never joins its group again
    KafkaError._UNSUPPORTED_FEATURE,
}
# The client gives one code to every failed login. These say nothing of the credentials: the
# connection broke, no token was to be had, or Amazon MSK was busy.
PASSING_LOGIN = re.compile(
    r"Local: (?!Authentication)|Failed to acquire"
    r"|Too many connects|Session too short|Internal error"
)


class Forbidden(Failure):
    """An ACL is missing."""


def explain(error: KafkaError, doing: str) -> Failure:
    """An `Outage`, unless the error is one that waiting can't mend."""
    if error.code() in FORBIDDEN:
        return Forbidden(f"not allowed to {doing}: check this principal's ACLs ({error.str()})")
    kind = Failure if error.code() in HOPELESS else Outage
    return kind(f"could not {doing}: {error.str()}")


def explain_login(error: KafkaError, servers: str) -> Failure | None:
    """None if the error is not about logging in, and an `Outage` if it may pass."""
    detail = error.str()
    if error.code() == KafkaError._SSL and "certificate" in detail:
        return Failure(
            f"TLS with the broker at {servers} failed over a certificate: "
            f"check the kafka.ssl settings ({detail})"
        )
    if error.code() != KafkaError._AUTHENTICATION:
        return None
    if PASSING_LOGIN.search(detail):
        return Outage(f"could not log in to the broker at {servers}: {detail}")
    return Failure(
        f"the broker at {servers} refused our credentials: check the kafka.sasl settings ({detail})"
    )


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turn the client's exceptions into ours. `doing` completes "could not ..."."""
    try:
        yield
    except KafkaException as error:
        raise explain(error.args[0], doing) from None
