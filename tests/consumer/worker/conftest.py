from contextlib import ExitStack

import pytest

from tests.support.deployment import Deployment


@pytest.fixture
def deploy(kafka, tmp_path):
    """Makes a `Deployment` that lasts as long as the test."""
    with ExitStack() as stack:
        yield lambda *args, **tables: stack.enter_context(
            Deployment(kafka, tmp_path, *args, **tables)
        )
