"""Public data sets for the tests that can use them. They are not part of the project."""

import pytest

from benchmarks.datasets import FOLDER


def dataset(name):
    """The path of a file in the data folder. Skips the test if it isn't there."""
    if not (FOLDER / name).exists():
        pytest.skip(f"needs {name} in the folder that BASKET_DATA names")
    return FOLDER / name
