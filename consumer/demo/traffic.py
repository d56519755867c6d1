"""Sends a scenario's baskets to the input topic at a steady rate."""

import random
import time

import miner
from consumer.batches.batch import Batch
from consumer.batches.texts import Texts
from consumer.decoding.encoder import Encoder, Unwritable
from consumer.demo.scenarios import Source
from consumer.errors import BadSettings
from consumer.kafka.sender import Sender
from consumer.settings import Settings
from consumer.settings.input import FROM_KEY

LONGEST_CATCH_UP_SECONDS = 0.5
STORES = ("north", "south", "harbour", "station")  # the keys, with `per_key`


class Traffic:
    """Its clock starts when it is made. Call `send_due` often."""

    def __init__(self, source: Source, settings: Settings, sender: Sender, rate: float) -> None:
        self._source, self._settings, self._sender, self._rate = source, settings, sender, rate
        self._encoder = Encoder(settings.input, settings.topics.input)
        self._send(1, 0)  # so that the kernels load before the clock starts
        self._started = time.monotonic()
        self._due = 1

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def status(self) -> str:
        return self._source.status(self.seconds)

    def send_due(self) -> None:
        """Baskets that are long overdue are never sent."""
        seconds, done = self.seconds, self._due
        self._due = max(int(seconds * self._rate), done)
        if count := min(self._due - done, int(self._rate * LONGEST_CATCH_UP_SECONDS) + 1):
            self._send(count, seconds)

    def _send(self, count: int, seconds: float) -> None:
        packed = miner.pack(self._source.baskets(count, seconds)).baskets
        batch = self._encoder.with_ids(Batch.of(Texts.of(packed)))
        try:
            values = self._encoder.on_the_wire(self._encoder.as_json(batch))
        except Unwritable as error:
            raise BadSettings(f"the shop's baskets don't fit these settings: {error}") from None
        self._sender.send(self._settings.topics.input, values, self._keys(batch))

    def _keys(self, batch: Batch) -> list[str] | None:
        if self._settings.window.per_key:
            return random.choices(STORES, k=len(batch))
        given = self._settings.input
        for path, ids in ((given.basket_id, batch.basket_ids), (given.id, batch.ids)):
            if path == FROM_KEY and ids is not None:
                return ids.decoded()
        return None
