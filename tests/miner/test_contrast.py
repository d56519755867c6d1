from random import Random

import pytest

from miner import Query
from tests.miner.helpers import mine, names, tree_of

ITEMS = names(40)
PLANTED = ("i0003", "i0017", "i0029")


def noise(random, baskets, planted_in=0.0):
    return [
        [item for item in ITEMS if random.random() < 0.08]
        + ["always", *(PLANTED if number < planted_in * baskets else ())]
        for number in range(baskets)
    ]


def test_a_planted_combination_comes_first_among_recent_panes():
    random = Random(0)
    tree = tree_of(noise(random, 20_000, 0.001), noise(random, 10_000, 0.02))
    first = tree.mine(Query(kind="contrast", recent_panes=1, min_count=20))[0]
    assert first.items == PLANTED
    assert first.support == first.count / 10_000
    assert first.baseline_support == first.baseline_count / 20_000
    assert first.ratio == pytest.approx(first.support / first.baseline_support)


def test_a_planted_combination_comes_first_in_the_target_and_is_not_padded():
    random = Random(1)
    failing = [[*basket, "status=500"] for basket in noise(random, 10_000, 0.02)]
    baskets = failing + noise(random, 20_000, 0.001)
    result = mine(baskets, kind="contrast", target=["status=500"], min_count=10)
    assert result[0].items == PLANTED
    assert all(set(pattern.items) <= set(PLANTED) for pattern in result)


def test_streams_with_nothing_planted_give_next_to_nothing():
    found = 0
    for random in map(Random, range(10)):
        tree = tree_of(noise(random, 4000), noise(random, 2000))
        found += len(tree.mine(Query(kind="contrast", recent_panes=1, min_count=5)))
    assert found <= 1


def test_a_pattern_absent_from_the_baseline_has_no_ratio():
    tree = tree_of([["old"]] * 50, [["new"]] * 50)
    (pattern,) = tree.mine(Query(kind="contrast", recent_panes=1, min_count=1))
    assert (pattern.items, pattern.baseline_count, pattern.ratio) == (("new",), 0, None)


@pytest.mark.parametrize("sides", [{"recent_panes": 1}, {"target": ["a"]}, {"target": ["z"]}])
def test_an_empty_side_gives_an_empty_answer(sides):
    assert len(mine([["a", "b"]] * 50, kind="contrast", min_count=1, **sides)) == 0
