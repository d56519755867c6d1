"""Whole public data sets against the answers of independent miners, kept beside the data."""

import json

import pytest

from benchmarks.datasets import read_baskets, read_weights
from miner import Query
from tests.miner.helpers import tree_of
from tests.support.datasets import dataset

FILES = ["online-retail.jsonl", "retail.dat", "T10I4D100K.dat"]
FILES += ["mushroom.dat", "chess.dat", "accidents10k.dat"]


@pytest.mark.parametrize("file", FILES)
def test_expected_answers(file):
    cases = json.loads(dataset("expected.json").read_text())
    cases = [case for case in cases if case["data"] == file]
    assert cases
    baskets = read_baskets(dataset(file))
    tree = tree_of(*(baskets[start::3] for start in range(3)))
    for case in cases:
        weights = read_weights(dataset(case["weights"])) if "weights" in case else None
        result = tree.mine(Query(**case["query"]), weights=weights)
        assert case == case | {
            "patterns": len(result),
            "sum_of_counts": sum(pattern.count for pattern in result),
            "first": [list(result[0].items), result[0].count],
            "last": [list(result[-1].items), result[-1].count],
        }
