"""Producing outside the worker: nothing is taken for sent until the broker has said so."""

from collections.abc import Sequence

from confluent_kafka import KafkaError, KafkaException, Message

from consumer.errors import Failure
from consumer.kafka.clients import Clients
from consumer.kafka.errors import explain
from consumer.settings import Settings
from consumer.wording import counted

DELIVERY_TIMEOUT_MS = 30_000
POLL_SECONDS = 0.1
BY_KEY = -1  # the client's own mark for a partition that its partitioner picks


def delivery_timeout(settings: Settings) -> dict[str, int]:
    """The producer property that gives up on a message in time, unless the user has set one."""
    names = {"message.timeout.ms", "delivery.timeout.ms"}
    return {} if names & settings.kafka.keys() else {"delivery.timeout.ms": DELIVERY_TIMEOUT_MS}


class Sender:
    """`finish` raises unless all were delivered."""

    def __init__(self, settings: Settings, clients: Clients) -> None:
        timeout = delivery_timeout(settings)
        self.producer = clients.producer(on_delivery=self._note_delivery, **timeout)
        self.delivered = 0
        self._error: KafkaError | None = None

    def send(
        self,
        topic: str,
        values: Sequence[bytes],
        keys: Sequence[str | None] | None = None,
        times: Sequence[int] | None = None,
        partition: int = BY_KEY,
    ) -> None:
        """An empty value is not sent. A time of 0 is now."""
        produce = self.producer.produce
        keys, times = keys or [None] * len(values), times or [0] * len(values)
        for value, key, when in zip(values, keys, times, strict=True):
            while value:
                try:
                    produce(topic, value, key, partition, timestamp=when)
                    break
                except BufferError:
                    self.producer.poll(POLL_SECONDS)
                except KafkaException as error:
                    self._error = error.args[0]
                if self._error:
                    self.finish()
        self.producer.poll(0)
        if self._error:
            self.finish()

    def finish(self) -> None:
        while self.producer.flush(POLL_SECONDS):  # in short waits, so that Ctrl-C gets through
            if self._error:
                self.producer.purge(in_flight=False)
        if self._error:
            done = counted(self.delivered, "message")
            raise Failure(f"{explain(self._error, 'deliver a message')}; {done} got through")

    def _note_delivery(self, error: KafkaError | None, message: Message) -> None:
        if error is None:
            self.delivered += 1
        elif self._error is None:
            self._error = error
