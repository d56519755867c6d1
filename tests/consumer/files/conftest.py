import pytest

from consumer.files.baskets import BasketFiles
from consumer.files.options import ReadOptions
from consumer.settings import InputSettings
from miner import unpack


@pytest.fixture
def told():
    """The notes of the last reading."""
    return []


@pytest.fixture
def batches(tmp_path, told):
    def batches(name, content, shape=None, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with BasketFiles([path], ReadOptions(**options), InputSettings(**shape or {})) as source:
            found = list(source.whole_baskets())
        told[:] = source.omissions.sentences()
        return found

    return batches


@pytest.fixture
def read(batches):
    def read(*arguments, **options):
        found = batches(*arguments, **options)
        return [set(unpack(b)) for batch in found for b in batch[batch.sound].baskets.tolist()]

    return read
