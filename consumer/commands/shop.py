"""`panemine shop`."""

import math
import time
from typing import Annotated

from cyclopts import Parameter, validators

import miner
from consumer.commands import terminal
from consumer.commands.interrupts import until_stopped
from consumer.commands.options import Config, Seconds, settings_from
from consumer.commands.sending import Sender
from consumer.commands.topics import never_ran, partitions_of
from consumer.demo.shop import PRICES
from consumer.demo.trading import Trading
from consumer.kafka.clients import Clients
from consumer.kafka.topics import no_input_topic

TICK_SECONDS = 0.05


def shop(
    *,
    config: Config = None,
    rate: Annotated[float, Parameter(validator=validators.Number(gt=0, lte=1_000_000))] = 2000,
    seconds: Seconds | None = None,
) -> None:
    """Send the demo's shop to the input topic, and its prices to the weights topic if one is set.

    Args:
        rate: Baskets a second.
        seconds: Stop after this long. Default: at SIGTERM or Ctrl-C.
    """
    settings = settings_from(config)
    clients = Clients(settings)
    sender = Sender(settings, clients)
    if not partitions_of(clients, sender.producer, settings.topics.input):
        raise no_input_topic(settings)
    if prices := settings.weights.topic:
        if not partitions_of(clients, sender.producer, prices):
            raise never_ran(settings, prices)
        sender.send(prices, [b"%r" % price for price in PRICES.values()], list(PRICES))
    miner.pack([["bread"]])  # its kernel loads before the clock starts

    terminal.note(f"Sending {rate:,g} baskets a second to {settings.topics.input}.")
    trading = Trading(settings, sender, rate)
    with until_stopped():
        while trading.seconds < (seconds or math.inf):
            time.sleep(TICK_SECONDS)
            trading.serve()
    sender.finish()
    terminal.write(f"Sent {terminal.counted(sender.delivered, 'message')}.")
