import pytest

import miner
from miner import budget


@pytest.fixture(scope="package", autouse=True)
def _kernels():
    """Compile first, so that no test's deadline has to allow for it."""
    miner.load_kernels()


@pytest.fixture
def eager_threads(monkeypatch):
    """Share out even the work that is too small to be worth a thread."""
    monkeypatch.setattr(budget, "_THREAD_WORTH_NANOSECONDS", 1)
