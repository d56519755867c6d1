import weakref

import pytest

from miner import Query, Weights
from tests.miner.helpers import assert_right, counts, mine, names, tree_of

TOP = Query(kind="weighted", top_k=100)


@pytest.mark.parametrize("weight", [-1, float("nan"), float("inf"), "3", None, True])
def test_a_bad_weight_names_its_item(weight):
    with pytest.raises(ValueError, match="milk"):
        Weights({"tea": 1, "milk": weight})


def test_a_bad_default_is_refused():
    with pytest.raises(ValueError, match="default"):
        Weights({}, default=-1)


@pytest.mark.parametrize("weights", [None, {}])
def test_a_weighted_query_needs_weights_or_a_default(weights):
    with pytest.raises(ValueError, match="weights"):
        tree_of([["a"]]).mine(TOP, weights=weights)


def test_items_without_a_weight_are_left_out_and_counted():
    tree = tree_of([["gone"]], [["a", "b", "c"], ["a", "b"]], size=1)
    result = tree.mine(TOP, weights={"a": 2, "unseen": 5})
    assert (counts(result), result.unweighted_items) == ([(("a",), 2)], 2)
    assert tree.mine(TOP, weights={"a": 2}, default_weight=1).unweighted_items == 0
    assert tree.mine(Query(kind="closed", top_k=1)).unweighted_items is None


def test_an_integer_key_weighs_the_item_of_that_text():
    assert mine([["7"]], {7: 2.5}, kind="weighted", top_k=1)[0].weight == 2.5


def test_overriding_leaves_the_original_alone():
    tree, prices = tree_of([["a"], ["b"], ["c"]]), Weights({"a": 3, "b": 2}, default=1)

    def weights_used(weights):
        return [(pattern.items[0], pattern.weight) for pattern in tree.mine(TOP, weights=weights)]

    assert weights_used(prices) == [("a", 3), ("b", 2), ("c", 1)]
    assert weights_used(prices.overridden({"b": 9})) == [("b", 9), ("a", 3), ("c", 1)]
    assert weights_used(prices) == [("a", 3), ("b", 2), ("c", 1)]


def test_a_plain_mapping_is_read_afresh_by_each_query():
    tree, prices = tree_of([["a"]]), {"a": 1}
    assert tree.mine(TOP, weights=prices)[0].weight == 1
    prices["a"] = 2
    assert tree.mine(TOP, weights=prices)[0].weight == 2


def test_one_table_of_weights_serves_changing_items_and_several_trees():
    table = {item: number + 1 for number, item in enumerate(names(60))}
    weights, trees = Weights(table), [tree_of(size=1), tree_of(size=2)]
    for number, item in enumerate(table):
        tree = trees[number % 2]
        tree.slide([[item]])
        best = tree.mine(TOP, weights=weights)[0]
        assert (best.items, best.weight) == ((item,), table[item])


@pytest.mark.parametrize(
    ("weights", "threshold"),
    [
        ((0.1, 0.2, 0.3, 0.15), 0.45),
        ((0.6, 0.599999999999999, 0.600000000000001, 0.6), 1.8),
        ((0.6, 0.6, 0.6, 0.6), 1.80000000000001),
        ((1e15, 1e-15, 2e-15, 0), 1.5e15),
        ((1e90, 1e-90, 1, 1e90), 1e-90),
        ((3e-80, 1e-80, 2e-80, 0), 6e-80),
        ((999999999999999, 999999999999998, 1, 2), 1.5e15),
        ((1 / 3, 2 / 3, 0.1 + 0.2, 0.3), 0.9),
        ((0, 0, 0, 0), 1e-9),
    ],
)
def test_thresholds_and_ties_are_exact_at_any_scale(weights, threshold):
    panes = [[list("abcd")] * 3]
    snapshot, weights = tree_of(*panes).snapshot(), dict(zip("abcd", weights, strict=True))
    assert_right(snapshot, panes, {"kind": "weighted", "min_weighted_count": threshold}, weights)
    for k in range(1, 17):
        assert_right(snapshot, panes, {"kind": "weighted", "top_k": k}, weights)


def test_a_window_keeps_no_table_of_weights_alive():
    tree, weights = tree_of([["a"]]), Weights({"a": 2})
    tree.mine(TOP, weights)
    reference = weakref.ref(weights)
    del weights
    assert reference() is None
