"""Kafka as people rent it, acted out by a real broker with a topic policy and token logins."""

import os
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from consumer.kafka.admin import KafkaAdmin
from consumer.kafka.clients import Clients
from consumer.settings import load_settings
from tests.support.brokers import LocalBroker, kafka_jars
from tests.support.commands import worker_thread
from tests.support.processes import free_port, wait_for
from tests.support.tools import output_of, required, tool

pytestmark = [pytest.mark.kafka, pytest.mark.slow, pytest.mark.xdist_group("managed-service")]

TOP = {"kind": "closed", "top_k": 1}


class ManagedBroker(LocalBroker):
    """Tenants come in at `login`. The tests administer it through the plain listener."""

    def __init__(self, folder):
        port, self._classes = free_port(), folder
        self.login = {
            "bootstrap.servers": f"127.0.0.1:{port}",
            "security.protocol": "SASL_PLAINTEXT",
        }
        listener = "listener.name.sasl_plaintext.oauthbearer"
        properties = {
            "create.topic.policy.class.name": "ManagedService",
            "sasl.enabled.mechanisms": "OAUTHBEARER",
            f"{listener}.sasl.server.callback.handler.class": "ManagedService",
            f"{listener}.sasl.jaas.config": (
                "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;"
            ),
            f"{listener}.connections.max.reauth.ms": 3_600_000,  # a session ends with its token
        }
        super().__init__(properties=properties, listeners={"SASL_PLAINTEXT": port}, plugins=folder)

    def __enter__(self):
        source = Path(__file__).with_name("ManagedService.java")
        output_of(tool("javac"), "-cp", f"{kafka_jars()}/*", "-d", self._classes, source)
        return super().__enter__()


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    with required(ManagedBroker(tmp_path_factory.mktemp("classes"))) as broker:
        yield broker


@pytest.fixture
def issuer(monkeypatch):
    """A module `issuer` whose function `token` is an OAuth callback."""

    def token(config):
        issuer.calls += 1
        if issuer.is_down:
            raise ConnectionError("the issuer is down")
        expiry = time.time() + issuer.seconds
        return f"valid-until-{expiry * 1000:.0f}", expiry

    issuer = SimpleNamespace(token=token, calls=0, is_down=False, seconds=600)
    monkeypatch.setitem(sys.modules, "issuer", issuer)
    monkeypatch.setenv("PANEMINE_KAFKA__OAUTH_CB", "issuer:token")
    return issuer


@pytest.fixture
def aws(monkeypatch, tmp_path):
    """Made-up credentials, and nowhere else for the signer to look."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "MADEUPKEY")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")


def test_a_worker_runs_on_iam_logins_and_without_its_segment_settings(kafka, deploy, aws):
    login = kafka.login | {"sasl.mechanism": "AWS_MSK_IAM", "debug": "security"}
    shop = deploy(
        kafka=login,
        window={"pane_baskets": 2},
        schedule=[{"id": "s", "every_panes": 1, "query": TOP}],
    )
    shop.send([["tea"], ["tea", "jam"]])
    worker = shop.start().wait_ready()
    (result,) = shop.wait_for_results("s", 1)
    assert result["patterns"][0]["count"] == 2

    config = KafkaAdmin(Clients(load_settings(shop.config))).config(f"{shop.name}.changelog")
    assert (config["cleanup.policy"], config["delete.retention.ms"]) == ("compact", "3600000")
    assert "has the cluster's own segment.bytes, segment.ms" in worker.log()
    assert "aHR0cHM6" not in worker.log()  # how every such token starts


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("AWS_ACCESS_KEY_ID", "ANOTHERKEY", "refused our credentials"),
        ("AWS_ACCESS_KEY_ID", "", "found no AWS credentials"),
        ("AWS_REGION", "", "set AWS_REGION"),
    ],
)
def test_a_failed_iam_login_names_its_cause(
    kafka, deploy, aws, monkeypatch, variable, value, message
):
    monkeypatch.setenv(variable, value)
    outcome = deploy(kafka=kafka.login | {"sasl.mechanism": "AWS_MSK_IAM"}).run("check")
    assert message in outcome.refusal(2 if variable == "AWS_REGION" else 1)


def test_clients_that_nobody_polls_outlive_their_first_token(kafka, deploy, issuer):
    issuer.seconds = 4
    shop = deploy(kafka=kafka.login)
    clients = Clients(load_settings(shop.config))
    with closing(clients.reader()) as reader, closing(clients.member()) as member:
        idle = [reader, member, clients.producer(), clients.admin()]
        time.sleep(issuer.seconds + 1)
        for client in idle:
            assert client.list_topics(shop.input, timeout=10).topics[shop.input].partitions


def test_a_starting_worker_waits_for_its_token(kafka, deploy, issuer, caplog):
    issuer.is_down = True
    shop = deploy(kafka=kafka.login)
    with worker_thread(load_settings(shop.config)) as (worker, running):
        wait_for(lambda: issuer.calls > 2 or running.done())
        assert "the issuer is down" in caplog.text
        issuer.is_down = False
        wait_for(lambda: worker.ready or running.done(), 180)
        assert worker.ready
