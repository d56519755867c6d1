import random
import uuid

import pytest
from confluent_kafka import Producer

from consumer.kafka.partitioners import HASHES, partition_of


@pytest.mark.parametrize("partitioner", HASHES)
def test_keys_go_where_the_client_puts_them(kafka, partitioner):
    topic = kafka.create_topic(uuid.uuid4().hex, partitions=7)
    pick = random.Random(0)
    keys = {"".join(pick.choices("abcxyz019é€🙂", k=pick.randint(1, 12))) for _ in range(500)}
    placed = {}
    producer = Producer({"bootstrap.servers": kafka.bootstrap, "partitioner": partitioner})
    for key in keys:
        producer.produce(
            topic,
            b"",
            key,
            on_delivery=lambda _, m: placed.update({m.key().decode(): m.partition()}),
        )
    producer.flush(60)
    assert placed == {key: partition_of(key, partitioner, 7) for key in keys}
