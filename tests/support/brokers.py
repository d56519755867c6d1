"""Real Apache Kafka for tests and benchmarks. Run this module to have one for yourself."""

import argparse
import base64
import fcntl
import hashlib
import os
import re
import shutil
import signal
import socket
import tempfile
import uuid
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import docker
from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic

from tests.support.processes import Process, free_port, wait_for

BOOTSTRAP_VARIABLE = "TEST_KAFKA_BOOTSTRAP"
POM = Path(__file__).with_name("kafka-pom.xml")
SINGLE_NODE = {
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.backoff.ms": 1000,
}


class NoBroker(Exception):
    """This machine can't run Kafka. The message says what to install."""


class Broker:
    """A running cluster."""

    def __init__(self, bootstrap):
        self.bootstrap = bootstrap

    @cached_property
    def admin(self):
        return AdminClient({"bootstrap.servers": self.bootstrap, "log_level": 0})

    def create_topic(self, name, partitions=1, on=None, **config):
        """Create a topic, unless it is there, and wait for its leaders.

        `retention_ms=-1` sets `retention.ms`. `on` lists the nodes that hold its replicas.
        """
        config = {key.replace("_", "."): str(value) for key, value in config.items()}
        placement = {"replica_assignment": [on] * partitions} if on else {}
        topic = NewTopic(name, partitions, config=config, **placement)
        error = self.admin.create_topics([topic])[name].exception(60)
        if error and error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
            raise error

        def has_leaders():
            return sum(partition.leader >= 0 for partition in self.partitions(name)) >= partitions

        wait_for(has_leaders, what=f"the leaders of {name}")
        if error and config:  # a broker creates its own topics as soon as any client needs them
            (described,) = self.admin.describe_configs([ConfigResource("topic", name)]).values()
            actual = described.result(60)
            assert {key: actual[key].value for key in config} == config
        return name

    def partitions(self, topic):
        return list(self.admin.list_topics(topic, timeout=30).topics[topic].partitions.values())


class LocalBroker(Broker):
    """One KRaft node in a JVM on loopback. Its data lasts as long as its `with` block.

    `properties` go over the defaults. `listeners` adds to the plain one: {"SASL_SSL": port}.
    `plugins` is a folder of Java classes that the properties name.
    """

    java_options = ("-XX:TieredStopAtLevel=1",)  # a short life never earns back more compiling

    def __init__(self, port=None, properties=None, listeners=None, plugins=None):
        ports = {"PLAINTEXT": port or free_port(), **(listeners or {}), "CONTROLLER": free_port()}
        super().__init__(f"127.0.0.1:{ports['PLAINTEXT']}")
        self.process = None
        self._plugins = [str(plugins)] if plugins else []
        self._cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self._properties = {
            **SINGLE_NODE,
            "node.id": 1,
            "process.roles": "broker,controller",
            "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
            "listener.security.protocol.map": ",".join(
                f"{name}:{name.replace('CONTROLLER', 'PLAINTEXT')}" for name in ports
            ),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@127.0.0.1:{ports['CONTROLLER']}",
            # A killed broker can't register again until its last session has run out.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
            **(properties or {}),
        }

    def __enter__(self):
        classes = os.pathsep.join([f"{kafka_jars()}/*", *self._plugins])
        self._java = ["java", "-Xmx1g", "-XX:+UseSerialGC", *self.java_options, "-cp", classes]
        self._folder = Path(tempfile.mkdtemp(prefix="panemine-kafka-"))
        self._file = self._folder / "server.properties"
        properties = self._properties | {"log.dirs": self._folder / "data"}
        self._file.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        try:
            tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={self._cluster_id}"]
            _run([*self._java, *tool, "--config", self._file])
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        vars(self).pop("admin", None)
        if self.process:
            self.process.kill()
        shutil.rmtree(self._folder)

    def another(self, node):
        """A further node of this cluster. This one stays its only controller."""
        port = free_port()
        role = {"process.roles": "broker", "listeners": f"PLAINTEXT://127.0.0.1:{port}"}
        other = LocalBroker(port, self._properties | role | {"node.id": node})
        other._cluster_id = self._cluster_id
        return other

    def start(self):
        """Start, or start again on the same port and data. Returns once it serves."""
        self.process = Process([*self._java, "kafka.Kafka", self._file])
        self.process.wait_until(
            lambda: "Kafka Server started" in self.process.log(), 180, "Kafka to start"
        )

    def stop(self):
        """Shut down cleanly. For a crash, call `.process.kill()`."""
        self.process.stop()


class LastingBroker(LocalBroker):
    """Slower to start and faster to run: for a whole suite, or a benchmark."""

    java_options = ()


def kafka_jars():
    """The folder of Kafka's jars, which Maven fetches once into the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "panemine"
    jars = cache / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    if not shutil.which("java") or not (jars.exists() or shutil.which("mvn")):
        raise NoBroker("a local broker needs Java 17 or later and Maven: install them")
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.exists():
            partial = jars.with_suffix(".partial")
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
            _run(["mvn", "--batch-mode", "--quiet", "--file", POM, *goal])
            partial.rename(jars)
    return jars


def _run(command):
    with Process(command) as process:
        assert process.wait(600) == 0, f"{command[0]} failed"


@contextmanager
def any_broker():
    """The broker that the environment names, else one in Docker, else one in a local JVM."""
    if bootstrap := os.environ.get(BOOTSTRAP_VARIABLE):
        yield _named_broker(bootstrap)
    elif _docker_answers():
        port = free_port()
        with _container(port):
            yield _named_broker(f"127.0.0.1:{port}")
    else:
        try:
            kafka_jars()
        except NoBroker as error:
            raise NoBroker(f"{error}; or start Docker, or set {BOOTSTRAP_VARIABLE}") from None
        with LastingBroker() as broker:
            yield broker


def _named_broker(bootstrap):
    broker = Broker(bootstrap)
    try:
        broker.admin.list_topics(timeout=30)
    except KafkaException:
        raise ConnectionError(f"No broker answers at {BOOTSTRAP_VARIABLE}={bootstrap}") from None
    return broker


def _docker_answers():
    with suppress(docker.errors.DockerException, OSError):
        return docker.from_env(timeout=5).ping()
    return False


def _container(port):
    """Apache's image of the release that a local JVM would run."""
    from testcontainers.core.container import DockerContainer
    from testcontainers.core.wait_strategies import LogMessageWaitStrategy

    release = re.search(r"kafka_2\.13</artifactId>\s*<version>(.*)<", POM.read_text())[1]
    container = DockerContainer(f"apache/kafka:{release}")
    properties = SINGLE_NODE | {
        "node.id": 1,
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://:{port},CONTROLLER://127.0.0.1:9093",
        "advertised.listeners": f"PLAINTEXT://127.0.0.1:{port}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": "1@127.0.0.1:9093",
    }
    for key, value in properties.items():
        container.with_env(f"KAFKA_{key.upper().replace('.', '_')}", str(value))
    container.ports[f"{port}/tcp"] = ("127.0.0.1", port)  # its methods bind every address
    return container.waiting_for(LogMessageWaitStrategy("Kafka Server started"))


def main():
    parser = argparse.ArgumentParser(description="Run a throwaway Kafka broker until Ctrl-C.")
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--topic", action="append", default=[], help="create this topic")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        socket.create_server(("127.0.0.1", options.port)).close()  # plainer than Kafka's complaint
        with LastingBroker(options.port) as broker:
            for topic in options.topic:
                broker.create_topic(topic)
            print(f"Kafka is up; Ctrl-C stops it and deletes its data. Topics: {options.topic}")
            print(f"export {BOOTSTRAP_VARIABLE}={broker.bootstrap}", flush=True)
            raise SystemExit(broker.process.wait(None))
    except KeyboardInterrupt:
        pass
    except (NoBroker, OSError) as error:
        raise SystemExit(f"Kafka didn't start: {error}") from None


if __name__ == "__main__":
    main()
