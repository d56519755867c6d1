"""Schedules that requests add, and the table that a `partners` schedule keeps."""

import json
import time
from types import SimpleNamespace

from consumer.kafka.scan import newest_values
from consumer.worker import scheduling
from tests.support.deployment import wait_for_baskets
from tests.support.processes import wait_for

TOP = {"kind": "closed", "top_k": 1}
WINDOW = {"panes": 1, "pane_baskets": 2}


def change(deployment, id, **request):
    deployment.send([{"id": id, **request}], deployment.control)
    (reply,) = deployment.wait_for_results(id, 1)
    return reply


def tops(results):
    return [(result["key"], result["patterns"][0]["items"]) for result in results]


def test_an_added_schedule_publishes_at_once_and_survives_a_takeover(deploy):
    fixed = {"id": "fixed", "every_panes": 1000, "query": TOP}
    deployment = deploy(window=WINDOW, schedule=[fixed], limits={"live_schedules": 1})
    deployment.send([["a"]] * 2)
    owner = deployment.start()
    wait_for_baskets(owner, 2)
    live = {"id": "live", "every_panes": 1, "query": TOP}
    assert change(deployment, "add", schedule=live)["schedules"] == ["live"]
    assert tops(deployment.wait_for_results("live", 1)) == [(None, ["a"])]
    for id, request, cause in [
        ("one more", {"schedule": live | {"id": "other"}}, "limits.live_schedules"),
        ("over the file's", {"schedule": fixed}, "settings file"),
        ("the file's", {"unschedule": "fixed"}, "settings file"),
        ("unknown", {"unschedule": "other"}, "other"),
        ("no weights", {"schedule": live | {"query": TOP | {"kind": "weighted"}}}, "weights.file"),
        ("no catalog", {"schedule": live | {"query": TOP | {"by": "aisle"}}}, "catalog.file"),
        ("a topic", {"schedule": live | {"query": {"kind": "partners"}, "table": "t"}}, "table"),
    ]:
        assert cause in change(deployment, id, **request)["error"]["message"]

    owner.kill()
    worker = deployment.start()
    deployment.send([["b"]] * 2)
    assert tops(deployment.wait_for_results("live", 2)) == [(None, ["a"]), (None, ["b"])]
    assert change(deployment, "remove", unschedule="live")["schedules"] == []
    deployment.send([["c"]] * 2)
    wait_for_baskets(worker, 4)
    assert tops([deployment.ask(TOP)]) == [(None, ["c"])]
    assert len(deployment.results("live")) == 2


def test_every_shard_takes_a_schedule_and_one_answers(deploy):
    deployment = deploy(4, window=WINDOW | {"per_key": True})
    keys = list("klmnop")
    deployment.send([[key] for key in keys] * 2, keys=keys * 2)
    wait_for_baskets(deployment.start(), 12)
    change(deployment, "add", schedule={"id": "live", "every_panes": 1, "query": TOP})
    assert sorted(tops(deployment.wait_for_results("live", 6))) == [(key, [key]) for key in keys]
    assert len(deployment.results("add")) == 1


def test_the_partners_table_gets_only_what_changed_and_tombstones(deploy):
    deployment = deploy(window={"panes": 1, "pane_baskets": 4})
    table = f"{deployment.name}.partners"
    query = {"kind": "partners", "per_item": 1}
    deployment.configure(schedule=[{"id": "p", "every_panes": 1, "query": query, "table": table}])

    def written_for(baskets):
        before, results = len(deployment.messages(table)), len(deployment.results("p"))
        deployment.send(baskets)
        result = deployment.wait_for_results("p", results + 1)[-1]
        rows = {row.pop("item").encode(): [row] for row in result["patterns"]}

        def current():
            values = newest_values(deployment.messages(table)).items()
            return {item: json.loads(value)["partners"] for item, value in values}

        wait_for(lambda: current() == rows)
        return {m.key().decode(): bool(m.value()) for m in deployment.messages(table)[before:]}

    worker = deployment.start()
    assert written_for([["a", "b"], ["c", "d"]] * 2) == dict.fromkeys("abcd", True)
    worker.kill()
    deployment.start()
    assert written_for([["a", "b"], ["c", "e"]] * 2) == {"c": True, "e": True, "d": False}


def test_a_transaction_left_open_on_the_table_holds_up_no_start(deploy, kafka):
    deployment = deploy(window=WINDOW)
    table = kafka.create_topic(f"{deployment.name}.partners", cleanup_policy="compact")
    schedule = {"id": "p", "every_panes": 1, "query": {"kind": "partners"}, "table": table}
    deployment.configure(schedule=[schedule])
    other = deployment.new_producer(
        **{"transactional.id": table, "transaction.timeout.ms": 600_000}
    )
    other.init_transactions(60)
    other.begin_transaction()
    other.produce(table, b"{}", b"stale")
    other.flush(60)
    deployment.send([["a", "b"]] * 2)
    with deployment.running():
        deployment.wait_for_results("p", 1)
    other.commit_transaction(60)
    assert newest_values(deployment.everything(table)).keys() == {b"a", b"b"}


def test_a_timers_beats_follow_the_clock_and_not_the_workers_start(deploy, monkeypatch):
    days = time.time() // 86_400 * 86_400
    almost_midnight = SimpleNamespace(time=lambda: days - 0.1, monotonic=time.monotonic)
    monkeypatch.setattr(scheduling, "time", almost_midnight)
    deployment = deploy(schedule=[{"id": "daily", "every_seconds": 86_400, "query": TOP}])
    with deployment.running():
        assert len(deployment.wait_for_results("daily", 1, 60)) == 1
