"""Exactly once, when some brokers of a cluster go and others stay."""

import random

from tests.faults.chaos import Chaos, saboteur, seeds
from tests.faults.traffic import Traffic
from tests.faults.windows import COUNT_PANES, SCHEDULE, audit_by_offsets
from tests.support.brokers import LocalBroker
from tests.support.deployment import Deployment
from tests.support.processes import wait_for
from tests.support.tools import required

TABLES = {"window": COUNT_PANES, "schedule": SCHEDULE}
WRITTEN = {"patterns": {}, "dead-letters": {}, "changelog": {"cleanup_policy": "compact"}}
REPLICATED = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
}


def test_a_commit_whose_output_and_changelog_have_no_leader(own_kafka, tmp_path):
    """Kafka 4.3 reports this commit as done, and writes its marker to the dead letters only."""
    hold = tmp_path / "hold"
    with Deployment(own_kafka, tmp_path, **TABLES) as deployment:
        for topic in ("__consumer_offsets", "__transaction_state"):  # the coordinators stay
            own_kafka.create_topic(topic, cleanup_policy="compact")
        leader = deployment.enter_context(own_kafka.another(2))
        for suffix, config in WRITTEN.items():
            node = 1 if suffix == "dead-letters" else 2
            topic = own_kafka.create_topic(f"{deployment.name}.{suffix}", on=[node], **config)
        with Traffic(deployment, 0, partitions=1) as traffic:
            held = deployment.start(**saboteur("hold"), env={"HOLD": hold})
            held.wait_until(hold.exists, 240)
            leader.stop()
            wait_for(lambda: own_kafka.partitions(topic)[0].leader < 0)
            hold.unlink()
            leader.start()
            held.wait(240)
            Chaos(deployment, 0).working()
        audit_by_offsets(deployment, traffic.read_back())


@seeds
def test_two_of_three_brokers_go_in_turn(tmp_path, seed):
    with (
        required(LocalBroker(properties=REPLICATED)) as controller,
        controller.another(2) as second,
        controller.another(3) as third,
        Deployment(controller, tmp_path, 3, **TABLES) as deployment,
    ):
        # The second broker leads and coordinates all that the worker writes; then the third.
        for topic in ("__consumer_offsets", "__transaction_state"):
            controller.create_topic(topic, on=[2, 3, 1], cleanup_policy="compact")
        for suffix, config in WRITTEN.items():
            controller.create_topic(f"{deployment.name}.{suffix}", on=[2, 3, 1], **config)

        def is_in_sync():
            topics = controller.admin.list_topics(timeout=30).topics.values()
            return all(len(each.isrs) == 3 for t in topics for each in t.partitions.values())

        chaos = Chaos(deployment, seed)
        with Traffic(deployment, seed, partitions=3) as traffic:
            worker = chaos.working()
            killed = random.Random(seed).choice([second, third])
            for broker in (second, third):
                wait_for(is_in_sync, 120)
                broker.process.kill() if broker is killed else broker.stop()
                chaos.working(worker)
                if broker is second:
                    broker.start()
        audit_by_offsets(deployment, traffic.read_back())
