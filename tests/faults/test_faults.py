"""Exactly once, on real Kafka: whatever happens to workers and broker, a reader sees a pause."""

import json
import signal
from collections import Counter, defaultdict
from itertools import chain, combinations

import pytest

from consumer.kafka.scan import newest_values
from tests.faults.audit import audit, baskets_of
from tests.faults.chaos import Chaos, saboteur, seeds
from tests.faults.traffic import START, OrderLines, Orders, Traffic
from tests.faults.windows import (
    COUNT_PANES,
    GAP_MS,
    PANE_BASKETS,
    PANES,
    SCHEDULE,
    TIME_PANES,
    audit_by_offsets,
    audit_by_time,
)
from tests.support.deployment import Deployment
from tests.support.processes import wait_for
from tests.support.window_model import count_windows, gathered, replaced_in_count_panes


@seeds
def test_kills_at_every_moment(kafka, tmp_path, seed):
    with Deployment(kafka, tmp_path, window=COUNT_PANES, schedule=SCHEDULE) as deployment:
        chaos = Chaos(deployment, seed)
        with Traffic(deployment, seed, partitions=1) as traffic:
            chaos.kill_at_random()
            chaos.kill_at_each_moment()
            chaos.working()
        audit_by_offsets(deployment, traffic.read_back())


@seeds
@pytest.mark.parametrize("partitions", [1, 4])
def test_frozen_owner_then_broker_restart(own_kafka, tmp_path, seed, partitions):
    tables = {"window": COUNT_PANES, "schedule": SCHEDULE}
    with Deployment(own_kafka, tmp_path, partitions, **tables) as deployment:
        chaos = Chaos(deployment, seed + partitions)
        with Traffic(deployment, seed, partitions) as traffic:
            chaos.kill_in_mid_commit()
            thawed, successor = chaos.freeze_until_replaced(chaos.working())
            chaos.kill(successor)
            chaos.restart_broker(chaos.working(thawed))
        audit_by_offsets(deployment, traffic.read_back())


@seeds
def test_time_panes(kafka, tmp_path, seed):
    with Deployment(kafka, tmp_path, 3, window=TIME_PANES, schedule=SCHEDULE) as deployment:
        chaos = Chaos(deployment, seed)
        with Traffic(deployment, seed, partitions=3, timed=True) as traffic:
            chaos.kill_at_random()
            chaos.kill_in_mid_commit()
            chaos.freeze_until_replaced(chaos.working())
        last_time = traffic.seal_everything()
        records = traffic.read_back()
        baskets = [(record.time, record.body["items"]) for record in baskets_of(records)]
        audit_by_time(deployment, records, baskets, last_time)


@seeds
def test_line_items(kafka, tmp_path, seed):
    gathering = {"basket_id": "$.id", "basket_gap_seconds": GAP_MS / 1000}
    tables = {"input": gathering, "window": TIME_PANES, "schedule": SCHEDULE}
    with Deployment(kafka, tmp_path, 3, **tables) as deployment:
        chaos = Chaos(deployment, seed)
        with Traffic(deployment, seed, partitions=3, timed=True, line_items=True) as traffic:
            chaos.kill_at_random()
            chaos.kill_in_mid_commit()
            chaos.kill_at_random()
            chaos.working()
        last_time = traffic.seal_everything()
        records = traffic.read_back()
        lines = [(r.time, r.body["id"], r.body["items"]) for r in baskets_of(records)]
        audit_by_time(deployment, records, gathered(lines, GAP_MS), last_time)


@seeds
def test_orders_that_change_and_the_partners_table(kafka, tmp_path, seed):
    orders = {"items": "$.lines[*].sku", "amount": "$.lines[*].price", "id": "$.id"}
    orders["delete_where"] = "op = 'd'"
    revenue = {"kind": "utility", "min_count": 1, "max_length": 1}
    with Deployment(kafka, tmp_path, input=orders, window=COUNT_PANES) as deployment:
        table = f"{deployment.name}.partners"
        more = [
            {"id": "revenue", "every_panes": 1, "query": revenue},
            {"id": "partners", "every_panes": 1, "query": {"kind": "partners"}, "table": table},
        ]
        deployment.configure(schedule=SCHEDULE + more)
        chaos = Chaos(deployment, seed)
        with Orders(deployment, seed, partitions=1) as traffic:
            chaos.kill_at_random()
            chaos.kill_in_mid_commit()
            chaos.kill_at_random()
            chaos.working()
        stream = [
            (body["id"], body["op"] == "u" and {at["sku"]: at["price"] for at in body["lines"]})
            for body in (record.body for record in traffic.read_back())
        ]
        windows, _ = replaced_in_count_panes(stream, PANES, PANE_BASKETS)
        audit(
            deployment,
            [],
            {None: range(len(windows))},
            lambda result: windows[result["window"]["last_pane"]],
        )
        earned = deployment.wait_for_results("revenue", len(windows))
        for result, window in zip(earned, windows, strict=True):
            totals = Counter()
            for basket in (basket for pane in window for basket in pane):
                totals.update(basket)
            assert {row["items"][0]: row["utility"] for row in result["patterns"]} == totals
        rows = defaultdict(list)
        for row in deployment.wait_for_results("partners", len(windows))[-1]["patterns"]:
            rows[row.pop("item").encode()].append(row)
        kept = newest_values(deployment.everything(table))
        assert {item: json.loads(value)["partners"] for item, value in kept.items()} == rows


@seeds
def test_line_items_that_change(kafka, tmp_path, seed):
    lines = {"items": "sku", "amount": "price", "id": "$.id", "delete_where": "op = 'd'"}
    lines |= {"basket_id": "order", "basket_gap_seconds": GAP_MS / 1000}
    every_order = {"panes": 10_000, "pane_baskets": 1, "idle_seconds": 1}
    with Deployment(kafka, tmp_path, input=lines, window=every_order) as deployment:
        chaos = Chaos(deployment, seed)
        with OrderLines(deployment, seed, partitions=1) as traffic:
            chaos.kill_at_random()
            chaos.kill_in_mid_commit()
            chaos.kill_at_random()
            chaos.working()
        # The stream may end in a record or two that are too far ahead to be believed alone.
        closing = {"order": 0, "id": "last", "op": "u", "sku": "last", "price": 1}
        deployment.send([closing] * 3, timestamp=START + 10**9)
        orders, earned = defaultdict(Counter), Counter()
        for line in {each.body["id"]: each.body for each in traffic.read_back()}.values():
            if line["op"] == "u":
                orders[line["order"]].update({line["sku"]: line["price"]})
        for order in orders.values():
            for items in chain(combinations(sorted(order), 1), combinations(sorted(order), 2)):
                earned[items] += sum(order[item] for item in items)
        assert len(orders) > 50

        def is_right():
            answer = deployment.ask({"kind": "utility", "min_count": 1, "max_length": 2})
            found = {tuple(row["items"]): row["utility"] for row in answer["patterns"]}
            return (answer["window"]["baskets"], found) == (len(orders), dict(earned))

        wait_for(is_right, 120, "the orders as they last were")


@seeds
def test_a_parallel_window_over_three_workers_and_twelve_partitions(kafka, tmp_path, seed):
    window = TIME_PANES | {"parallel": True}
    with Deployment(kafka, tmp_path, 12, window=window, schedule=SCHEDULE) as deployment:
        chaos = Chaos(deployment, seed)

        def owner_first(*workers):
            def are_settled():
                shares = [worker.metrics().get("panemine_shards", 0) for worker in workers]
                return sum(shares) == 13 and max(shares) - min(shares) <= 1

            wait_for(are_settled, 240, "the shards to be shared")
            return sorted(workers, key=lambda worker: -worker.metrics()["panemine_windows"])

        with Traffic(deployment, seed, partitions=12, timed=True) as traffic:
            owner, *readers = owner_first(chaos.working(), chaos.working(), chaos.working())
            chaos.kill(owner)
            chaos.kill_in_mid_commit()
            owner, reader, other = owner_first(*readers, chaos.working())
            chaos.kill(reader)
            owner.signal(signal.SIGSTOP)
            owner_first(other)
            owner.signal(signal.SIGCONT)
            owner, *_ = owner_first(owner, other, chaos.working())
            assert owner.stop() == 0
        last_time = traffic.seal_everything()
        records = traffic.read_back()
        baskets = [(record.time, record.body["items"]) for record in baskets_of(records)]
        audit_by_time(deployment, records, baskets, last_time)


@seeds
def test_three_workers_come_and_go_over_twelve_partitions(kafka, tmp_path, seed):
    keys = [f"store-{number}" for number in range(40)]
    window = {"panes": PANES, "pane_baskets": 10, "per_key": True}
    with Deployment(kafka, tmp_path, 12, window=window, schedule=SCHEDULE) as deployment:
        chaos = Chaos(deployment, seed)

        def share_evenly(*workers):
            shares = [12 / len(workers)] * len(workers)
            wait_for(lambda: [w.metrics().get("panemine_shards") for w in workers] == shares, 240)

        with Traffic(deployment, seed, partitions=12, keys=keys) as traffic:
            first = chaos.working()
            second, third = chaos.working(), chaos.working()
            share_evenly(first, second, third)
            chaos.kill(first)
            chaos.kill_in_mid_commit()
            second.signal(signal.SIGSTOP)
            share_evenly(third)
            second.signal(signal.SIGCONT)
            fourth = chaos.working()
            assert third.stop() == 0
            share_evenly(second, fourth)
        records = traffic.read_back()
        by_key = defaultdict(list)
        for record in baskets_of(records):
            by_key[record.key].append(record.body["items"])
        windows = {key: count_windows(baskets, PANES, 10) for key, baskets in by_key.items()}
        audit(
            deployment,
            records,
            windows,
            lambda result: windows[result["key"]][result["window"]["last_pane"]],
        )


def test_a_worker_that_comes_and_goes_disturbs_only_the_shards_that_move(kafka, tmp_path):
    keys = [f"store-{number}" for number in range(40)]
    window = {"panes": PANES, "pane_baskets": 10, "per_key": True}
    patient = {"session.timeout.ms": 45_000}
    with Deployment(kafka, tmp_path, 6, window=window, kafka=patient) as deployment:
        chaos = Chaos(deployment, 0)

        def restores():
            return staying.metrics()["panemine_restore_seconds_count"]

        with Traffic(deployment, 0, partitions=6, keys=keys):
            staying = chaos.working().wait_ready()
            visitor = chaos.working().wait_ready()
            assert visitor.metrics()["panemine_shards"] == 3
            assert restores() == 6
            assert visitor.stop() == 0
            staying.wait_until(lambda: staying.metrics()["panemine_shards"] == 6)
            chaos.working(staying.wait_ready())
            assert restores() == 9


def test_the_audit_fails_when_the_commit_is_broken(kafka, tmp_path):
    with Deployment(kafka, tmp_path, window=COUNT_PANES, schedule=SCHEDULE) as deployment:
        deployment.send([{"items": ["a", "b"]}] * 20 * PANE_BASKETS)
        leaky = deployment.start(**saboteur("leak"), env={"LEAK_TO": kafka.bootstrap})
        assert leaky.wait(240) == -signal.SIGKILL
        honest = deployment.start()
        published = 'panemine_results_total{status="ok",trigger="schedule"}'
        honest.wait_until(lambda: honest.metrics().get(published) == 20, 240)
        wait_for(lambda: len(deployment.results()) > 20)
        with pytest.raises(AssertionError, match="a gap, a repeat or a wrong order"):
            audit_by_offsets(deployment, Traffic(deployment, 0, partitions=1).read_back())
