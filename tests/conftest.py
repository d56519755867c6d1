"""Fixtures that every part of the suite may use."""

import os
from contextlib import ExitStack, suppress

import pytest

from tests.support.brokers import BOOTSTRAP_VARIABLE, LocalBroker, NoBroker, any_broker
from tests.support.deployment import Deployment
from tests.support.tools import required


@pytest.fixture(scope="session")
def kafka():
    """Real Apache Kafka, shared by all tests: give your topics and workers unique names."""
    with required(any_broker()) as broker:
        yield broker


@pytest.fixture
def own_kafka():
    """A broker for this test alone, to `.stop()` and `.start()`."""
    with required(LocalBroker()) as broker:
        yield broker


@pytest.fixture
def deploy(kafka, tmp_path):
    """Makes a `Deployment` that lasts as long as the test."""
    with ExitStack() as stack:
        yield lambda *args, **tables: stack.enter_context(
            Deployment(kafka, tmp_path, *args, **tables)
        )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        brokers = {"kafka", "own_kafka"} & set(getattr(item, "fixturenames", ()))
        folder = item.path.parent.name
        if brokers:
            item.add_marker("kafka")
        if "own_kafka" in brokers or folder == "faults" or (brokers and folder == "deploy"):
            item.add_marker("slow")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config):
    """Start one broker for all of xdist's processes, which inherit its address."""
    if "not kafka" in config.option.markexpr:
        return
    stack = ExitStack()
    config.add_cleanup(stack.close)
    with suppress(NoBroker):  # the fixture reports it, for the tests that need one
        os.environ[BOOTSTRAP_VARIABLE] = stack.enter_context(any_broker()).bootstrap
