import json
import random
import signal
from collections import Counter
from itertools import combinations

import pytest

from tests.faults.chaos import saboteur
from tests.support.deployment import wait_for_baskets
from tests.support.otlp import as_protobuf, span, traces
from tests.support.processes import wait_for

PANE, PER_MESSAGE, MESSAGES = 1000, 97, 300


@pytest.mark.slow
def test_otlp_is_counted_exactly_once_through_kills_inside_its_batches(deploy):
    """Each kill comes as a pane is sealed, which is in the middle of a message."""
    chance, values, baskets, bad = random.Random(1), [], [], []
    for _ in range(MESSAGES):
        spans = []
        for _ in range(PER_MESSAGE):
            name, status = chance.choice(["get", "put"]), chance.choice(["OK", "ERROR"])
            attributes = {"http.code": chance.choice([200, 404, 500]), "pod": chance.randrange(9)}
            if chance.random() < 0.01:
                attributes["x" * 600] = len(bad)
                bad.append(len(bad))
            else:
                fields = attributes | {"name": name, "status": status, "service.name": "cart"}
                baskets.append(sorted(f"{field}={value}" for field, value in fields.items()))
            spans.append(span(name, attributes, status=status))
        values.append(as_protobuf(traces(*spans)))
    panes = len(baskets) // PANE
    site = deploy(
        input={"format": "otlp", "ignore": ["trace_id", "duration_ms", "team"]},
        window={"panes": panes, "pane_baskets": PANE},
    )
    worker = site.start(**saboteur("pane-sealed", 7))
    site.send(values[:50])
    wait_for_baskets(worker, 4 * PANE)
    site.send(values[50:200])
    assert worker.wait(180) == -signal.SIGKILL
    assert site.start(**saboteur("pane-sealed", 9)).wait(180) == -signal.SIGKILL
    site.send(values[200:])
    with site.running():
        answer = site.answer_at(panes * PANE, "--kind", "frequent", "--min-count", 1)
        wait_for(lambda: len(site.dead_letters()) >= len(bad))
    assert answer.counts() == Counter(
        items
        for basket in baskets[: panes * PANE]
        for size in range(1, 6)
        for items in combinations(basket, size)
    )
    letters = site.everything(f"{site.name}.dead-letters")
    assert [json.loads(letter.value())["x" * 600] for letter in letters] == bad
