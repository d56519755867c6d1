import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from miner import PaneTree, Query, Weights, WindowTree, pack
from tests.miner.helpers import assert_right, counts, names, tree_of
from tests.miner.queries import KINDS, random_query

EVERYTHING = Query(kind="frequent", min_count=1)


def random_pane(random, items, baskets):
    return [random.sample(items, random.randint(1, 4)) for _ in range(baskets)]


@pytest.mark.parametrize("panes", [0, -1])
def test_a_window_needs_a_pane(panes):
    with pytest.raises(ValueError, match="panes"):
        WindowTree(panes=panes)


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_window_gives_an_empty_answer(kind):
    fields = {"weighted": {"top_k": 3}, "contrast": {"min_support": 0.5, "recent_panes": 1}}
    query = Query(kind=kind, **fields.get(kind, {"min_support": 0.5}))
    for tree in (WindowTree(panes=2), tree_of([["a"]], [], [[None]], size=2)):
        result = tree.mine(query, weights={"a": 1} if kind == "weighted" else None)
        assert (list(result), result.baskets, list(result.json_chunks(100))) == ([], 0, [])


def test_a_snapshot_describes_its_window_and_outlives_it():
    tree = tree_of([["a", "b"], []], [["b"], ["c"]])
    snapshot = tree.snapshot()
    for pane in names(5):
        tree.slide([[pane]])
    assert (snapshot.baskets, snapshot.items) == (3, 3)
    assert (tree.snapshot().baskets, tree.snapshot().items) == (2, 2)
    expected = [(("b",), 2), (("a",), 1), (("a", "b"), 1), (("c",), 1)]
    assert counts(snapshot.mine(EVERYTHING)) == expected


def test_a_result_outlives_its_window():
    tree = tree_of([["a"]])
    result = tree.mine(EVERYTHING)
    for pane in names(5):
        tree.slide([[pane]])
    assert counts(result) == [(("a",), 1)]


@pytest.mark.parametrize("bad", [["a", True], ["a", 1.5], "milk", {"items": ["a"]}, None])
def test_a_bad_basket_is_refused_and_the_window_stays_as_it_was(bad):
    tree = tree_of([["a"]])
    with pytest.raises(ValueError, match="basket"):
        tree.slide([["b"], bad])
    assert counts(tree.mine(EVERYTHING)) == [(("a",), 1)]


def test_baskets_may_be_tuples_or_sets_from_any_iterable():
    tree = tree_of(iter([("a", "b"), {"a", "b"}, frozenset("ab")]))
    assert counts(tree.mine(Query(kind="closed", min_count=1))) == [(("a", "b"), 3)]


@pytest.mark.parametrize("seed", range(5))
def test_hold_makes_the_window_exactly_the_given_trees(seed):
    random, items = Random(seed), names(30)
    contents = [random_pane(random, items[start : start + 8], 30) for start in range(0, 24, 2)]
    trees = [PaneTree.build(pack(baskets).baskets) for baskets in contents]
    window = WindowTree(panes=3)
    for _ in range(20):
        unused = random.sample(range(len(trees)), len(trees))
        chosen = [[unused.pop() for _ in range(random.randint(0, 3))] for _ in range(3)]
        snapshot = window.hold([[trees[number] for number in pane] for pane in chosen])
        panes = [[basket for number in pane for basket in contents[number]] for pane in chosen]
        assert snapshot.baskets == sum(map(len, panes))
        assert snapshot.items == len({item for pane in panes for basket in pane for item in basket})
        query = random_query(random, random.choice(KINDS[1:]), items, panes, (1, 2, 4))
        assert_right(snapshot, panes, query)


def test_snapshots_are_mined_on_other_threads_while_the_window_slides():
    random, items = Random(3), names(200)
    tree, panes, checks = WindowTree(panes=3), [], []
    with ThreadPoolExecutor(4) as pool:
        for start in range(0, 180, 6):
            panes = [*panes[-2:], random_pane(random, items[start : start + 14], 300)]
            tree.slide(panes[-1])
            for query in ({"kind": "closed", "top_k": 50}, {"kind": "maximal", "min_count": 4}):
                checks.append(pool.submit(assert_right, tree.snapshot(), panes, query))
    assert all(check.result() for check in checks)


def test_memory_stays_flat_over_ever_new_items_and_queries():
    tree, weights = WindowTree(panes=3), Weights({}, default=1.0)

    def allocated_after(panes):
        for pane in panes:
            tree.slide([["common", f"{pane:04}-{n}", f"{pane:04}-{n // 2}"] for n in range(300)])
            tree.mine(Query(kind="weighted", top_k=5, exclude=[str(pane)] * 200), weights=weights)
        gc.collect()
        return tracemalloc.get_traced_memory()[0], tree.snapshot().nbytes

    tracemalloc.start()
    try:
        early, late = allocated_after(range(80)), allocated_after(range(80, 380))
    finally:
        tracemalloc.stop()
    assert late[0] < early[0] + 200_000  # 90,000 more items have come and gone
    assert late[1] < 2 * early[1]
