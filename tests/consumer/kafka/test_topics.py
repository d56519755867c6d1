"""The topics that a worker makes, on real clusters."""

from contextlib import suppress

import pytest
from confluent_kafka import Uuid
from confluent_kafka.admin import TopicDescription

from consumer.errors import Failure, Outage
from consumer.kafka.admin import KafkaAdmin
from consumer.kafka.clients import Clients
from consumer.kafka.topic_ids import NO_TOPIC_ID, ids_differ
from consumer.kafka.topics import prepare_topics, require_input, shard_count
from consumer.settings import load_settings
from tests.support.deployment import Deployment
from tests.support.processes import wait_for


def patiently(call):
    """As a worker does: another broker may not yet have heard of a new topic."""

    def tried():
        with suppress(Outage):
            return [call()]

    return wait_for(tried)[0]


def prepared(deployment):
    """The admin that has prepared its topics."""
    settings = load_settings(deployment.config)
    admin = KafkaAdmin(Clients(settings), settings.topics.replication_factor)
    shards = patiently(lambda: shard_count(settings, require_input(admin, settings)))
    patiently(lambda: prepare_topics(admin, settings, shards))
    return admin


def test_replicas_follow_the_cluster_even_while_a_broker_is_down(own_kafka, tmp_path, caplog):
    def replication(shop):
        admin, changelog = prepared(shop), f"{shop.name}.changelog"
        replicas = wait_for(lambda: patiently(lambda: admin.describe(changelog))).replicas
        return replicas, patiently(lambda: admin.config(changelog))["min.insync.replicas"]

    shops = [Deployment(own_kafka, tmp_path) for _ in range(4)]
    assert replication(shops[0]) == (1, "1")
    with own_kafka.another(2):
        assert replication(shops[1]) == (2, "1")
        with own_kafka.another(3) as third:
            own_kafka.create_topic(f"{shops[3].name}.patterns", on=[1, 2, 3])
            third.stop()
            wait_for(lambda: len(own_kafka.admin.list_topics(timeout=30).brokers) == 2)
            assert replication(shops[2]) == (3, "2")
            assert "min.insync.replicas" not in caplog.text
            prepared(shops[3])
            assert f"{shops[3].name}.patterns has min.insync.replicas=1" in caplog.text


def test_a_replication_factor_that_is_set_is_never_lowered(deploy):
    shop = deploy()
    shop.configure(topics={"input": shop.input, "replication_factor": 50})
    with pytest.raises(Failure, match=r"could not create the topic .* replication factor"):
        prepared(shop)


def test_more_copies_demanded_than_there_are_is_told(deploy, kafka, caplog):
    shop = deploy()
    kafka.create_topic(f"{shop.name}.patterns", min_insync_replicas=50)
    prepared(shop)
    assert "so a broker may refuse every write" in caplog.text


def test_a_broker_that_gives_no_topic_ids_shows_no_recreation(deploy, monkeypatch):
    shop = deploy()
    admin = prepared(shop)
    id = admin.describe(shop.input).id
    # What the client reports of a broker before Kafka 2.8.
    zeros = property(lambda _: Uuid(0, 0), lambda *_: None)
    monkeypatch.setattr(TopicDescription, "topic_id", zeros, raising=False)
    unknown = admin.describe(shop.input).id
    assert unknown is None
    assert not any(ids_differ(earlier, id) for earlier in (id, unknown, NO_TOPIC_ID))
    assert ids_differ(id, "another")


def test_parallel_topics_grow_with_the_input(deploy):
    shop = deploy(2, window={"pane_seconds": 60, "parallel": True})
    admin = prepared(shop)
    admin.grow(shop.input, 3)
    wait_for(lambda: admin.describe(shop.input).partitions == 3)
    prepared(shop)
    sizes = [admin.describe(f"{shop.name}.{name}").partitions for name in ("panes", "changelog")]
    assert sizes == [3, 4]

    shop.send([b"old", b"new"], f"{shop.name}.panes", partition=1)
    admin.delete_before(f"{shop.name}.panes", {0: 0, 1: 1})
    assert [message.value() for message in shop.everything(f"{shop.name}.panes")] == [b"new"]
