"""SASL_SSL, the documented ACLs and secrets, on a real broker with an authorizer."""

import json
import re
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions

from consumer.settings import load_settings
from tests.deploy.secure_broker import SecureBroker
from tests.deploy.shipped import doc_example, doc_table
from tests.support.commands import worker_thread
from tests.support.deployment import stop_message
from tests.support.processes import PANEMINE, Process, WorkerProcess, wait_for
from tests.support.tools import required

pytestmark = [pytest.mark.kafka, pytest.mark.slow, pytest.mark.xdist_group("secure-broker")]

PASSWORD = 'hunter2 "s3cr3t"\\x'
WRONG_PASSWORD = "hunter2-mistyped"
TOP = ("--kind", "weighted", "--top-k", "1", "--json")


def documented(heading):
    return [
        (resource, name, operation)
        for resource, name, operations in doc_table("security.md", heading)
        for operation in operations.split(", ")
    ]


class Shop:
    """The docs' example under a name of its own, with input waiting that uses every topic."""

    def __init__(self, broker, folder):
        self.broker, self.folder = broker, folder
        shutil.copy(broker.certificate, folder / "ca.crt")
        self.prefix = f"{uuid.uuid4().hex[:8]}-"
        self.producer = Producer({"bootstrap.servers": broker.bootstrap})
        broker.create_topic(self.prefix + "baskets")
        self.send("baskets", b'["bread", "jam"]', b"{unreadable", b'["jam"]')

    def send(self, topic, *values):
        for value in values:
            self.producer.produce(self.prefix + topic, value)
        assert self.producer.flush(60) == 0

    def settings_for(self, user, grants):
        """The settings file of a new user who has only these grants."""
        user = self.prefix + user
        grants = [(resource, self.prefix + name, operation) for resource, name, operation in grants]
        self.broker.add_user(user, PASSWORD, grants)
        example = doc_example("security.md", "[kafka]")
        assert "kafka.example.com:9093" in example
        file = self.folder / f"{user}.toml"
        file.write_text(f"""
            name = "{self.prefix}shop"
            topics.input = "{self.prefix}baskets"
            window.pane_baskets = 2
            weights = {{ topic = "{self.prefix}prices", default = 1 }}
            schedule = [{{ id = "s", every_panes = 1, query = {{ kind = "closed", top_k = 1 }} }}]
            metrics.port = 0
            [kafka]
            "sasl.username" = "{user}"
            {example.replace("kafka.example.com:9093", self.broker.secure_bootstrap)}
        """)
        return file


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with required(SecureBroker(tmp_path_factory.mktemp("tls"))) as broker:
        yield broker


@pytest.fixture
def shop(broker, tmp_path):
    return Shop(broker, tmp_path)


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("PANEMINE_KAFKA__SASL_PASSWORD", PASSWORD)


def run(command, config, *options, status=0, env=None):
    with Process([PANEMINE, command, "--config", config, *options], env) as process:
        assert process.wait(120) == status
        assert "hunter2" not in process.log()
        return process.log()


def test_the_documented_acls_are_enough_and_no_secret_shows(shop):
    own = shop.settings_for("worker", documented("The worker"))
    asker = shop.settings_for("asker", documented("Those who ask"))
    feeder = shop.settings_for("feeder", [("topic", "baskets", "Write")])
    chatty = {"PANEMINE_KAFKA__DEBUG": "conf,security,broker"}
    (baskets := shop.folder / "baskets.dat").write_text("tea\ntea jam\n")

    with WorkerProcess(own, chatty) as worker:
        worker.wait_ready()
        run("feed", feeder, baskets)
        worker.wait_until(lambda: worker.metrics()["panemine_window_baskets"] == 4)
        (best,) = json.loads(run("request", asker, *TOP))["patterns"]
        assert (best["items"], best["count"]) == (["jam"], 3)
        assert worker.metrics()['panemine_dead_letters_total{reason="unreadable"}'] == 1
        assert "hunter2" not in worker.get("/metrics")[1]
        assert worker.stop() == 0
    assert "hunter2" not in worker.log()
    assert "librdkafka" in {json.loads(line)["logger"] for line in worker.log().splitlines()}
    assert "4 of the newest 5 gave a basket" in run("check", own, env=chatty)

    watcher = shop.settings_for("watcher", documented("Those who ask")[1:])
    with Process([PANEMINE, "watch", "--config", watcher, "--from-beginning", "--json"]) as watch:
        watch.wait_until(lambda: '"trigger":"request"' in watch.log())
    run("reset", own, "--yes")


def test_the_further_acls_are_enough_for_parallel_and_a_table(shop, monkeypatch):
    grants = documented("The worker") + documented("For `parallel` and a schedule's `table`")
    own, table = shop.settings_for("worker", grants), f"{shop.prefix}shop.partners"
    window = "window = { parallel = true, pane_seconds = 0.5, grace_seconds = 0, idle_seconds = 1 }"
    own.write_text(own.read_text().replace("window.pane_baskets = 2", window))
    schedule = {"id": "s", "every_panes": 1, "query": {"kind": "partners"}, "table": table}
    monkeypatch.setenv("PANEMINE_SCHEDULE", json.dumps([schedule]))
    results = 'panemine_results_total{status="ok",trigger="schedule"}'
    with WorkerProcess(own) as worker:
        worker.wait_until(lambda: worker.metrics().get(results), 180)
        shop.broker.admin.create_partitions([NewPartitions(f"{shop.prefix}baskets", 2)])
        worker.wait_until(lambda: worker.metrics().get("panemine_shards_expected") == 3)
        worker.wait_ready()
        assert worker.stop() == 0
    assert "not allowed" not in worker.log()
    run("reset", own, "--yes")


def complaint(settings):
    """Why a worker stops: in its first run or, if that one publishes, in the run that restores."""
    with worker_thread(settings) as (worker, running):
        published = partial(
            worker.metrics.registry.get_sample_value,
            "panemine_results_total",
            {"trigger": "schedule", "status": "ok"},
        )
        wait_for(lambda: running.done() or published(), 120)
    if not running.exception():
        with worker_thread(settings) as (_, running):
            wait([running], 60)
    return repr(running.exception())


def test_each_of_the_workers_acls_is_needed_and_its_absence_is_named(broker, tmp_path):
    grants = documented("The worker")
    files = [
        Shop(broker, tmp_path).settings_for("worker", set(grants) - {withheld})
        for withheld in grants
    ]
    with ThreadPoolExecutor(len(grants)) as pool:
        complaints = zip(grants, pool.map(complaint, map(load_settings, files)), strict=True)
    plain = re.compile(r"Forbidden\(.not allowed to .*ACLs")
    assert {withheld: text for withheld, text in complaints if not plain.match(text)} == {}


def test_a_rotated_password_stops_the_worker_at_its_next_login(shop):
    with WorkerProcess(shop.settings_for("worker", documented("The worker"))) as worker:
        worker.wait_ready()
        shop.broker.set_password(f"{shop.prefix}worker", "rotated")
        assert "refused our credentials" in stop_message(worker)


@pytest.mark.parametrize(("command", "options"), [("worker", ()), ("check", ()), ("request", TOP)])
@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"PANEMINE_KAFKA__SASL_PASSWORD": WRONG_PASSWORD}, "refused our credentials"),
        ({"PANEMINE_KAFKA__SSL_CA_LOCATION": "probe"}, "certificate"),
    ],
    ids=["password", "authority"],
)
def test_a_refused_connection_ends_in_one_plain_line(shop, command, options, mistake, cause):
    config = shop.settings_for("worker", documented("The worker"))
    output = run(command, config, *options, status=1, env=mistake)
    assert cause in output.splitlines()[-1]
    assert "Traceback" not in output
    if command == "worker":
        assert [json.loads(line) for line in output.splitlines()][-1]["level"] == "error"
