"""A transaction that ends while some of its partitions have no leader, which Kafka 4.3 skips.

One broker goes away once, in the middle of all the cases' transactions.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import product

import pytest

from consumer.errors import Outage
from consumer.kafka.clients import Clients
from consumer.kafka.outgoing import Outgoing
from consumer.kafka.transactions import Transactions
from consumer.settings import load_settings
from miner import Cancelled
from tests.support.brokers import LocalBroker
from tests.support.deployment import Deployment
from tests.support.processes import wait_for
from tests.support.tools import required

TOPICS = ("patterns", "dead-letters", "changelog")
LEADERLESS = (("patterns",), ("changelog",), ("patterns", "changelog"), TOPICS)
CASES = [
    *product(("commit", "abort"), LEADERLESS),
    ("commit and die", ("patterns",)),
    ("commit and die", TOPICS),
]

pytestmark = [pytest.mark.kafka, pytest.mark.xdist_group("markers")]


class Writer(Transactions):
    """Its next commit, once the records are in, is made by `instead_of_commit` if that is set."""

    def __init__(self, deployment, shard):
        settings = load_settings(deployment.config)
        super().__init__(
            Clients(settings), settings, shard, 16_384, lambda: None, threading.Event()
        )
        self._name = deployment.name

    def write(self, value):
        partitions = {topic: self.shard if topic == "changelog" else 0 for topic in TOPICS}
        records = [Outgoing(f"{self._name}.{t}", value, value, at) for t, at in partitions.items()]
        self.commit(records, [])

    def _end(self, call):
        if hook := vars(self).pop("instead_of_commit", None):
            self._producer.flush(60)
            hook(self._producer)
            self._is_open = False
        else:
            super()._end(call)


def take_over(deployment, shard=0):
    def fenced():
        writer = Writer(deployment, shard)
        with suppress(Outage):
            writer.fence([shard])
            return writer
        writer.close()
        return None

    return wait_for(fenced, 120)


def values(deployment, topic):
    found = deployment.everything(f"{deployment.name}.{topic}")
    return [message.value() for message in found if message.value() or topic != "changelog"]


def live_through(deployment, ending, outage):
    """Gives what readers see of each topic once it is over, and after one more commit."""

    def meet_the_outage(producer):
        outage.wait()  # all records are in
        outage.wait()  # the broker is gone
        (producer.abort_transaction if ending == "abort" else producer.commit_transaction)(60)
        outage.wait()  # all transactions have ended
        if ending != "commit":
            raise Cancelled

    writer = take_over(deployment)
    writer.write(b"before")
    writer.instead_of_commit = meet_the_outage
    try:
        writer.write(b"during")
    except Cancelled:
        writer.close()
        writer = take_over(deployment)
    with closing(writer):
        at_once = {topic: values(deployment, topic) for topic in TOPICS}
        writer.write(b"after")
    return at_once, {topic: values(deployment, topic) for topic in TOPICS}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    outage, runs = threading.Barrier(len(CASES) + 1, timeout=120), {}
    with required(LocalBroker()) as coordinator, ThreadPoolExecutor(len(CASES)) as pool:
        for topic in ("__consumer_offsets", "__transaction_state"):
            coordinator.create_topic(topic, cleanup_policy="compact")
        with coordinator.another(2) as leader:
            for ending, leaderless in CASES:
                deployment = Deployment(coordinator, tmp_path_factory.mktemp("case"))
                for topic in TOPICS:
                    node = 2 if topic in leaderless else 1
                    last = coordinator.create_topic(f"{deployment.name}.{topic}", on=[node])
                runs[ending, leaderless] = pool.submit(live_through, deployment, ending, outage)
            outage.wait()
            leader.stop()
            wait_for(lambda: coordinator.partitions(last)[0].leader < 0)
            outage.wait()
            outage.wait()
            leader.start()
            for run in runs.values():
                run.exception(240)
    return runs


def on_every_topic(*values):
    return {topic: list(values) for topic in TOPICS}


@pytest.mark.parametrize("leaderless", LEADERLESS, ids="+".join)
def test_a_commit_is_finished_everywhere_before_it_returns(outcomes, leaderless):
    at_once, later = outcomes["commit", leaderless].result()
    assert at_once == on_every_topic(b"before", b"during")
    assert later == on_every_topic(b"before", b"during", b"after")


@pytest.mark.parametrize("leaderless", LEADERLESS, ids="+".join)
def test_an_abort_is_finished_everywhere_by_the_successor(outcomes, leaderless):
    _, later = outcomes["abort", leaderless].result()
    assert later == on_every_topic(b"before", b"after")


def test_a_dead_workers_commit_is_kept_or_undone_as_a_whole(outcomes):
    undone, kept = (
        on_every_topic(b"before", b"after"),
        on_every_topic(b"before", b"during", b"after"),
    )
    assert outcomes["commit and die", TOPICS].result()[1] in (undone, kept)
    assert outcomes["commit and die", ("patterns",)].result()[1] == kept


def test_a_commit_does_not_wait_for_another_workers_open_transaction(deploy, kafka):
    deployment = deploy()
    for topic in TOPICS:
        kafka.create_topic(f"{deployment.name}.{topic}", 2)
    with closing(take_over(deployment, 0)) as frozen, closing(take_over(deployment, 1)) as busy:

        def stay_open(producer):
            busy.write(b"second")
            producer.commit_transaction(60)

        frozen.instead_of_commit = stay_open
        frozen.write(b"first")
    assert values(deployment, "patterns") == [b"first", b"second"]
