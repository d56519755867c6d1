"""Windows that need many words of bits, several threads, and both sparse and dense searches."""

from random import Random

import pytest

from miner import Query, WindowTree
from tests.miner.helpers import assert_right, counts, names, tree_of
from tests.miner.queries import KINDS, random_query, random_weights
from tests.support import oracle


def dense(random):
    items = names(10)
    chances = [random.choice((0.3, 0.6, 0.9, 0.99, 1)) for _ in items]
    return items, lambda: [i for i, p in zip(items, chances, strict=True) if random.random() < p]


def sparse(random):
    items = names(400)
    popularity = [1 / rank for rank in range(1, len(items) + 1)]
    return items, lambda: random.choices(items, popularity, k=random.randint(1, 6))


def hub(random):
    """One item in nearly every basket, beside hundreds of equally rare ones."""
    items = names(300)
    return items, lambda: items[: random.random() < 0.95] + random.sample(items, 3)


def bundles(random):
    """Few distinct baskets, each many times, and items that only come together."""
    items = names(90)
    groups = [random.sample(items[: 6 + 5 * n], random.randint(1, 4)) for n in range(18)]
    return items, lambda: random.choice(groups[:4]) + random.choice(groups)


SHAPES = (dense, sparse, hub, bundles)


def check_stream(shape, kind, seed, pane_sizes=(1, 63, 64, 65, 300, 700)):
    """Slide and query, and give the number of patterns compared."""
    random = Random(f"{shape.__name__} {kind} {seed}")
    items, basket = shape(random)
    size = random.randint(2, 4)
    tree, panes, compared = WindowTree(panes=size), [], 0
    for _ in range(size + 2):
        habit = random.sample(items[:8], 2)  # differs by pane, so that there are contrasts
        pane = [
            basket() + (habit if random.random() < 0.4 else [])
            for _ in range(random.choice(pane_sizes))
        ]
        tree.slide(pane)
        panes = [*panes, pane][-size:]
        baskets = sum(map(len, panes))
        thresholds = (1, 2, 5, 1 + baskets // 100, 1 + baskets // 10)
        for threads in (1, 3):
            weights, default = random_weights(random, items) if kind == "weighted" else ({}, None)
            query = random_query(random, kind, items, panes, thresholds, weights.values())
            print(query, threads)
            compared += len(
                assert_right(tree.snapshot(), panes, query, weights or None, default, threads)
            )
    return compared


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_window_matches_the_oracle(shape, kind):
    seeds = range(4 if kind == "contrast" else 2)  # most contrasts are empty
    assert sum(check_stream(shape, kind, seed) for seed in seeds) > 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [dense, bundles])
@pytest.mark.usefixtures("eager_threads")
def test_windows_of_many_thousand_baskets_match_the_oracle(shape, kind):
    assert check_stream(shape, kind, seed=0, pane_sizes=(4097, 9000)) > 0


def check_standing_query(kind, seed):
    """One top-k query while the data changes under it, so that the last answer misleads."""
    random, items = Random(seed), names(400)
    query = random_query(random, kind, items, [[items]], (1,))
    query["top_k"] = random.choice((1, 5, 30))
    query.pop("min_support", None)
    query |= {} if kind == "weighted" else {"min_count": 1}
    tree, panes = WindowTree(panes=2), []
    for _ in range(8):
        _, basket = random.choice(SHAPES)(random)
        panes = [*panes[-1:], [basket() for _ in range(random.choice((0, 3, 40, 200)))]]
        tree.slide(panes[-1])
        weights, default = random_weights(random, items) if kind == "weighted" else ({}, None)
        print(query)
        assert_right(tree.snapshot(), panes, query, weights or None, default)


@pytest.mark.parametrize("kind", ["weighted", "closed", "frequent", "maximal"])
@pytest.mark.parametrize("seed", range(5))
def test_a_standing_query_follows_abrupt_changes(kind, seed):
    check_standing_query(kind, seed)


def check_ties(kind, seed, width=13):
    """A few wide baskets: thousands of patterns share each score."""
    random, items = Random(seed), names(width + 4)
    panes = [[random.sample(items, width) for _ in range(random.randint(1, 3))]]
    snapshot = tree_of(*panes).snapshot()
    weights, default = random_weights(random, items) if kind == "weighted" else ({}, None)
    query = random_query(random, kind, items, panes, (1,), weights.values())
    query["top_k"] = random.choice((1, 7, 100, 1500))
    print(query)
    assert_right(snapshot, panes, query, weights or None, default)


@pytest.mark.parametrize("kind", ["frequent", "weighted"])
@pytest.mark.parametrize("seed", range(8))
def test_top_k_among_thousands_of_ties(kind, seed):
    check_ties(kind, seed)


@pytest.mark.parametrize("kind", ["closed", "maximal"])
@pytest.mark.parametrize("seed", range(4))
def test_patterns_of_hundreds_of_items(kind, seed):
    """Putting many items in each item's place changes no closed or maximal pattern's count."""
    random = Random(seed)
    clones = {item: names(random.choice((1, 30, 70)), item) for item in "abcdefgh"}
    baskets = [random.sample(sorted(clones), random.randint(1, 7)) for _ in range(80)]

    def cloned(items):
        return tuple(clone for item in items for clone in clones[item])

    short = oracle.answer([baskets], {"kind": kind, "min_count": 3})
    expected = [(cloned(pattern["items"]), pattern["count"]) for pattern in short]
    tree = tree_of([cloned(basket) for basket in baskets])
    assert counts(tree.mine(Query(kind=kind, min_count=3))) == expected
    long = [pattern for pattern in expected if len(pattern[0]) >= 65]
    assert counts(tree.mine(Query(kind=kind, min_count=3, min_length=65, top_k=7))) == long[:7]


@pytest.mark.parametrize("kind", ["weighted", "frequent", "rules"])
def test_short_patterns_of_wide_baskets(kind):
    random, items = Random(0), names(150)
    panes = [[random.sample(items, 100) for _ in range(20)] for _ in range(2)]
    weights = {item: random.randint(1, 9) / 10 for item in items} if kind == "weighted" else None
    threshold = {"min_weighted_count": 12} if weights else {"min_count": 20}
    query = {"kind": kind, "max_length": 2, **threshold}
    assert len(assert_right(tree_of(*panes).snapshot(), panes, query, weights)) > 1000


def test_more_items_and_baskets_than_sixteen_bits_can_number():
    pane = [["common", f"i{n}", f"i{n + 1}"] for n in range(70_000)] + [["x", "y"]] * 70_000
    tree = tree_of(pane)
    result = tree.mine(Query(kind="closed", min_count=2))
    assert counts(result[:2]) == [(("common",), 70_000), (("x", "y"), 70_000)]
    assert counts(result[2:]) == sorted((("common", f"i{n}"), 2) for n in range(1, 70_000))


@pytest.mark.parametrize("kind", ["weighted", "closed", "frequent", "maximal", "rules"])
@pytest.mark.usefixtures("eager_threads")
def test_the_answer_ignores_pane_boundaries_arrival_order_and_threads(kind):
    random = Random(1)
    items, basket = sparse(random)
    baskets = [basket() for _ in range(20_000)]
    weights = {item: random.randint(1, 9) / 10 for item in items} if kind == "weighted" else None
    threshold = {"min_weighted_count": 1} if weights else {"min_count": 2}
    query = Query(kind=kind, top_k=3000, **threshold)
    answers = set()
    for panes, threads in ((1, 1), (7, 2), (50, 8)):
        random.shuffle(baskets)
        snapshot = tree_of(*(baskets[start::panes] for start in range(panes))).snapshot()
        result = snapshot.mine(query, weights, threads=threads)
        assert len(result) == 3000
        answers.add(b"".join(result.json_chunks(10**7)))
    assert len(answers) == 1
