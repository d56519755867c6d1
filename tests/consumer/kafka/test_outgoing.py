import threading
from contextlib import closing

import pytest

from consumer.errors import Failure
from consumer.kafka.clients import Clients
from consumer.kafka.outgoing import Outgoing, in_turns
from consumer.kafka.transactions import Transactions
from consumer.settings import load_settings


def test_each_turn_has_the_next_batch_of_each_partition():
    sizes = {"a": (0, 400), "b": (0, 400), "c": (1, 2000), "d": (0, 400), "e": (1, 1), "f": (0, 0)}
    records = [Outgoing("t", key.encode(), bytes(n) or None, at) for key, (at, n) in sizes.items()]
    turns = in_turns(records, 1000)
    assert [b"".join(record.key for record in turn) for turn in turns] == [b"abc", b"def"]


def test_a_record_that_is_refused_in_an_early_turn_gives_the_brokers_reason(deploy, kafka):
    settings = load_settings(deploy().config)
    topic = kafka.create_topic(settings.changelog_topic, max_message_bytes=500)
    producer = Transactions(Clients(settings), settings, 0, 1000, lambda: None, threading.Event())
    with closing(producer):
        producer.fence([0])
        with pytest.raises(Failure, match="too large"):
            producer.commit([Outgoing(topic, b"k", bytes(800), 0)] * 3, [])
