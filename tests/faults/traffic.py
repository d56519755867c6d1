"""A seeded stream for a worker under fault: baskets, aborted baskets, bad records and requests."""

import json
import random
import threading
import time
from typing import NamedTuple

from confluent_kafka import KafkaException

QUERY = {"kind": "closed", "top_k": 12}
START = 1_600_000_000_000
JITTER_MS = 400
YEAR_MS = 365 * 86_400_000
POISON = {"items": ["aborted"], "id": "aborted"}


class Read(NamedTuple):
    """A committed input record, as an independent reader sees it."""

    partition: int
    offset: int
    key: str | None
    time: int
    value: bytes

    @property
    def body(self):
        return json.loads(self.value)

    @property
    def flaw(self):
        """Why it must be dead-lettered, which the record itself says."""
        return "unreadable" if self.value.startswith(b"\xff") else self.body.get("flaw")


class Traffic:
    """Runs from the start of its block to the end."""

    request_chance = 0.3

    def __init__(self, deployment, seed, partitions, keys=(), timed=False, line_items=False):
        self._deployment = deployment
        self._random = random.Random(seed)
        self._partitions, self._keys = partitions, keys
        self._timed, self._line_items = timed, line_items
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._producer = None
        self._clock = START

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        # A commit returns before readers can see it. A successor starts only once they can.
        self._start_producer(120)

    def seal_everything(self):
        """Far later records on each partition, enough to be believed. Returns their time."""
        self._clock += 1_000_000
        for partition in range(self._partitions):
            last = {"items": ["last"], "id": f"last-{partition}"}
            self._deployment.send([last] * 3, partition=partition, timestamp=self._clock)
        return self._clock

    def read_back(self):
        return [
            Read(
                m.partition(), m.offset(), m.key() and m.key().decode(), m.timestamp()[1], m.value()
            )
            for m in self._deployment.everything(self._deployment.input)
        ]

    def _run(self):
        while not self._done.wait(0.05):
            try:
                self._transaction()
            except KafkaException:
                self._producer = None  # the broker is away; what counts is what `read_back` finds
                time.sleep(0.2)

    def _start_producer(self, seconds):
        upstream = {"transactional.id": f"{self._deployment.name}-upstream"}
        self._producer = self._deployment.new_producer(**upstream)
        self._producer.init_transactions(seconds)

    def _transaction(self):
        if self._producer is None:
            self._start_producer(10)
        aborted = self._random.random() < 0.2
        self._producer.begin_transaction()
        for _ in range(self._random.randint(1, 40)):
            self._produce(POISON if aborted else self._body())
        if self._random.random() < self.request_chance:
            request = {"id": f"request-{self._clock}", "query": QUERY}
            request |= {"key": self._random.choice(self._keys)} if self._keys else {}
            self._producer.produce(self._deployment.control, json.dumps(request))
        self._producer.flush(10)
        if self._random.random() < 0.02:
            self._clock += 60_000  # a gap longer than the window
        (self._producer.abort_transaction if aborted else self._producer.commit_transaction)(10)

    def _body(self):
        chance, pick = self._random.random(), self._random
        if chance < 0.01:
            return b"\xff" + pick.randbytes(8)
        if chance < 0.02:
            return {"items": []}
        body = {"items": pick.sample("abcdefgh", 1 if self._line_items else pick.randint(1, 5))}
        body["id"] = str(self._clock // 3000 + pick.randint(0, 30))
        if self._timed and chance < 0.03:
            body["flaw"] = "future"
        return body

    def _produce(self, body):
        self._clock += self._random.randint(1, 30)
        when = self._clock - self._random.randint(0, JITTER_MS)
        if isinstance(body, dict) and body.get("flaw") == "future":
            when += 200 * YEAR_MS
        place = {"partition": self._random.randrange(self._partitions)}
        if self._keys:
            place = {"key": self._random.choice(self._keys)}
        value = body if isinstance(body, bytes) else json.dumps(body)
        self._producer.produce(self._deployment.input, value, timestamp=when, **place)


class Orders(Traffic):
    """Orders with amounts, of which some come again, changed or cancelled."""

    request_chance = 0  # an answer doesn't say which changes it has seen

    def _body(self):
        pick = self._random
        lines = [{"sku": sku, "price": pick.randint(-2, 9)} for sku in pick.sample("abcdefgh", 3)]
        id = self._clock // 15 - pick.choice([0, 0, pick.randint(0, 200)])
        return {"id": id, "lines": lines, "op": pick.choices("ud", [9, 1])[0]}


class OrderLines(Orders):
    """Line items with ids of their own, of which some change after their order has closed."""

    def _body(self):
        pick, body = self._random, super()._body()
        order = self._clock // 200 - pick.choice([0, 0, pick.randint(0, 40)])
        line = {"order": order, "id": f"{order}-{pick.randrange(5)}", "op": body["op"]}
        return line | body["lines"][0]
