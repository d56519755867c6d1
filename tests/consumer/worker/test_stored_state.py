"""What a worker does when settings, topics and stored state no longer agree."""

import subprocess

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions

from consumer.kafka.partitioners import partition_of
from tests.support.deployment import Deployment, header, stop_message, wait_for_baskets
from tests.support.processes import PANEMINE, wait_for

ALL = {"kind": "frequent", "min_count": 1}
WINDOW = {"panes": 2, "pane_baskets": 2}


def items(answer):
    return "".join(pattern["items"][0] for pattern in answer["patterns"])


def run_once(deployment, baskets, **options):
    deployment.send([[item] for item in baskets], **options)
    worker = deployment.start()
    wait_for_baskets(worker, len(baskets))
    assert worker.stop() == 0


def drop_records(deployment, before):
    cut = [TopicPartition(deployment.input, 0, before)]
    next(iter(deployment.broker.admin.delete_records(cut).values())).result(60)


def add_partitions(deployment, total):
    grown = NewPartitions(deployment.input, total)
    deployment.broker.admin.create_partitions([grown])[deployment.input].result(60)


def reset(deployment):
    command = [PANEMINE, "reset", "--yes", "--config", deployment.config]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_restore_needs_no_input_and_takes_new_settings(deploy):
    deployment = deploy(window=WINDOW)
    run_once(deployment, "abcdefg")
    drop_records(deployment, before=7)
    while_down = deployment.request(ALL)
    schedule = [{"id": "new", "every_panes": 1, "query": ALL}]
    deployment.configure(window=WINDOW | {"panes": 3}, schedule=schedule, weights={"default": 1})
    worker = deployment.start()
    (answer,) = deployment.wait_for_results(while_down, 1)
    assert (items(answer), answer["window"]["pending"]) == ("cdef", 1)

    add_partitions(deployment, 2)
    deployment.producer = deployment.new_producer()
    deployment.send([["h"]], partition=1)
    (result,) = deployment.wait_for_results("new", 1)
    assert (items(result), result["window"]["last_pane"]) == ("cdefgh", 3)
    assert result["window"]["offsets"] == {"0": [2, 7], "1": [0, 1]}
    assert worker.stop() == 0


def test_a_change_of_meaning_is_refused_until_a_reset(deploy):
    deployment = deploy(2, window=WINDOW)
    run_once(deployment, "abcde", key="k")
    worker = deployment.start()
    answered = deployment.ask(ALL)["id"]
    refused = reset(deployment)
    assert (refused.returncode, "stop them first" in refused.stderr) == (1, True)
    assert worker.stop() == 0

    deployment.configure(window={"panes": 1, "pane_baskets": 5})
    message = stop_message(deployment.start(), status=2)
    assert "window.pane_baskets was 2 and is now 5" in message
    assert "panemine reset" in message
    waiting = deployment.request(ALL)
    assert reset(deployment).returncode == 0
    worker = deployment.start()
    wait_for_baskets(worker, 5)
    assert items(deployment.ask(ALL)) == "abcde"
    assert worker.stop() == 0

    deployment.configure(window=WINDOW | {"per_key": True})
    assert "panemine reset" in stop_message(deployment.start(), status=2)
    assert reset(deployment).returncode == 0
    wait_for_baskets(deployment.start(), 5)
    assert items(deployment.ask(ALL, key="k")) == "abcd"
    assert len(deployment.results(answered)) == len(deployment.results(waiting)) == 1


def test_input_that_retention_removed_unread_stops_the_worker(deploy):
    deployment = deploy(window=WINDOW)
    deployment.send([["before our time"]] * 3)
    drop_records(deployment, before=3)
    run_once(deployment, "ab")
    deployment.send([["lost"]] * 4)
    drop_records(deployment, before=8)
    assert "retention removed offsets 5 to 7" in stop_message(deployment.start())


def test_a_recreated_input_stops_the_worker(deploy):
    deployment = deploy(window=WINDOW)
    admin = deployment.broker.admin
    deployment.send([["a"]])
    worker = deployment.start()
    wait_for_baskets(worker, 1)
    admin.delete_topics([deployment.input])[deployment.input].result(60)
    assert "doesn't exist" in stop_message(worker)
    deployment.broker.create_topic(deployment.input)
    deployment.producer = deployment.new_producer()
    deployment.send([["b"]] * 5)
    assert "deleted and recreated" in stop_message(deployment.start())


def test_a_new_control_topic_is_read_from_its_start(deploy):
    deployment = deploy(window=WINDOW)
    worker = deployment.start()
    deployment.ask(ALL)
    deployment.ask(ALL)
    assert worker.stop() == 0
    deployment.control = deployment.broker.create_topic(f"{deployment.name}.other")
    deployment.configure(topics={"input": deployment.input, "control": deployment.control})
    waiting = [deployment.request(ALL) for _ in range(3)]
    deployment.start()
    deployment.wait_for_results(waiting[-1], 1)
    assert [result["id"] for result in deployment.results()[2:]] == waiting


@pytest.mark.parametrize("policy", ["delete", "compact,delete"])
def test_a_changelog_that_retention_could_delete_is_refused(deploy, policy):
    deployment = deploy()
    deployment.broker.create_topic(f"{deployment.name}.changelog", cleanup_policy=policy)
    assert f"changelog has cleanup.policy={policy}" in stop_message(deployment.start())


def test_damage_is_named_and_a_reset_mends_it(deploy):
    deployment = deploy(window=WINDOW)
    run_once(deployment, "abcd")
    deployment.send([b"not what was written"], f"{deployment.name}.changelog", key="tree/1/0")
    message = stop_message(deployment.start())
    assert "is damaged: the record tree/1/0 fails its checksum" in message
    assert reset(deployment).returncode == 0
    wait_for_baskets(deployment.start(), 4)


def test_a_restore_from_a_changelog_that_kafka_has_compacted(deploy):
    deployment = deploy(window=WINDOW)
    eager = {"segment_ms": 100, "min_cleanable_dirty_ratio": 0, "delete_retention_ms": 0}
    changelog = f"{deployment.name}.changelog"
    deployment.broker.create_topic(changelog, cleanup_policy="compact", **eager)
    worker = deployment.start()
    for count, item in enumerate("abcdefghijk", start=1):
        deployment.send([[item]])
        wait_for_baskets(worker, count)

    def is_compacted():
        deployment.ask(ALL)  # a commit, so that the segment rolls
        return not [m for m in deployment.everything(changelog) if m.key() == b"tree/0/0"]

    wait_for(is_compacted, 180)
    assert worker.stop() == 0
    deployment.start()
    answer = deployment.ask(ALL)
    assert (items(answer), answer["window"]["pending"]) == ("ghij", 1)


def test_keys_that_would_split_a_window_stop_the_worker(deploy):
    window = WINDOW | {"per_key": True}
    deployment = deploy(4, window=window)
    deployment.producer = deployment.new_producer(partitioner="consistent_random")
    for key in "klmnopqr":
        deployment.send([["a"]], key=key)
    message = stop_message(deployment.start())
    assert "its window would split" in message
    assert "consistent_random" in message

    deployment.configure(window=window | {"partitioner": "consistent_random"})
    worker = deployment.start()
    worker.wait_until(lambda: worker.metrics().get("panemine_pending_baskets") == 8, 180)
    add_partitions(deployment, 5)
    assert "had 4 partitions and now has 5" in stop_message(worker)


def test_one_stray_key_is_a_dead_letter_once_the_partitioner_is_established(deploy):
    deployment = deploy(2, window=WINDOW | {"per_key": True})
    for key in range(40):
        deployment.send([["a"]], key=str(key))
    worker = deployment.start()
    wait_for_baskets(worker, 40)
    assert worker.stop() == 0
    stray = next(
        key
        for key in "klmnopqr"
        if partition_of(key, "consistent_random", 2) != partition_of(key, "murmur2_random", 2)
    )
    deployment.send([["a"]], key=stray, partition=partition_of(stray, "consistent_random", 2))
    worker = deployment.start()
    (letter,) = wait_for(deployment.dead_letters)
    assert (letter.key().decode(), header(letter, "reason")) == (stray, "wrong_partition")
    assert worker.stop() == 0


def test_keep_carries_the_window_over_a_change_of_input(deploy):
    deployment = deploy(window=WINDOW)
    run_once(deployment, "ab")
    deployment.configure(input={"items": "$.skus"})
    assert "window.keep" in stop_message(deployment.start(), status=2)
    deployment.configure(window=WINDOW | {"keep": True})
    deployment.send([{"skus": ["c"]}, {"skus": ["d"]}])
    wait_for_baskets(deployment.start(), 2)
    assert items(deployment.ask(ALL)) == "abcd"


def test_a_parallel_window_takes_a_new_partition_and_starts_afresh_after_a_reset(deploy):
    window = {"panes": 3, "pane_seconds": 1, "grace_seconds": 0, "idle_seconds": 1}
    deployment = deploy(2, window=window | {"parallel": True})
    deployment.send([["a"]] * 10, timestamp=1_600_000_000_000, partition=0)
    worker = deployment.start()
    wait_for_baskets(worker, 10)
    add_partitions(deployment, 3)
    deployment.producer = deployment.new_producer()
    deployment.send([["b"]] * 10, timestamp=1_600_000_100_000, partition=2)
    wait_for(lambda: items(deployment.ask(ALL)) == "b")
    assert worker.stop() == 0
    assert reset(deployment).returncode == 0
    deployment.configure(window=window | {"parallel": True, "panes": 1000})
    deployment.start()
    wait_for(lambda: deployment.ask(ALL)["window"]["baskets"] == 20)
    assert deployment.dead_letters() == []


def test_a_standby_with_refused_settings_fails_at_its_start(deploy):
    deployment = deploy(window=WINDOW)
    deployment.send([["a"]])
    owner = deployment.start()
    wait_for_baskets(owner, 1)
    deployment.configure(window=WINDOW | {"pane_baskets": 3})
    message = stop_message(deployment.start(), status=2)
    assert "window.pane_baskets was 2 and is now 3" in message
    assert "input." not in message
    assert "gave up" not in owner.log()


def test_a_worker_whose_instance_id_is_taken_stops(deploy):
    deployment = deploy(kafka={"group.instance.id": "shared"})
    first = deployment.start().wait_ready()
    deployment.start().wait_ready()
    assert "group.instance.id" in stop_message(first)


def test_a_worker_waits_for_a_broker_that_is_away_at_the_start(own_kafka, tmp_path):
    with Deployment(own_kafka, tmp_path, window=WINDOW) as deployment:
        deployment.send([["a"]])
        own_kafka.stop()
        worker = deployment.start()
        worker.wait_until(lambda: "Kafka is unreachable" in worker.log())
        assert (worker.get("/readyz")[0], worker.get("/healthz")[0]) == (503, 200)
        own_kafka.start()
        wait_for_baskets(worker, 1)
        own_kafka.process.kill()
        worker.wait_until(lambda: worker.get("/readyz")[0] == 503)
        assert worker.stop() == 0
