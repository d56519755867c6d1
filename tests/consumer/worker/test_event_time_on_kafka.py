"""Open transactions, pauses and wrong stamps lose no record. `start` says where to begin."""

import time

import pytest

from tests.support.deployment import wait_for_baskets
from tests.support.processes import wait_for

ALL = {"kind": "frequent", "min_count": 1, "max_length": 1}
EVERY_PANE = [{"id": "s", "every_panes": 1, "query": ALL}]
SHORT = {"panes": 2, "pane_seconds": 0.5, "grace_seconds": 0, "idle_seconds": 0.5}
START = 1_600_000_000_000
MINUTE = 60_000


def now():
    return round(time.time() * 1000)


def stamp(deployment, times, item="a", producer=None, **options):
    producer = producer or deployment.producer
    for each in times:
        producer.produce(deployment.input, f'["{item}"]', timestamp=each, **options)
    assert producer.flush(60) == 0


def counts(answer):
    return {pattern["items"][0]: pattern["count"] for pattern in answer["patterns"]}


def test_one_record_fifty_minutes_ahead_in_a_backlog_makes_none_late(deploy):
    deployment = deploy(window={"panes": 12, "pane_seconds": 300})
    times = [now() - 180 * MINUTE + 1000 * second for second in range(10_800)]
    times[400] = now() + 50 * MINUTE
    stamp(deployment, times)
    wait_for_baskets(deployment.start(), 10_800)
    assert deployment.dead_letters() == []


def test_records_behind_an_open_transaction_are_waited_for(deploy):
    deployment = deploy(2, window=SHORT, schedule=EVERY_PANE)
    worker = deployment.start().wait_ready()
    slow = deployment.new_producer(**{"transactional.id": deployment.name})
    slow.init_transactions(60)
    slow.begin_transaction()
    for _ in range(40):  # four windows' time
        stamp(deployment, [now()], "held", slow, partition=0)
        stamp(deployment, [now()], "free", partition=1)
        time.sleep(0.1)
    slow.commit_transaction(60)
    wait_for_baskets(worker, 80)
    assert deployment.dead_letters() == []
    results = deployment.wait_for_results("s", 6)
    assert all(counts(each).get("held") for each in results if counts(each).get("free", 0) > 1)


def test_a_backfill_that_pauses_loses_nothing_and_publishes_no_draining_window(deploy):
    deployment = deploy(window=SHORT, schedule=EVERY_PANE)
    worker = deployment.start().wait_ready()
    stamp(deployment, range(START, START + 2000, 50))
    wait_for(lambda: (window := deployment.ask(ALL)["window"])["end"] and not window["baskets"])
    stamp(deployment, range(START + 2000, START + 4000, 50))
    wait_for_baskets(worker, 80)
    results = deployment.wait_for_results("s", 8)
    assert [result["window"]["baskets"] for result in results] == [10] + [20] * 7
    assert deployment.dead_letters() == []


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("earliest", {"old", "recent", "new"}),
        ("window", {"recent", "new"}),
        ("2021-01-01T00:00:00Z", {"recent", "new"}),
        ("latest", {"new"}),
    ],
)
def test_a_new_worker_starts_where_it_is_told(deploy, start, expected):
    deployment = deploy(2, input={"start": start}, window={"panes": 2, "pane_seconds": 600})
    stamp(deployment, [START] * 100, "old", partition=0)
    stamp(deployment, [now() - MINUTE] * 10, "recent", partition=0)
    with deployment.running() as worker:
        stamp(deployment, [now()], "new", partition=0)
        stamp(deployment, [now()], "new", partition=1)
        total = sum({"old": 100, "recent": 10, "new": 2}[item] for item in expected)
        baskets = worker.metrics.registry.get_sample_value
        wait_for(lambda: baskets("panemine_baskets_total") >= total)
        deployment.ask(ALL)
        assert baskets("panemine_baskets_total") == total
