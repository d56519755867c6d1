"""The client and the HTTP interface, against one worker on real Kafka."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from consumer import Client, Refused
from consumer.client import client as client_module
from consumer.serve import serving_worker, worker_source
from consumer.settings import load_settings
from miner import Query, WindowTree
from tests.support.deployment import Deployment
from tests.support.http import call
from tests.support.processes import wait_for

ODD = "a/b {c}?%41 é"
# The item n is in n baskets, so an answer shows which question it belongs to.
BASKETS = [[f"n{n}" for n in range(least, 51)] + [ODD] * (least > 45) for least in range(1, 51)]
BEST = {"kind": "closed", "top_k": 3}
SCHEDULES = [
    {"id": "top", "every_panes": 1, "query": BEST},
    {"id": "beside/it", "every_panes": 1, "query": {"kind": "partners", "per_item": 2}},
    {"id": "never", "every_panes": 1000, "query": BEST},
]

pytestmark = pytest.mark.xdist_group("asking")


@pytest.fixture(scope="module")
def site(kafka, tmp_path_factory):
    """The server starts after the schedules' last results, so it has to read back for them."""
    window = {"panes": 2, "pane_baskets": 25}
    site = Deployment(kafka, tmp_path_factory.mktemp("asking"), window=window, schedule=SCHEDULES)
    site.send(BASKETS)
    with site, site.running():
        for id in ("top", "beside/it"):
            site.wait_for_results(id, 2)
        with serving_worker(load_settings(site.config), port=0) as site.address:
            yield site


@pytest.fixture(scope="module")
def client(site):
    with Client(str(site.config)) as client:
        yield client


def result_at(address, path):
    return wait_for(lambda: (reply := call(address, path)).status == 200 and reply.json)


def count_of(number):
    return {"kind": "frequent", "min_count": 1, "include": [f"n{number}"], "max_length": 1}


@pytest.mark.parametrize(
    "query",
    [
        Query(kind="closed", top_k=5, examples=2, last_panes=1),
        Query(kind="rules", min_count=47),
        Query(kind="partners", per_item=1),
        Query(kind="complete", basket=(ODD,)),
        Query(kind="frequent", top_k=1, include=("n5x",)),
    ],
)
def test_the_client_gives_what_the_miner_gives(client, query):
    tree = WindowTree(2)
    tree.slide(BASKETS[:25])
    tree.slide(BASKETS[25:])
    expected, result = tree.mine(query), client.ask(query)
    assert (list(result), result[:2], len(result)) == (list(expected), expected[:2], len(expected))
    assert (result.notes, result.baskets) == (list(expected.notes), expected.mined.baskets)
    assert result.to_pandas().to_dict("list") == expected.to_pandas().to_dict("list")
    assert result.to_polars().to_dicts() == expected.to_polars().to_dicts()


def test_the_client_raises_the_workers_error(client):
    with pytest.raises(Refused, match="max_patterns") as refusal:
        client.ask({"kind": "closed", "min_count": 1, "max_patterns": 1})
    assert refusal.value.code == "limit_exceeded"


def test_the_client_and_the_server_load_no_numba(site):
    script = """if True:
        import sys, consumer, consumer.serve.server
        with consumer.Client(sys.argv[1]) as client:
            assert client.ask({"kind": "closed", "top_k": 1})[0].count == 50
        assert "numba" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script, site.config], check=True)


def test_fifty_callers_with_one_id_each_get_their_own_answer(site):
    def count(number):
        reply = call(site.address, "/query", {"id": "same", "query": count_of(number)}).json
        assert reply["id"] == "same"
        return reply["patterns"][0]["count"]

    with ThreadPoolExecutor(50) as callers:
        assert list(callers.map(count, range(1, 51))) == list(range(1, 51))


def test_the_parts_of_a_large_answer_are_joined(site):
    query = {"kind": "frequent", "min_count": 36, "exclude": [ODD]}
    reply = call(site.address, "/query", {"query": query})
    assert len(reply.body) > 2_000_000
    assert len({tuple(row["items"]) for row in reply.json["patterns"]}) == 2**15 - 1


@pytest.mark.parametrize(
    "fields",
    [
        {"query": {"kind": "closed"}},
        {"query": BEST | {"where": "size() >"}},
        {"query": BEST, "key": "north"},
        {"query": BEST, "extra": 1},
        {"query": BEST | {"kind": "weighted"}},
        {"unschedule": "top"},
    ],
)
def test_a_bad_request_is_a_400_in_the_workers_words(site, fields):
    id = f"bad {fields}"
    site.send([{"id": id, **fields}], site.control)
    [answer] = site.wait_for_results(id, 1)
    assert call(site.address, "/query", fields).refusal(400) == answer["error"]["message"]


def test_a_schedules_newest_result_and_its_history(site):
    assert result_at(site.address, "/results/top") == site.results("top")[-1]
    wait_for(lambda: len(call(site.address, "/history/top").json) == 2)
    history = call(site.address, "/history/top?rows=1").json
    assert [each["patterns"] for each in history] == [
        result["patterns"][:1] for result in site.results("top")
    ]
    assert "no result yet" in call(site.address, "/results/never").refusal(404)
    assert "no schedule" in call(site.address, "/results/other").refusal(404)


def test_one_items_partners(site):
    rows = [row for row in site.results("beside/it")[-1]["patterns"] if row["item"] == ODD]
    found = result_at(site.address, f"/results/beside%2Fit/{quote(ODD, safe='')}")
    assert (found["patterns"], found["total"]) == (rows, 2)
    assert call(site.address, "/results/beside%2Fit/tea").json["patterns"] == []
    result_at(site.address, "/results/top")
    assert "partners" in call(site.address, "/results/top/n1").refusal(400)


def test_a_rare_schedules_result_is_found_behind_many_others(site, monkeypatch):
    monkeypatch.setattr(worker_source, "HISTORY_BYTES", 1)
    monkeypatch.setattr(worker_source, "STEP_OFFSETS", 7)
    with serving_worker(load_settings(site.config), port=0) as address:
        assert result_at(address, "/results/top") == site.results("top")[-1]


def test_a_schedule_is_added_and_removed_by_the_commands(site, client):
    query = ("--kind", "closed", "--top-k", 1)
    with client.follow("added") as results:
        assert site.run("schedule", "added", *query, "--every-panes", 1).out == "Scheduled added.\n"
        assert wait_for(results.poll)[0].count == 50
    assert result_at(site.address, "/results/added")["total"] == 1
    assert call(site.address, "/status").json["schedules"][-1]["every_panes"] == 1
    assert site.run("unschedule", "added").status == 0
    wait_for(lambda: call(site.address, "/results/added").status == 404)
    assert "settings file" in site.run("unschedule", "top").refusal(1)


def test_with_no_worker_a_query_is_a_503(deploy, kafka, monkeypatch):
    monkeypatch.setattr(client_module, "NO_WORKER_SECONDS", 0.1)
    site = deploy()
    with serving_worker(load_settings(site.config), port=0) as address:
        wait_for(lambda: call(address, "/status").json["state"] == "no_worker")
        assert "has run here" in call(address, "/query", {"query": BEST}).refusal(503)
        kafka.create_topic(f"{site.name}.control")
        kafka.create_topic(f"{site.name}.patterns")
        wait_for(lambda: "is running" in call(address, "/query", {"query": BEST}).refusal(503))


@pytest.mark.slow
def test_the_server_waits_out_the_broker(own_kafka, tmp_path):
    site = Deployment(own_kafka, tmp_path, window={"pane_baskets": 1}, schedule=SCHEDULES[:1])
    with site, site.running(), serving_worker(load_settings(site.config), port=0) as address:
        site.send([["tea"]])
        before = result_at(address, "/results/top")
        own_kafka.stop()
        wait_for(lambda: call(address, "/status").json["state"] == "no_broker")
        assert "broker" in call(address, "/query", {"query": BEST}).refusal(503)
        assert call(address, "/results/top").json == before
        own_kafka.start()
        site.send([["tea"]])
        wait_for(lambda: result_at(address, "/results/top")["window"]["baskets"] == 2)
        assert call(address, "/query", {"query": BEST}).json["patterns"][0]["count"] == 2
