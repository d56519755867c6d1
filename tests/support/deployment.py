"""One worker's name, settings and topics on a real broker, as a user would drive them."""

import json
import uuid
from contextlib import ExitStack, closing
from functools import cached_property

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition

from tests.support.commands import panemine, running_worker
from tests.support.processes import WorkerProcess, wait_for

# A killed worker keeps its shards until its session times out.
QUICK_GROUP = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 300}


def as_toml(value):
    if isinstance(value, dict):
        pairs = (f"{json.dumps(name)} = {as_toml(each)}" for name, each in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return json.dumps(value)


class Deployment(ExitStack):
    """Leaving its block kills its workers. Each keyword is a table of the settings file.

    With no partitions, the input topic is left for the test to create.
    """

    def __init__(self, broker, folder, partitions=1, **tables):
        super().__init__()
        self.broker = broker
        self.name = f"test-{uuid.uuid4().hex[:12]}"
        self.input = f"{self.name}.input"
        if partitions:
            broker.create_topic(self.input, partitions, **ANY_TIME)
        self.config = folder / f"{self.name}.toml"
        self._followers = {}
        self._tables = {
            "name": self.name,
            "kafka": {
                "bootstrap.servers": broker.bootstrap,
                **QUICK_GROUP,
                **tables.pop("kafka", {}),
            },
            "topics": {"input": self.input},
            "metrics": {"port": 0},
        }
        self.configure(**tables)

    @cached_property
    def control(self):
        """The control topic, created here if no worker has done so yet."""
        return self.broker.create_topic(f"{self.name}.control")

    @cached_property
    def producer(self):
        producer = self.new_producer()
        producer.list_topics(self.input, 60)  # or its first send waits half a second for an id
        return producer

    def configure(self, **tables):
        """Replace these tables, for the workers that start from now on."""
        self._tables |= tables
        lines = (f"{name} = {as_toml(value)}\n" for name, value in self._tables.items())
        self.config.write_text("".join(lines))

    def start(self, **options):
        """A worker in a process of its own, which can be killed, and has a log."""
        return self.enter_context(WorkerProcess(self.config, **options))

    def running(self):
        """A block with a ready worker in this process, which is far cheaper than `start`."""
        return running_worker(self.config)

    def run(self, command, *arguments):
        """The outcome of a `panemine` command with these settings."""
        return panemine(command, "--config", self.config, *arguments)

    def new_producer(self, **properties):
        defaults = {"enable.idempotence": True, "partitioner": "murmur2_random", "log_level": 0}
        defaults |= {"retry.backoff.ms": 10, "reconnect.backoff.max.ms": 500}
        return Producer({"bootstrap.servers": self.broker.bootstrap, **defaults, **properties})

    def send(self, values, topic=None, keys=None, **options):
        """Bytes and None go as they are, and all else as JSON. `keys` has one for each value."""
        failures = []
        for place, value in enumerate(values):
            if keys:
                options["key"] = keys[place]
            raw = value if value is None or isinstance(value, bytes) else json.dumps(value)
            self.producer.produce(
                topic or self.input, raw, on_delivery=lambda e, _: failures.append(e), **options
            )
        assert self.producer.flush(120) == 0
        assert not any(failures), failures

    def request(self, query, **fields):
        """Send a request, and return its id."""
        request = {"id": uuid.uuid4().hex, "query": query, **fields}
        self.send([request], self.control)
        return request["id"]

    def ask(self, query, **fields):
        """The one message that answers this request."""
        (answer,) = self.wait_for_results(self.request(query, **fields), 1)
        return answer

    def answer_at(self, baskets, *options):
        """The outcome of `panemine request`, once the window holds this many baskets."""

        def answered():
            outcome = self.run("request", *options, "--json")
            is_full = outcome.status == 0 and outcome.results()[0]["window"]["baskets"] == baskets
            return is_full and outcome

        return wait_for(answered, what=f"a window of {baskets} baskets")

    def messages(self, topic):
        """All that a read_committed reader has been shown of a topic so far."""
        if topic not in self._followers:
            if self.broker.admin.list_topics(topic, timeout=60).topics[topic].error:
                return []
            self._followers[topic] = self.enter_context(closing(self._reader(topic))), []
        reader, seen = self._followers[topic]
        while batch := reader.consume(1000, 0.02):
            seen += [message for message in batch if not message.error()]
        return seen

    def everything(self, topic):
        """A topic, read afresh to its end."""
        with closing(self._reader(topic)) as reader:
            seen, unfinished = [], {each.partition for each in reader.assignment()}
            while unfinished:
                message = reader.poll(60)
                if not message.error():
                    seen.append(message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())
            return seen

    def results(self, id=None):
        messages = self.messages(f"{self.name}.patterns")
        return [json.loads(m.value()) for m in messages if id is None or m.key() == id.encode()]

    def dead_letters(self):
        return self.messages(f"{self.name}.dead-letters")

    def wait_for_results(self, id, count, seconds=180):
        wait_for(lambda: len(self.results(id)) >= count, seconds, f"{count} results for {id}")
        return self.results(id)

    def _reader(self, topic):
        reader = Consumer(
            {
                "bootstrap.servers": self.broker.bootstrap,
                "group.id": "tests",
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "isolation.level": "read_committed",
                "fetch.wait.max.ms": 50,
                "reconnect.backoff.max.ms": 500,
                "log_level": 0,
            }
        )
        partitions = wait_for(
            lambda: reader.list_topics(topic, timeout=60).topics[topic].partitions
        )
        reader.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in partitions])
        return reader


ANY_TIME = {"retention_ms": -1, "message_timestamp_after_max_ms": 2**62}


def query_options(query):
    words = []
    for name, value in query.items():
        for each in value if isinstance(value, list) else [value]:
            words += f"--{name.replace('_', '-')}", each
    return words


def header(message, name):
    return dict(message.headers())[f"panemine.{name}"].decode()


def wait_for_baskets(worker, count):
    """Until the worker has committed this many, which it then shows in its answers."""
    worker.wait_until(
        lambda: worker.metrics().get("panemine_baskets_total", 0) >= count, 180, f"{count} baskets"
    )


def stop_message(worker, status=1):
    """The last line of a worker that must stop by itself."""
    assert worker.wait(180) == status
    assert "Traceback" not in worker.log()
    return worker.log().splitlines()[-1]
