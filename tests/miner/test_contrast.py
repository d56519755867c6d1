from collections import Counter
from random import Random

import numpy as np
import pytest

from miner import PaneTree, Query, WindowTree, pack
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


def test_an_empty_baseline_is_not_searched():
    result = mine([names(2000)] * 3, kind="contrast", min_count=1, recent_panes=1)
    assert (len(result), result.mined.baseline_baskets) == (0, 0)


def independent_items(random, baskets, items, chance):
    return [
        [*np.flatnonzero(row).tolist(), "all"] for row in random.random((baskets, items)) < chance
    ]


@pytest.mark.parametrize(
    ("sides", "items", "chance", "thresholds"),
    [
        ((67, 2600), 2000, 0.01, (2, 3, 5, 7)),
        ((5, 3000), 300, 0.02, (1, 2, 3)),
        ((1000, 20), 40, 0.3, (20, 300)),
        ((300, 300), 3, 0.5, (1, 160)),
    ],
)
def test_noise_gives_a_pattern_in_at_most_one_answer_of_twenty(sides, items, chance, thresholds):
    """The same baskets are dealt to the sides again and again."""
    random, runs, alarms = np.random.default_rng(0), 60, Counter()
    baskets = pack(independent_items(random, sum(sides), items, chance)).baskets
    for _ in range(runs):
        random.shuffle(baskets)
        panes = [[PaneTree.build(baskets[sides[0] :])], [PaneTree.build(baskets[: sides[0]])]]
        snapshot = WindowTree(2).hold(panes)
        for count in thresholds:
            query = Query(kind="contrast", recent_panes=1, min_count=count, max_length=3)
            alarms[count] += bool(snapshot.mine(query))
    assert max(alarms.values()) <= runs / 20


def test_a_cause_is_found_in_a_small_target_among_thousands_of_items():
    found = Counter()
    for random in map(np.random.default_rng, range(20)):
        baseline, target = (independent_items(random, size, 2000, 0.01) for size in (2600, 67))
        tree = tree_of(baseline, [[*basket, 7] for basket in target[:10]] + target[10:])
        result = tree.mine(Query(kind="contrast", recent_panes=1, min_count=5))
        found.update(pattern.items for pattern in result)
    assert found.pop(("7",)) == 20
    assert found.total() <= 1


def test_falling_finds_what_vanished():
    tree = tree_of([["a"], ["b"]] * 50, [["a"]] * 50)
    (pattern,) = tree.mine(
        Query(kind="contrast", recent_panes=1, min_count=30, direction="falling")
    )
    assert (pattern.items, pattern.count, pattern.baseline_count, pattern.ratio) == (
        ("b",),
        0,
        50,
        0,
    )
