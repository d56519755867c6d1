"""Two ways in which the client can stick once a broker has gone. Stand-ins force each.

Real ones stick only now and then, which `tests/faults/test_clusters.py` gives them the chance to.
"""

import threading
from concurrent.futures import Future
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient

from consumer.errors import Outage
from consumer.kafka import admin, transactions
from consumer.settings import Settings


def answered(future, answer):
    future.set_exception(answer) if isinstance(answer, Exception) else future.set_result(answer)
    return future


@pytest.mark.parametrize(
    "for_ever", [KafkaException(KafkaError(KafkaError._TIMED_OUT)), SimpleNamespace(offset=-1)]
)
def test_an_admin_client_that_failed_is_not_asked_again(monkeypatch, for_ever):
    def list_offsets(client, wanted, **_):
        return {place: answered(Future(), client.answer) for place in wanted}

    monkeypatch.setattr(AdminClient, "list_offsets", list_offsets)
    monkeypatch.setattr(admin, "RENEW_SECONDS", -1)
    clients = Mock()
    clients.admin.side_effect = [Mock(answer=for_ever), Mock(answer=SimpleNamespace(offset=7))]
    asking = admin.KafkaAdmin(clients)
    with pytest.raises(Outage, match="could not find the end of the topic a"):
        asking.end_offsets([("a", 0)], IsolationLevel.READ_COMMITTED)
    assert asking.end_offsets([("a", 0)], IsolationLevel.READ_COMMITTED) == {("a", 0): 7}


def test_a_commit_fails_when_sending_its_offsets_never_returns(monkeypatch):
    monkeypatch.setattr(transactions, "STEP_SECONDS", 0.05)
    clients, released = Mock(), threading.Event()
    producer = clients.producer.return_value
    producer.send_offsets_to_transaction = lambda *_: released.wait(60)
    settings = Settings(name="shop", topics={"input": "baskets"})
    writing = transactions.Transactions(clients, settings, 0, 1000, Mock(), threading.Event())
    with pytest.raises(Outage, match="the group's coordinator doesn't answer"):
        writing.commit([], [TopicPartition("baskets", 0, 1)])
    released.set()
    producer.commit_transaction.assert_not_called()
