"""Baskets in, pattern sets out, through a worker process and real Kafka."""

import json
import random
import time

from confluent_kafka import Consumer, TopicPartition

from consumer.messages import ResultMessage
from tests.support import oracle
from tests.support.deployment import header, wait_for_baskets
from tests.support.processes import wait_for
from tests.support.window_model import count_windows

TOP = {"kind": "closed", "top_k": 5}
WEIGHTED = {"kind": "weighted", "top_k": 5}
PRICES = {"a": 0.6, "b": 2.5, "c": 0.35, "d": 1.1}


def random_baskets(count):
    pick = random.Random(0)
    return [pick.sample("abcde", pick.randint(1, 4)) for _ in range(count)]


def test_schedules_and_requests_of_every_kind(deploy, tmp_path):
    (tmp_path / "prices.csv").write_text("".join(f"{i},{w}\n" for i, w in PRICES.items()))
    deployment = deploy(
        window={"panes": 3, "pane_baskets": 20},
        weights={"file": "prices.csv"},
        schedule=[
            {"id": "panes", "every_panes": 2, "query": TOP},
            {"id": "timer", "every_seconds": 0.2, "query": WEIGHTED},
        ],
    )
    baskets = random_baskets(207)
    windows = count_windows(baskets, 3, 20)
    deployment.send(baskets)
    worker = deployment.start()

    scheduled = deployment.wait_for_results("panes", 5)
    assert [result["window"]["last_pane"] for result in scheduled] == [1, 3, 5, 7, 9]
    for result in scheduled:
        expected = oracle.answer(windows[result["window"]["last_pane"]], TOP)
        oracle.assert_same(result["patterns"], expected)

    wait_for_baskets(worker, 207)
    for query in (
        WEIGHTED,
        {"kind": "frequent", "min_support": 0.2, "include": ["a"], "last_panes": 2},
        {"kind": "maximal", "min_count": 9, "exclude": ["b"]},
        {"kind": "rules", "min_count": 9, "min_confidence": 0.5},
        {"kind": "contrast", "min_count": 2, "recent_panes": 1},
    ):
        answer = deployment.ask(query)
        oracle.assert_same(answer["patterns"], oracle.answer(windows[9], query, PRICES))
        assert answer["query"] == query
    assert answer["window"] | {"start": None, "end": None} == {
        "first_pane": 7,
        "last_pane": 9,
        "baskets": 60,
        "pending": 7,
        "start": None,
        "end": None,
        "offsets": {"0": [140, 200]},
    }

    timed = deployment.wait_for_results("timer", len(deployment.results("timer")) + 2)[-1]
    oracle.assert_same(timed["patterns"], oracle.answer(windows[9], WEIGHTED, PRICES))
    assert (timed["unweighted_items"], timed["weights"]["file"]) == (1, "prices.csv")
    assert (timed["entered"], timed["left"]) == ([], [])
    for result in deployment.results():
        ResultMessage.model_validate(result, extra="forbid")

    metrics = worker.metrics()
    assert metrics["panemine_tree_construction_seconds_count"] == 10
    assert (metrics["panemine_window_baskets"], metrics["panemine_pending_baskets"]) == (60, 7)
    assert worker.stop() == 0
    group = Consumer(
        {"bootstrap.servers": deployment.broker.bootstrap, "group.id": deployment.name}
    )
    assert group.committed([TopicPartition(deployment.input, 0)], 60)[0].offset == 207
    group.close()


def test_bad_records_are_dead_letters_with_their_bytes(deploy):
    deployment = deploy(window={"panes": 1, "pane_baskets": 2})
    bad = [
        b"\xff\x00 not json",
        b"",
        b'["a", true]',
        b'{"other": 1}',
        b"[" * 5000 + b"]" * 5000,
        b"[" * 300 + b"]" * 300,
        json.dumps(["x" * 2000]).encode(),
        json.dumps(list(range(10_001))).encode(),
        b"x" * 999_000,
    ]
    deployment.send([["a"], None, [], [None, ""]])
    deployment.send(bad, key=b"\xfekey", headers={"trace": b"\x01"})
    deployment.send([[7]])
    worker = deployment.start()
    wait_for_baskets(worker, 2)

    letters = wait_for(
        lambda: deployment.dead_letters()[len(bad) - 1 :] and deployment.dead_letters()
    )
    assert [letter.value() for letter in letters] == bad
    assert [int(header(letter, "offset")) for letter in letters] == list(range(4, 4 + len(bad)))
    for letter in letters:
        assert (letter.key(), letter.headers()[0]) == (b"\xfekey", ("trace", b"\x01"))
        assert (header(letter, "topic"), header(letter, "reason")) == (
            deployment.input,
            "unreadable",
        )
    assert "not JSON" in header(letters[0], "detail")
    assert [pattern["items"] for pattern in deployment.ask(TOP)["patterns"]] == [["7"], ["a"]]
    metrics = worker.metrics()
    assert metrics['panemine_skipped_total{reason="tombstone"}'] == 1
    assert metrics['panemine_skipped_total{reason="empty"}'] == 2
    assert metrics['panemine_dead_letters_total{reason="unreadable"}'] == len(bad)


def test_small_topics_get_results_in_parts_and_dead_letters_by_reference(deploy):
    deployment = deploy(
        window={"panes": 1, "pane_baskets": 1},
        schedule=[{"id": "s", "every_panes": 1, "query": {"kind": "frequent", "top_k": 2000}}],
    )
    for suffix in ("patterns", "dead-letters"):
        deployment.broker.create_topic(f"{deployment.name}.{suffix}", 3, max_message_bytes=20_000)
    panes = [list("abcdefghijkl"), list("mnopqrstuvwx")]
    deployment.send([panes[0], b"x" * 30_000, panes[1]])
    deployment.start()

    def last_parts():
        return [part for part in deployment.results("s") if part["part"] == part["parts"]]

    wait_for(lambda: len(last_parts()) == 2, 180)
    parts = deployment.results("s")[last_parts()[0]["parts"] :]
    assert [part["part"] for part in parts] == list(range(1, len(parts) + 1))
    before, now = (oracle.answer([[pane]], {"kind": "frequent", "top_k": 2000}) for pane in panes)
    joined = {
        name: [each for p in parts for each in p[name]] for name in ("patterns", "entered", "left")
    }
    oracle.assert_same(joined["patterns"], now)
    assert joined["entered"] == [pattern["items"] for pattern in now]
    assert joined["left"] == [pattern["items"] for pattern in before]
    assert {part["total"] for part in parts} == {2000}
    (letter,) = wait_for(deployment.dead_letters)
    assert header(letter, "offset") == "1"
    assert "read it at its origin" in header(letter, "omitted")


def test_weights_follow_their_topic_and_a_request_can_override_them(deploy):
    deployment = deploy(window={"panes": 1, "pane_baskets": 1})
    topic = deployment.broker.create_topic(f"{deployment.name}.prices", 2, cleanup_policy="compact")
    deployment.configure(weights={"topic": topic})
    deployment.send([2], topic, key="a")
    deployment.send([{"weight": 3}], topic, key="b")
    deployment.send([["a", "b"]])
    worker = deployment.start()
    wait_for_baskets(worker, 1)

    def weighed(**fields):
        answer = deployment.ask(WEIGHTED | {"max_length": 1}, **fields)
        return {each["items"][0]: each["weight"] for each in answer["patterns"]}, answer["weights"]

    assert weighed()[0] == {"a": 2, "b": 3}
    weights, used = weighed(weights={"a": 9})
    assert (weights, used["overrides"], used["topic"]) == ({"a": 9, "b": 3}, {"a": 9}, topic)
    deployment.send([5, -1], topic, key="a")
    deployment.send([None], topic, key="b")
    wait_for(lambda: sum(weighed()[1]["offsets"].values()) == 5)
    assert weighed()[0] == {"a": 5}
    assert worker.metrics()["panemine_bad_weights_total"] == 1


def test_a_quiet_stream_ages_out_and_late_and_future_records_are_dead_letters(deploy):
    window = {"panes": 2, "pane_seconds": 0.5, "grace_seconds": 0, "idle_seconds": 0.5}
    deployment = deploy(2, window=window, schedule=[{"id": "s", "every_panes": 1, "query": TOP}])
    deployment.send([["a"]], timestamp=1_600_000_000_100, partition=0)
    worker = deployment.start()
    (result,) = deployment.wait_for_results("s", 1)
    assert (result["window"]["baskets"], result["window"]["start"]) == (1, "2020-09-13T12:26:40Z")
    wait_for(lambda: deployment.ask(TOP)["window"]["baskets"] == 0)

    deployment.send([["late"]], timestamp=1_599_999_999_100, partition=1)
    deployment.send([["future"]], timestamp=round(time.time() + 4000) * 1000, partition=1)
    wait_for(lambda: len(deployment.dead_letters()) == 2)
    assert [header(letter, "reason") for letter in deployment.dead_letters()] == ["late", "future"]
    assert len(deployment.results("s")) == 1
    assert worker.stop() == 0
