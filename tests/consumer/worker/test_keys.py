import numpy as np
import pytest

from consumer.batches.batch import Batch
from consumer.batches.outcomes import Outcome
from consumer.errors import Failure
from consumer.kafka.partitioners import partition_of
from consumer.settings import Settings
from consumer.worker.keys import KeyPlacement
from tests.support.core import texts

SETTINGS = Settings(name="shop", topics={"input": "orders"}, window={"per_key": True})
OURS, OTHER = "murmur2_random", "consistent_random"
KEYS = list(map(str, range(100)))
AGREED = [key for key in KEYS if partition_of(key, OURS, 2) == partition_of(key, OTHER, 2)]
DISPUTED = [key for key in KEYS if key not in AGREED]


def checked(placement, keys):
    """The outcomes of these keys, where the other partitioner puts them."""
    partitions = np.array([partition_of(key, OTHER, 2) for key in keys])
    batch = Batch.of(texts(["a\t"] * len(keys)), keys=texts(keys), partitions=partitions)
    placement.check(batch)
    return set(batch.outcomes)


def test_one_stray_is_a_dead_letter_but_several_that_fit_another_partitioner_stop_the_worker():
    placement = KeyPlacement(SETTINGS, 2)
    assert checked(placement, AGREED[:1] * 50) == {Outcome.BASKET}
    assert checked(placement, DISPUTED[:1]) == {Outcome.WRONG_PARTITION}
    with pytest.raises(Failure, match=OTHER):
        checked(placement, DISPUTED[:3])
