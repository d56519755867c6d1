"""A machine with no way to run Kafka skips those tests, except in CI."""

import sys

import pytest

from tests.support.brokers import BOOTSTRAP_VARIABLE
from tests.support.processes import Process
from tests.support.tools import ROOT


@pytest.mark.parametrize(
    ("ci", "status", "outcome"), [("", 0, "1 skipped"), ("true", 1, "1 error")]
)
def test_without_a_broker_a_test_says_what_to_install(tmp_path, ci, status, outcome):
    (test := tmp_path / "test_it.py").write_text("def test_it(kafka): pass")
    bare = {"PATH": tmp_path, "DOCKER_HOST": f"unix://{tmp_path}/none", BOOTSTRAP_VARIABLE: ""}
    command = [sys.executable, "-m", "pytest", "-ra", "-p", "tests.conftest", test]
    with Process(command, bare | {"CI": ci}, cwd=ROOT) as run:
        assert run.wait() == status
        assert outcome in run.log()
        assert "needs Java 17 or later and Maven" in run.log()
