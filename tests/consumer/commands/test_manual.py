"""The examples of docs/input.md and docs/commands.md, as written."""

import json
import tomllib
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest

from consumer.decoding.decoder import Decoder
from consumer.settings import load_settings
from tests.support.commands import panemine, running_worker
from tests.support.decoding import outcomes
from tests.support.manual import console_session, topic_shapes, without_times
from tests.support.processes import wait_for
from tests.support.registry import AVRO_ID, JSON_ID, Registry

WORDS = {"deletion": "deletion", "empty": "skipped: empty", "filtered": "skipped: filtered"}
SHAPES = topic_shapes()
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.name)


@pytest.fixture
def registry():
    with Registry() as running:
        yield running


def on_the_wire(shape, registry):
    schema_id = {"avro": AVRO_ID, "json-schema": JSON_ID}.get(shape.format)
    return [
        registry.framed(json.loads(record), schema_id) if schema_id else record.encode()
        for record in shape.records
    ]


def settings_of(shape, registry):
    return shape.settings.replace("http://localhost:8081", registry.url)


def test_every_shape_in_the_manual_is_found():
    assert len(SHAPES) == 8


@each_shape
def test_each_record_gives_what_the_manual_says(shape, registry, tmp_path):
    config = tmp_path / "shop.toml"
    config.write_text('name = "shop"\ntopics.input = "orders"\n' + settings_of(shape, registry))
    decoded = Decoder(load_settings(config).input, "orders").decode(on_the_wire(shape, registry))
    found = [
        ", ".join(outcome) if isinstance(outcome, list) else WORDS.get(outcome, "unreadable")
        for outcome in outcomes(decoded)
    ]
    assert found == shape.outcomes


@each_shape
def test_each_shape_through_kafka_and_a_worker(shape, registry, deploy):
    baskets = [text for text in shape.outcomes if not text.startswith(("skipped", "unreadable"))]
    if "basket_id" in shape.settings:
        baskets = ["basil, pasta"]  # the second order is still open
    if "delete_where" in shape.settings:
        baskets = ["nut"]  # the first order as it was updated, and the second is deleted
    window = {"panes": len(shape.outcomes), "pane_baskets": 1}
    site = deploy(window=window, **tomllib.loads(settings_of(shape, registry)))
    site.send([*on_the_wire(shape, registry), None])
    expected = Counter(
        ("skipped", text.removeprefix("skipped: ")) if "skipped" in text else ("dead_letters", text)
        for text in [*shape.outcomes, "skipped: tombstone"]
        if text.startswith(("skipped", "unreadable"))
    )
    with site.running() as worker:

        def found():
            answer = site.answer_at(len(baskets), "--kind", "maximal", "--min-count", 1)
            return {", ".join(items) for items in answer.counts()}

        def counted(metric, reason):
            registry = worker.metrics.registry
            return registry.get_sample_value(f"panemine_{metric}_total", {"reason": reason})

        # An update or a refusal can come after the window has its number of baskets.
        wait_for(lambda: found() == set(baskets), what=f"the baskets {baskets}")
        wait_for(lambda: {each: counted(*each) for each in expected} == expected, what=expected)


def test_a_worker_waits_out_its_registry(registry, deploy):
    [shape] = [shape for shape in SHAPES if shape.format == "avro"]
    site = deploy(window={"pane_baskets": 1}, **tomllib.loads(settings_of(shape, registry)))
    registry.failure = (503, "down")
    with site.running():
        site.send(on_the_wire(shape, registry))
        wait_for(lambda: len(registry.requests) > 1)
        registry.failure = None
        assert site.answer_at(1, "--kind", "closed", "--top-k", 1).counts() == {("honey", "tea"): 1}


def play(page, names=None):
    """Run a page's commands. `names` gives the real value for each that the page makes up."""
    with ExitStack() as worker:
        for (program, *words), shown in console_session(page):
            for made_up, real in (names or {}).items():
                shown = shown.replace(made_up, real)
            if program == "cat":
                Path(words[0]).write_text(shown)
            elif words[0] == "worker":
                worker.enter_context(running_worker(Path(words[-1])))
            else:
                if words[0] == "reset":
                    worker.close()
                outcome = panemine(*words, merged=True)
                assert (without_times(outcome.out), outcome.status) == (without_times(shown), 0)


def test_the_commands_page(deploy, kafka, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PANEMINE_METRICS__PORT", "0")
    name = deploy(partitions=0).name
    kafka.create_topic(f"{name}.baskets")
    play("commands.md", {"shop": name, "localhost:9092": kafka.bootstrap})
