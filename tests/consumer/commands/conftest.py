import pytest

from consumer.commands import terminal
from miner import load_kernels


@pytest.fixture(autouse=True)
def _only_the_commands_own_output(monkeypatch):
    """A first compile and a slow machine each add notes to stderr."""
    load_kernels()
    monkeypatch.setattr(terminal, "QUIET_SECONDS", 3600)
