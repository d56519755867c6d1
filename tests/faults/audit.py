"""Holds all that a read_committed reader saw to what the input says it should have seen."""

import json
from collections import defaultdict

from tests.faults.traffic import QUERY
from tests.support import oracle
from tests.support.deployment import header
from tests.support.processes import wait_for


def baskets_of(records):
    return [record for record in records if not record.flaw and record.body["items"]]


def settle(deployment, records, windows):
    """Wait until all that is due has come. Any surplus is in the same commits or earlier ones."""
    requests = [json.loads(m.value()) for m in deployment.everything(deployment.control)]
    letters = sum(bool(record.flaw) for record in records)

    def has_all():
        results = deployment.results()
        published = {(r["key"], r["window"]["last_pane"]) for r in results if r["id"] == "top"}
        return (
            len(published) >= windows
            and {request["id"] for request in requests} <= {result["id"] for result in results}
            and len(deployment.dead_letters()) >= letters
        )

    wait_for(has_all, 240, "every window, answer and dead letter")
    return requests


def audit(deployment, records, last_panes, window_of):
    """`last_panes` has each key's scheduled windows; `window_of(result)` gives a window's panes."""
    requests = settle(deployment, records, sum(map(len, last_panes.values())))
    results = [r for r in deployment.results() if r["trigger"] == "request" or r["id"] == "top"]
    scheduled = defaultdict(list)
    for result in results:
        if result["trigger"] == "schedule":
            scheduled[result["key"]].append(result)
    assert sum(map(len, last_panes.values())) >= 10, "too little traffic to prove anything"
    for key in scheduled.keys() | last_panes.keys():
        published = [result["window"]["last_pane"] for result in scheduled[key]]
        due = list(last_panes[key])
        assert published == due, f"a gap, a repeat or a wrong order: {published}, not {due}"
        _audit_moves(scheduled[key])
    for result in results:
        if result["status"] == "ok":
            panes = window_of(result) if result["window"]["last_pane"] is not None else []
            assert result["window"]["baskets"] == sum(map(len, panes))
            oracle.assert_same(result["patterns"], oracle.answer(panes, QUERY))
        else:
            assert result["trigger"] == "request"
            assert result["error"]["code"] in ("crashed", "unknown_key")
    _audit_requests(requests, results)
    _audit_dead_letters(deployment.dead_letters(), records)


def _audit_moves(results):
    before = []
    for result in results:
        now = [pattern["items"] for pattern in result["patterns"]]
        assert result["entered"] == [items for items in now if items not in before]
        assert result["left"] == [items for items in before if items not in now]
        before = now


def _audit_requests(requests, results):
    answers = [result for result in results if result["trigger"] == "request"]
    assert len(answers) == len(requests)
    for key in {request.get("key") for request in requests}:
        asked = [request["id"] for request in requests if request.get("key") == key]
        assert [answer["id"] for answer in answers if answer["key"] == key] == asked


def _audit_dead_letters(letters, records):
    found = [
        (int(header(m, "partition")), int(header(m, "offset")), header(m, "reason"), m.value())
        for m in letters
    ]
    expected = [(r.partition, r.offset, r.flaw, r.value) for r in records if r.flaw]
    assert sorted(found) == sorted(expected)
