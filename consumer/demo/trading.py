"""Sends the shop's baskets to the input topic at a steady rate."""

import time

import miner
from consumer.commands.sending import Sender
from consumer.demo.shop import Shop
from consumer.errors import BadSettings
from consumer.reading.decoder import Decoded
from consumer.reading.writing import Encoder, Unwritable
from consumer.settings import Settings

LONGEST_CATCH_UP_SECONDS = 0.5


class Trading:
    """Open from the moment it is made. Call `serve` often."""

    def __init__(self, settings: Settings, sender: Sender, rate: float) -> None:
        self._settings = settings
        self._sender = sender
        self._rate = rate
        self._shop = Shop()
        self._encoder = Encoder(settings.input, settings.topics.input)
        self._opened = time.monotonic()
        self._customers = 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._opened

    def serve(self) -> None:
        """Send the baskets that are due. Customers who were kept waiting too long have left."""
        seconds, served = self.seconds, self._customers
        self._customers = int(seconds * self._rate)
        count = min(self._customers - served, int(self._rate * LONGEST_CATCH_UP_SECONDS) + 1)
        baskets = Decoded(miner.pack(self._shop.baskets(count, seconds)).baskets)
        try:
            values = self._encoder.on_the_wire(self._encoder.as_json(baskets))
        except Unwritable as error:
            raise BadSettings(f"the shop's baskets don't fit these settings: {error}") from None
        keys = None
        if self._settings.window.per_key:
            keys = self._shop.stores(count)
        elif self._settings.input.basket_id == "key":
            keys = self._encoder.basket_ids(baskets)
        self._sender.send(self._settings.topics.input, values, keys)
