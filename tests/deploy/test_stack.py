"""The compose stack without Docker: its settings, two workers, the shop and a real Prometheus."""

import json
import os
import re
import time
import uuid
from contextlib import ExitStack

import pytest
from confluent_kafka import Producer

from tests.deploy.prometheus import Prometheus
from tests.deploy.shipped import DEPLOY, alerts, dashboard, panel_queries, read_yaml
from tests.support.processes import PANEMINE, Process, WorkerProcess, wait_for
from tests.support.tools import output_of, tool

SETTINGS = DEPLOY / "panemine.toml"


class Stack(ExitStack):
    def __init__(self, kafka):
        super().__init__()
        self.name = f"stack-{uuid.uuid4().hex[:8]}"
        self.input = kafka.create_topic(f"{self.name}.baskets", partitions=2)
        prices = kafka.create_topic(f"{self.name}.prices", cleanup_policy="compact")
        self.producer = Producer({"bootstrap.servers": kafka.bootstrap})
        self.env = {
            "PANEMINE_CONFIG": SETTINGS,
            "PANEMINE_NAME": self.name,
            "PANEMINE_KAFKA__BOOTSTRAP_SERVERS": kafka.bootstrap,
            "PANEMINE_TOPICS__INPUT": self.input,
            "PANEMINE_WEIGHTS__TOPIC": prices,
        }

    def start_shop(self):
        command = read_yaml("compose.yaml")["services"]["shop"]["command"]
        return self.enter_context(Process([PANEMINE, *command], self.env))

    def start_worker(self):
        return self.enter_context(WorkerProcess(None, self.env))

    def send(self, value):
        self.producer.produce(self.input, value)
        assert self.producer.flush(30) == 0


def filled(query, variables):
    """The query as Grafana would send it."""
    variables = variables | {"__rate_interval": "2m", "__range": "15m"}
    return re.sub(r"\$(\w+)", lambda variable: variables[variable[1]], query)


def choices(prometheus):
    """What the dashboard's variables offer, each joined as Grafana joins "All"."""
    chosen = {}
    for variable in dashboard()["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            found = prometheus.ask(f"label/{label}/values", **{"match[]": filled(series, chosen)})
            chosen[variable["name"]] = "|".join(found)
    return chosen


@pytest.fixture
def stack(kafka):
    with Stack(kafka) as stack:
        yield stack


def test_every_query_of_every_panel_returns_data(stack, tmp_path):
    tool("prometheus")
    shop = stack.start_shop()
    workers = [stack.start_worker(), stack.start_worker()]
    config = read_yaml("prometheus/prometheus.yml")
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    prometheus = stack.enter_context(Prometheus(tmp_path, config, workers))
    for worker in workers:
        worker.wait_ready()
    prometheus.wait_ready()
    shop.wait_until(lambda: len(prometheus.values("panemine_top_pattern_rank")) == 20, 120)
    variables = choices(prometheus)
    assert variables == {"job": "shop", "schedule": "most-common|most-valuable"}

    stack.send(b"{not a basket")
    request = ["request", "--kind", "rules", "--min-support", "0.02", "--top-k", "5"]
    assert "lift" in output_of(PANEMINE, *request, env=os.environ | stack.env).lower()
    # Count panes reach no event time. The incident guide's test has time panes.
    queries = [(t, filled(q, variables)) for t, q in panel_queries() if "window_end" not in q]
    deadline = time.monotonic() + 60
    while empty := [(title, query) for title, query in queries if not prometheus.values(query)]:
        assert time.monotonic() < deadline, f"No data: {empty}"
        time.sleep(1)

    first_query = dict(reversed(queries))
    glance = {"Shards owned": 1, "Owners": 1, "Standbys": 1, "Dead letters": 1}
    for title, figure in glance.items():
        query = first_query[title]
        wait_for(
            lambda query=query, figure=figure: prometheus.values(query) == [figure], what=title
        )
    for title in ("Baskets", "Items and windows", "Memory"):
        assert prometheus.values(first_query[title])[0] > 0, title
    assert prometheus.values("max(panemine_schedules)") == [3]

    wait_for(lambda: prometheus.values('ALERTS{alertname="PanemineDeadLetters"}'))
    (group,) = prometheus.ask("rules")["groups"]
    assert [rule["health"] for rule in group["rules"]] == ["ok"] * len(alerts())
    assert [rule["name"] for rule in group["rules"] if rule["state"] == "firing"] == [
        "PanemineDeadLetters"
    ]


def test_a_rolling_update_completes_although_one_replica_is_a_standby(stack):
    deployment = read_yaml("kubernetes/deployment.yaml")["spec"]
    pod = deployment["template"]["spec"]
    (container,) = pod["containers"]
    stack.start_shop()

    def start_pod():
        worker = stack.start_worker()
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            path = container[probe]["httpGet"]["path"]
            worker.wait_until(lambda path=path: worker.get(path)[0] == 200, 180, probe)
        return worker

    def settled(workers):
        """One owner that shows patterns, and standbys that show none."""
        scrapes = [worker.metrics() for worker in workers]
        roles = [(s["panemine_owner"], any("top_pattern" in name for name in s)) for s in scrapes]
        return sorted(roles) == [(0, False)] * (len(workers) - 1) + [(1, True)]

    old = [start_pod() for _ in range(deployment["replicas"])]
    wait_for(lambda: settled(old))
    new = []
    for worker in old:
        new.append(start_pod())
        assert worker.stop(pod["terminationGracePeriodSeconds"]) == 0
    wait_for(lambda: settled(new))

    for worker in old + new:
        lines = [json.loads(line) for line in worker.log().splitlines()]
        # The client reports a commit that met a rebalance as an error; the worker just repeats it.
        ours = {line["level"] for line in lines if line["logger"] != "librdkafka"}
        assert ours - {"warning"} == {"info"}, worker.log()
