"""What the metrics and the log say when a worker is behind, replays, or fails a schedule."""

import random
import time

from confluent_kafka import TopicPartition

from tests.support.deployment import wait_for_baskets

TOP = {"kind": "closed", "top_k": 1}
START = 1_600_000_000_000


def test_a_slow_schedule_shows_as_lag_and_delay_and_its_failure_is_logged(deploy):
    hopeless = {"kind": "closed", "min_count": 20, "min_length": 40, "timeout_seconds": 1}
    schedule = [{"id": "slow", "every_panes": 1, "query": hopeless}]
    deployment = deploy(window={"panes": 1, "pane_baskets": 2000}, schedule=schedule)
    pick = random.Random(0)
    deployment.send([pick.sample(range(120), 90) for _ in range(2000)] * 10)
    worker = deployment.start()
    worker.wait_until(lambda: worker.metrics().get("panemine_schedule_delay_seconds", 0) > 2, 180)
    assert worker.metrics()["panemine_lag"] >= 2000
    worker.wait_until(lambda: "the schedule 'slow' failed" in worker.log())


def test_a_window_gives_its_event_time_and_an_aged_one_exports_no_pattern(deploy):
    window = {"panes": 4, "pane_seconds": 1, "grace_seconds": 0, "idle_seconds": 0.5}
    schedule = [{"id": "s", "every_panes": 1, "query": TOP, "export_patterns": 1}]
    deployment = deploy(window=window, schedule=schedule)
    deployment.send([["culprit"]] * 10, timestamp=START)
    worker = deployment.start()

    def is_exported():
        return any("culprit" in name for name in worker.metrics())

    worker.wait_until(is_exported, 180)
    metrics = worker.metrics()
    assert metrics["panemine_window_end_timestamp_seconds"] == START / 1000 + 1
    assert abs(metrics["panemine_last_record_timestamp_seconds"] - time.time()) < 180
    worker.wait_until(lambda: not is_exported())


def test_requests_that_retention_removed_are_counted_and_logged(deploy):
    deployment = deploy(window={"panes": 1, "pane_baskets": 1})
    deployment.send([["a"]])
    worker = deployment.start()
    wait_for_baskets(worker, 1)
    deployment.ask(TOP)
    assert worker.stop() == 0
    *_, kept = (deployment.request(TOP) for _ in range(3))
    cut = [TopicPartition(deployment.control, 0, 3)]
    next(iter(deployment.broker.admin.delete_records(cut).values())).result(60)
    worker = deployment.start()
    deployment.wait_for_results(kept, 1)
    assert worker.metrics()["panemine_lost_requests_total"] == 2
    assert "retention removed offsets 1 to 2" in worker.log()
