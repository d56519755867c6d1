"""A worker seldom collects garbage, so a cycle would keep every batch's text for seconds."""

import gc

import pytest

from benchmarks import messages
from consumer.decoding.decoder import Decoder
from consumer.settings import InputSettings

SHAPES = ["SMALL_BASKETS", "ORDERS", "LOG_EVENTS", "EVERY_FIELD", "LINE_ITEMS"]


@pytest.mark.parametrize("name", SHAPES)
def test_decoding_leaves_no_cycles(name):
    shape = getattr(messages, name)
    decoder = Decoder(InputSettings(**shape.input), "topic", warn=False)
    values = [*shape.values(3), b"not JSON"]
    decoder.decode(values)
    gc.collect()
    for _ in range(20):
        decoder.decode(values)
    assert gc.collect() < 20
