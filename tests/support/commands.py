"""Commands and workers run in the test's own process, which loads the kernels only once."""

import io
import json
import logging
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from typing import NamedTuple

from confluent_kafka import Consumer, Producer, TopicPartition

from consumer.commands import main
from consumer.settings import load_settings
from tests.support.processes import wait_for


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def results(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    def counts(self):
        [result] = self.results()
        return {tuple(pattern["items"]): pattern["count"] for pattern in result["patterns"]}

    def refusal(self, status):
        """The one line that a failed command must end with."""
        assert (self.status, self.err.count("\n")) == (status, 1), self
        return self.err


def panemine(*arguments, merged=False):
    """With `merged`, stderr goes to stdout, as on a terminal."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    root, client = logging.getLogger(), logging.getLogger("librdkafka")
    before = root.handlers[:], client.level, signal.getsignal(signal.SIGTERM)
    try:
        with redirect_stdout(out), redirect_stderr(out if merged else err):
            status = main([str(argument) for argument in arguments])
    finally:
        root.handlers[:] = before[0]
        client.setLevel(before[1])
        signal.signal(signal.SIGTERM, before[2])
    return Outcome(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


@contextmanager
def running_worker(config):
    from consumer.worker import Worker

    worker = Worker(load_settings(config))
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(worker.run)
        try:
            wait_for(lambda: worker.ready or running.done(), 180, "the worker to be ready")
            if running.done():
                running.result()
            yield worker
        finally:
            worker.stop()
            running.result()


class Site:
    """A settings file and an input topic of their own, on the shared broker."""

    def __init__(self, kafka, folder, tables="", partitions=1, **topic_config):
        self.name = f"cli-{uuid.uuid4().hex[:10]}"
        self.topic = f"{self.name}.baskets"
        self.config = folder / f"{self.name}.toml"
        self._client = {"bootstrap.servers": kafka.bootstrap}
        self._partitions = partitions
        self.config.write_text(
            f'name = "{self.name}"\nkafka.bootstrap.servers = "{kafka.bootstrap}"\n'
            f'topics.input = "{self.topic}"\nmetrics.port = 0\n{tables}'
        )
        if partitions:
            kafka.create_topic(self.topic, partitions, retention_ms=-1, **topic_config)

    def run(self, command, *arguments):
        return panemine(command, "--config", self.config, *arguments)

    def produce(self, values, keys=None, topic=None):
        producer = Producer(self._client)
        for value, key in zip(values, keys or [None] * len(values), strict=True):
            producer.produce(topic or self.topic, value, key)
        assert producer.flush(30) == 0

    def messages(self):
        """All that the input topic holds."""
        with closing(Consumer(self._client | {"group.id": f"{self.name}-test"})) as reader:
            starts = [TopicPartition(self.topic, index, 0) for index in range(self._partitions)]
            total = sum(reader.get_watermark_offsets(start, 30)[1] for start in starts)
            reader.assign(starts)
            return reader.consume(total, 30) if total else []

    def answer_at(self, baskets, *query):
        """The answer to a request, once the window holds this many baskets."""

        def answered():
            outcome = self.run("request", *query, "--json")
            return (
                outcome.status == 0
                and outcome.results()[0]["window"]["baskets"] == baskets
                and outcome
            )

        return wait_for(answered, what=f"a window of {baskets} baskets")
