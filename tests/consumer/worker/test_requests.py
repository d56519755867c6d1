"""Every request gets one answer, and none can harm the worker."""

import json
import random

from miner import Snapshot
from tests.support.deployment import header, wait_for_baskets
from tests.support.processes import wait_for

TOP = {"kind": "closed", "top_k": 1}
# No pattern is this long, but only an endless search could show it.
HOPELESS = {"kind": "closed", "min_count": 20, "min_length": 40}


def dense_baskets(count):
    pick = random.Random(0)
    return [pick.sample(range(120), 90) for _ in range(count)]


def errors(results):
    return [(result["id"], result["error"]["code"]) for result in results]


def test_bad_requests_get_errors_that_name_the_cause(deploy):
    deployment = deploy(window={"panes": 1, "pane_baskets": 1}, limits={"max_patterns": 100})
    deployment.send([list("abcdefghij")])
    wait_for_baskets(deployment.start(), 1)
    cases = [
        (b"\xff", None, "not JSON"),
        (None, None, "not JSON"),
        (b"[" * 5000, None, "not JSON"),
        ([1], None, "a JSON object"),
        ({"query": TOP}, None, "id: Field required"),
        ({"id": "x" * 300, "query": TOP}, None, "id: "),
        ({"id": 10**22 + 1, "query": TOP}, None, "id: Input should be a valid string"),
        ({"id": 7, "query": {"kind": "best"}}, "7", "kind"),
        ({"id": "r", "query": {"kind": "closed", "min_support": 10}}, "r", "min_count"),
        ({"id": "r", "query": TOP, "reply_to": "elsewhere"}, "r", "reply_to"),
        ({"id": "r", "query": TOP, "key": "k"}, "r", "one window"),
        ({"id": "r", "query": TOP, "weights": {"a": 1}}, "r", "only a weighted query"),
        ({"id": "r", "query": TOP | {"kind": "weighted"}}, "r", "weights"),
        ({"id": "r", "query": TOP | {"kind": "weighted"}, "weights": "a.csv"}, "r", "weights: "),
        ({"id": "r", "query": TOP | {"exclude": ["x" * 100] * 3000}}, "r", "limits.request_bytes"),
    ]
    deployment.send([request for request, _, _ in cases], deployment.control)
    greedy = deployment.ask({"kind": "frequent", "min_count": 1, "max_patterns": 5000})
    assert greedy["error"]["code"] == "limit_exceeded"
    for result, (_, id, cause) in zip(deployment.results()[:-1], cases, strict=True):
        assert (result["id"], result["status"], result["error"]["code"]) == (
            id,
            "error",
            "bad_request",
        )
        assert cause in result["error"]["message"]
    assert deployment.ask(TOP)["total"] == 1


def test_a_hopeless_request_holds_nothing_up_and_is_dropped_after_two_deaths(deploy):
    schedule = [{"id": "s", "every_panes": 1, "query": TOP}]
    deployment = deploy(
        window={"panes": 9, "pane_baskets": 2000},
        schedule=schedule,
        limits={"timeout_seconds": 900},
    )
    deployment.send(dense_baskets(2000))
    worker = deployment.start()
    deployment.wait_for_results("s", 1)
    hopeless = deployment.request(HOPELESS | {"timeout_seconds": 900})
    after = deployment.request(TOP)

    def running_it(worker, starts):
        def first_open():
            stored = deployment.messages(f"{deployment.name}.changelog")
            manifests = [each.value() for each in stored if each.key() == b"manifest/0"]
            return manifests and json.loads(manifests[-1][9:])["open_requests"][:1]

        worker.wait_ready().wait_until(lambda: first_open() == [[0, 0, starts]])
        return worker

    running_it(worker, 1)
    deployment.send(dense_baskets(2000))
    deployment.wait_for_results("s", 2)
    assert worker.stop() == 0  # which is no death
    assert not deployment.results(hopeless)
    running_it(deployment.start(), 1).kill()
    running_it(deployment.start(), 2).kill()
    deployment.start()
    assert deployment.wait_for_results(after, 1)[0]["status"] == "ok"
    assert errors(deployment.results(hopeless)) == [(hopeless, "crashed")]


def test_a_timeout_is_an_answer_and_a_flood_is_shed_in_order(deploy):
    limits = {"timeout_seconds": 0.5, "queued_requests": 5}
    deployment = deploy(window={"panes": 1, "pane_baskets": 2000}, limits=limits)
    deployment.send([{"id": str(n), "query": TOP} for n in range(20)], deployment.control)
    deployment.send(dense_baskets(2000))
    worker = deployment.start()
    deployment.wait_for_results("19", 1)
    results = deployment.results()
    assert errors(results[:14]) == [(str(number), "overloaded") for number in range(14)]
    assert [result["status"] for result in results[14:]] == ["ok"] * 6
    wait_for_baskets(worker, 2000)
    assert "timeout_seconds" in deployment.ask(HOPELESS)["error"]["message"]


def test_requests_find_their_keys_window(deploy):
    window = {"panes": 1, "pane_baskets": 1, "per_key": True, "key_expiry_seconds": 3600}
    deployment = deploy(3, window=window)
    for key in "klmn":
        deployment.send([[f"item of {key}"]], key=key)
    deployment.send([["no key"]])
    deployment.send([["not text"]], key=b"\xff")
    worker = deployment.start()
    wait_for_baskets(worker, 4)
    for key in "klmn":
        answer = deployment.ask(TOP, key=key)
        assert (answer["key"], answer["patterns"][0]["items"]) == (key, [f"item of {key}"])
    assert deployment.ask(TOP, key="other")["error"]["code"] == "unknown_key"
    assert 'name one with "key"' in deployment.ask(TOP)["error"]["message"]
    assert len(deployment.results()) == 6
    wait_for(lambda: len(deployment.dead_letters()) == 2)
    assert {header(each, "reason") for each in deployment.dead_letters()} == {
        "no_key",
        "unreadable",
    }
    assert not [name for name in worker.metrics() if "item of" in name]

    assert worker.stop() == 0
    deployment.configure(window=window | {"key_expiry_seconds": 0.5})
    worker = deployment.start()
    worker.wait_until(lambda: worker.metrics().get("panemine_expired_keys_total") == 4)
    assert deployment.ask(TOP, key="k")["error"]["code"] == "unknown_key"


def test_a_slow_request_holds_up_only_those_that_are_ordered_after_it(deploy):
    deployment = deploy(window={"panes": 1, "pane_baskets": 2000}, limits={"timeout_seconds": 900})
    deployment.send(dense_baskets(2000))
    wait_for_baskets(deployment.start(), 2000)
    for _ in range(6):
        deployment.request(HOPELESS, ordered=False)
    deployment.request(HOPELESS)
    deployment.request(TOP)
    quick = deployment.ask(TOP, ordered=False)
    assert deployment.results() == [quick]


def test_raising_the_limit_on_time_raises_a_querys_default(deploy, monkeypatch):
    deployment = deploy(window={"panes": 1, "pane_baskets": 1}, limits={"timeout_seconds": 900})
    timeouts, mine = [], Snapshot.mine

    def noting(self, query, *args, **options):
        timeouts.append(query.timeout_seconds)
        return mine(self, query, *args, **options)

    with deployment.running():
        monkeypatch.setattr(Snapshot, "mine", noting)
        for query in (TOP, TOP | {"timeout_seconds": 30}, TOP | {"timeout_seconds": 9000}):
            deployment.ask(query)
    assert timeouts == [900, 30, 900]


def test_a_fault_of_ours_is_logged_and_not_blamed_on_the_request(deploy, monkeypatch, caplog):
    deployment = deploy()
    with deployment.running():
        monkeypatch.setattr(Snapshot, "mine", lambda *_, **__: int("our fault"))
        assert deployment.ask(TOP)["error"]["code"] == "internal"
    assert "our fault" in caplog.text


def test_requests_that_waited_share_their_transactions(deploy):
    deployment = deploy()
    deployment.send([{"id": str(n), "query": TOP} for n in range(1000)], deployment.control)
    worker = deployment.start()
    deployment.wait_for_results("999", 1)
    assert [result["id"] for result in deployment.results()] == list(map(str, range(1000)))
    assert worker.metrics()["panemine_publishing_seconds_count"] < 250


def test_shards_share_their_threads_and_a_request_is_one_transaction(deploy):
    deployment = deploy(48, window={"panes": 1, "pane_baskets": 1, "per_key": True})
    deployment.send([["a"]], key="k")
    worker = deployment.start()
    wait_for_baskets(worker, 1)
    deployment.ask(TOP, key="k")
    before = len(deployment.everything(f"{deployment.name}.changelog"))
    assert deployment.ask(TOP, key="k")["total"] == 1
    assert len(deployment.everything(f"{deployment.name}.changelog")) <= before + 2
    assert worker.threads() < 100
