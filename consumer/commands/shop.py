"""`panemine shop`."""

import math
import time
from typing import Annotated

from cyclopts import Parameter, validators

from consumer.commands import terminal
from consumer.commands.interrupts import until_stopped
from consumer.commands.options import Config, Seconds, settings_from
from consumer.demo.shop import PRICES, Shop
from consumer.kafka.clients import Clients
from consumer.kafka.lookup import never_ran, partitions_of
from consumer.kafka.sender import Sender
from consumer.kafka.topics import no_input_topic
from consumer.wording import counted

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
    from consumer.demo.traffic import Traffic  # loads numba

    settings = settings_from(config)
    clients = Clients(settings)
    sender = Sender(settings, clients)
    if not partitions_of(clients, sender.producer, settings.topics.input):
        raise no_input_topic(settings)
    if prices := settings.weights.topic:
        if not partitions_of(clients, sender.producer, prices):
            raise never_ran(settings, prices)
        sender.send(prices, [b"%r" % price for price in PRICES.values()], list(PRICES))

    terminal.note(f"Sending {rate:,g} baskets a second to {settings.topics.input}.")
    traffic = Traffic(Shop(), settings, sender, rate)
    with until_stopped():
        while traffic.seconds < (seconds or math.inf):
            time.sleep(TICK_SECONDS)
            traffic.send_due()
    sender.finish()
    terminal.write(f"Sent {counted(sender.delivered, 'message')}.")
