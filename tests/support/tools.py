"""Programs that some tests need. Without one, a test skips; in CI it fails."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.brokers import NoBroker

ROOT = Path(__file__).parents[2]


def missing(what_to_do):
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(what_to_do, pytrace=False)
    pytest.skip(what_to_do)


@contextmanager
def required(broker):
    """Enter a broker's block, where this machine can run one."""
    try:
        with broker as running:
            yield running
    except NoBroker as error:
        missing(str(error))


def tool(name):
    """The path of a program in the virtual environment or on the PATH."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return shutil.which(name, path=path) or missing(f"install {name}: see docs/development.md")


def output_of(*command, **options):
    """Run a command that must succeed, and return its stdout."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout
