import pytest

import miner


@pytest.fixture(scope="package", autouse=True)
def _kernels():
    """Compile first, so that no test's deadline has to allow for it."""
    miner.load_kernels()
