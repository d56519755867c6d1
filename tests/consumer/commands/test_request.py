import json
import subprocess
import sys

import pytest

from consumer.client import client
from tests.support.deployment import Deployment

BEST = ("--kind", "closed", "--top-k", 1)
ITEMS = [f"item-{number:02}" for number in range(14)]

pytestmark = pytest.mark.xdist_group("request")


@pytest.fixture(scope="module")
def site(kafka, tmp_path_factory):
    window = {"per_key": True, "partitioner": "consistent_random", "panes": 1, "pane_baskets": 1}
    folder = tmp_path_factory.mktemp("request")
    site = Deployment(kafka, folder, 2, weights={"default": 1}, window=window)
    site.producer = site.new_producer(partitioner="consistent_random")
    site.send([b'["tea", "a=b"]', ITEMS], keys=["north", "south"])
    with site, site.running():
        for key in ("north", "south"):
            site.answer_at(1, *BEST, "--key", key)
        yield site


@pytest.fixture
def deserted(deploy, kafka):
    """A worker's topics, and no worker."""
    site = deploy()
    kafka.create_topic(f"{site.name}.control")
    kafka.create_topic(f"{site.name}.patterns")
    return site


def test_a_key_picks_the_window(site):
    assert site.run("request", *BEST, "--key", "north", "--json").counts() == {("a=b", "tea"): 1}
    assert "name one with --key" in site.run("request", *BEST).refusal(2)
    assert "unknown_key" in site.run("request", *BEST, "--key", "east").refusal(1)


def test_a_what_if_changes_weights_for_one_request(site):
    query = ("--kind", "weighted", "--top-k", 1, "--key", "north", "--json")
    assert site.run("request", *query, "--weight", "a=b=0.5").counts() == {("tea",): 1}
    assert site.run("request", *query).counts() == {("a=b",): 1}
    assert "ITEM=WEIGHT" in site.run("request", *query, "--weight", "tea").refusal(2)


def test_parts_are_joined_by_request_and_by_watch(site):
    query = ("--kind", "frequent", "--min-count", 1, "--key", "south", "--id", "all", "--json")
    asked = site.run("request", *query)
    assert len(asked.out) > 1_100_000  # more than a message holds
    assert len(asked.counts()) == asked.results()[0]["total"] == 2**14 - 1
    watched = site.run("watch", "--id", "all", "--from-beginning", "--count", 1, "--json")
    assert watched.out == asked.out


def test_a_refused_request_fails_and_with_json_prints_its_message(site):
    query = ("--kind", "frequent", "--min-count", 1, "--max-patterns", 5, "--key", "south")
    outcome = site.run("request", *query, "--json")
    assert "limit_exceeded" in outcome.refusal(1)
    assert json.loads(outcome.out)["status"] == "error"


def test_request_and_help_never_load_numba(site):
    script = """if True:
        import sys
        from consumer.commands import main
        from consumer.commands.app import COMMANDS
        for command in ([], *([name] for name in COMMANDS)):
            assert main([*command, "--help"]) == 0
        assert main(sys.argv[1:]) == 0
        assert not {"numba", "numpy"} & sys.modules.keys()
    """
    asking = ["request", "--config", site.config, *map(str, BEST), "--key", "north"]
    subprocess.run([sys.executable, "-c", script, *asking], check=True)


def test_no_worker_has_ever_run(deploy):
    site = deploy()
    for command in (("request", *BEST), ("watch",)):
        assert f"no worker named {site.name} has run here" in site.run(*command).refusal(1)


def test_no_worker_is_running(deserted, monkeypatch):
    monkeypatch.setattr(client, "NO_WORKER_SECONDS", 0.1)
    refusal = deserted.run("request", *BEST, "--id", "r1").refusal(1)
    assert f"no worker named {deserted.name} is running, or it is still starting" in refusal
    assert "Request r1 stays queued" in refusal


def test_the_answer_goes_to_a_file(site, tmp_path):
    outcome = site.run("request", *BEST, "--key", "north", "--output", tmp_path / "best.csv")
    assert (outcome.status, outcome.out) == (0, "")
    assert (tmp_path / "best.csv").read_text().splitlines()[1].startswith('"a=b, tea",1,')


def test_the_answer_never_goes_over_the_weights(site, tmp_path):
    (weights := tmp_path / "prices.csv").write_text("item,weight\ntea,2\n")
    asking = ("--kind", "weighted", "--top-k", 1, "--key", "north", "--weights", weights)
    assert "would overwrite" in site.run("request", *asking, "--output", weights).refusal(2)


def test_the_wait_follows_the_workers_limit_on_time(deserted, monkeypatch):
    monkeypatch.setattr(client, "SLACK_SECONDS", 0)
    monkeypatch.setattr(client.Client, "has_worker", lambda _: True)
    deserted.configure(limits={"timeout_seconds": 0.5})
    assert "no answer in 0.5 s" in deserted.run("request", *BEST).refusal(1)
