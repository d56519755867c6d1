import json

import pytest

from consumer.client import PublishedResult
from consumer.serve import series, store
from consumer.serve.store import ResultStore


def result(id="a", key=None, kind="partners", rows=(), **fields):
    head = {"id": id, "key": key, "trigger": "schedule", "query": {"kind": kind}, "window": None}
    head |= {"timing_ms": {}, "part": 1, "parts": 1, "total": len(rows), "patterns": rows}
    return PublishedResult.from_messages([json.dumps(head | fields).encode()])


def now_running(*ids):
    return result("r", trigger="request", query=None, schedules=ids, schedule={"id": ids[-1]})


@pytest.mark.parametrize("is_read_back", [False, True])
def test_partners_outlast_a_failed_result(is_read_back):
    results, rows = ResultStore([]), [{"item": "tea", "partner": "jam"}]
    published = [result(rows=rows), result(error={"code": "limit_exceeded"})]
    for each in reversed(published) if is_read_back else published:
        (results.add_earlier if is_read_back else results.add)(each)
    found = results.find("a", None)
    assert found.newest.error
    assert json.loads(found.partners.json("tea"))["patterns"] == rows


def test_a_history_is_of_one_query():
    results = ResultStore([])
    for kind in ("closed", "closed", "rules"):
        results.add(result(kind=kind))
    results.add_earlier(result(kind="closed"))
    assert len(results.find("a", None).history) == 1


def test_a_removed_schedule_stays_removed_until_it_is_added_again():
    results = ResultStore([])
    for each in (now_running("a", "b"), result(), now_running("b"), result()):
        results.add(each)
    results.add_earlier(result())
    assert [schedule["id"] for schedule in results.schedules()] == ["b"]
    results.add(now_running("a"))
    results.add(result())
    assert results.find("a", None)


def test_the_quietest_keys_are_forgotten_past_the_limit(monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 3 * series.SERIES_BYTES)
    results = ResultStore([])
    for key in ("north", "south", "north", "east"):
        results.add(result(key=key))
    assert results.schedules()[0]["keys"] == ["north", "east"]
