"""Queries that are asked again as the window moves, and answered from the patterns they kept."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from miner import PaneTree, Query, Weights, WindowTree, budget, pack
from miner.kinds import common
from miner.standing import kept, learning, memory
from tests.miner.helpers import assert_right, names, tree_of
from tests.miner.queries import random_query, random_weights
from tests.support.conditions import random_condition

ITEMS = names(12)
PANES = 30


@pytest.fixture
def calls(monkeypatch):
    """Keep patterns however little time that saves, and count what comes of it."""
    monkeypatch.setattr(memory, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(memory, "_SECONDS_A_PATTERN", 1e-12)
    monkeypatch.setattr(memory, "_ALLOWANCE", 1e9)
    monkeypatch.setattr(learning, "_BYTES_AN_ENTRY", 1)
    calls, find, learn = Counter(), kept.KeptPatterns.find, memory.learn

    def counted_find(*arguments):
        outcome = find(*arguments)
        calls["answered" if outcome else "unsure"] += 1
        return outcome

    def counted_learn(*arguments):
        calls["learnt"] += 1
        return learn(*arguments)

    def counted_relearn(*arguments, relearn=kept.relearn):
        learnt = relearn(*arguments)
        calls["mended"] += learnt is not None
        return learnt

    monkeypatch.setattr(kept, "relearn", counted_relearn)
    monkeypatch.setattr(kept.KeptPatterns, "find", counted_find)
    monkeypatch.setattr(memory, "learn", counted_learn)
    return calls


class Stream:
    """A window that drifts, has bursts, and gets stragglers and updates in its older panes."""

    def __init__(self, random):
        self.random, self.tree, self.panes = random, WindowTree(PANES), []
        self.popularity = [random.random() ** 2 + 0.01 for _ in ITEMS]
        self.habits = [random.sample(ITEMS, 3) for _ in range(3)]
        self.panes = [[self._part(20)] for _ in range(PANES)]

    def _part(self, size, extra=()):
        random = self.random
        baskets = [
            random.choices(ITEMS, self.popularity, k=3)
            + random.choice([*self.habits, [], []])
            + list(extra)
            for _ in range(size)
        ]
        return baskets, PaneTree.build(pack(baskets).baskets)

    def step(self):
        """The new snapshot, and its panes' baskets."""
        random, chance = self.random, self.random.random()
        self.popularity[random.randrange(len(ITEMS))] = random.random() ** 2 + 0.01
        if chance < 0.1:
            random.choice(self.panes).append(self._part(3))
        elif chance < 0.2:
            self.panes[random.randrange(PANES)] = [self._part(15)]
        elif chance < 0.25:
            self.panes = [*self.panes[1:], list(random.choice(self.panes))]
        elif chance < 0.45:
            burst = random.sample([*ITEMS, "new", "newer"], random.randint(1, 3))
            self.panes = [*self.panes[1:], [self._part(random.choice((20, 60)), burst)]]
        else:
            self.panes = [*self.panes[1:], [self._part(20)] if chance < 0.95 else []]
        snapshot = self.tree.hold([[tree for _, tree in pane] for pane in self.panes])
        return snapshot, [[b for baskets, _ in pane for b in baskets] for pane in self.panes]


@pytest.mark.parametrize("kind", ["closed", "weighted", "frequent", "maximal", "rules"])
@pytest.mark.parametrize("pairs_a_block", [0, 10**9], ids=["vectors", "pairs"])
def test_kept_answers_match_the_oracle(calls, monkeypatch, kind, pairs_a_block):
    monkeypatch.setattr(learning, "_PAIRS_A_BLOCK", pairs_a_block)
    monkeypatch.setattr(learning, "_DEVIATIONS", 1)  # so little slack that every bound is tried
    for seed in range(10):
        random = Random(f"{kind} {pairs_a_block} {seed}")
        stream, history = Stream(random), []
        weights, default = random_weights(random, ITEMS) if kind == "weighted" else ({}, None)
        query = random_query(random, kind, ITEMS, [[0] * 20] * PANES, (40, 90), weights.values())
        query.pop("include", None)
        if "top_k" in query:
            query["top_k"] = min(query["top_k"], 40)
        if random.random() < 0.3:
            query["where"] = random_condition(random, ITEMS, depth=1)
        print(query)
        for _ in range(20):
            history.append(stream.step())
            if weights and random.random() < 0.2:
                weights = weights | {random.choice(ITEMS): random.choice([*weights.values()]) * 2}
                weights.pop(random.choice(ITEMS), None)
            snapshot, panes = random.choice(history[-3:]) if random.random() < 0.3 else history[-1]
            assert_right(snapshot, panes, query, weights or None, default)
    assert calls["answered"] > calls["learnt"] + 30
    assert calls["unsure"] > 3


def steady_panes(count, seed=0):
    random = Random(seed)
    popularity = [1 / rank for rank in range(1, 41)]
    return [[random.choices(names(40), popularity, k=5) for _ in range(400)] for _ in range(count)]


@pytest.mark.parametrize(
    "query",
    [
        Query(kind="closed", top_k=20, min_length=2),
        Query(kind="weighted", top_k=20),
        Query(kind="rules", min_support=0.05),
    ],
    ids=lambda query: query.kind,
)
def test_a_steady_stream_is_learnt_once(calls, query):
    panes, weights = steady_panes(3 * PANES), Weights({"i0000": 0.5, "i0007": 3}, default=1)
    tree = tree_of(*panes[:PANES])
    for pane in panes[PANES:]:
        tree.slide(pane)
        tree.mine(query, weights)
    assert calls == {"learnt": 1, "answered": 2 * PANES - 1}


@pytest.mark.parametrize("kind", ["closed", "weighted", "frequent", "maximal", "rules"])
@pytest.mark.parametrize("pairs_a_block", [0, 10**9], ids=["vectors", "pairs"])
def test_a_few_items_that_surge_are_mined_again_alone(calls, monkeypatch, kind, pairs_a_block):
    monkeypatch.setattr(learning, "_PAIRS_A_BLOCK", pairs_a_block)
    monkeypatch.setattr(learning, "_DEVIATIONS", 3)
    random, panes = Random(0), steady_panes(3 * PANES, seed=1)
    items = [*names(40), "new", "newer", "newest"]
    weights = {item: random.randint(5, 15) / 10 for item in items} if kind == "weighted" else None
    threshold = {"top_k": 400} if kind in ("closed", "weighted") else {"min_count": 200}
    query, tree = Query(kind=kind, **threshold), tree_of(*panes[:PANES])
    for start, pane in enumerate(panes[PANES:], 1):
        if weights and start == 45:
            weights = dict.fromkeys(items, 1)  # which is mined by count
        if start % 10 == 1:
            bundle = random.sample(items[-12:], 3)
        for basket in pane[: random.randrange(80)]:
            basket += random.sample(bundle, random.randint(2, 3))
        tree.slide(pane)
        afresh = tree_of(*panes[start:][:PANES])
        assert list(tree.mine(query, weights)) == list(afresh.mine(query, weights))
    assert calls["mended"] >= 3


def test_an_item_that_loses_its_weight_leaves_the_kept_patterns(calls):
    panes, query = steady_panes(PANES + 4), {"kind": "weighted", "min_weighted_count": 500}
    tree, weights = tree_of(*panes[:PANES]), dict.fromkeys(names(40), 1)
    for start, pane in enumerate(panes[PANES:], 1):
        tree.slide(pane)
        assert_right(tree.snapshot(), panes[start:][:PANES], query, weights)
        weights.pop(names(40)[start])
    assert calls == {"learnt": 1, "answered": 3}


@pytest.mark.usefixtures("calls")
def test_what_is_kept_is_counted_and_is_freed_on_demand_or_once_the_query_stops():
    panes, query = steady_panes(PANES), Query(kind="closed", top_k=20)
    tree = tree_of(*panes)

    def learn():
        for pane in panes[:2]:
            tree.slide(pane)
            tree.mine(query)
        assert 0 < tree.kept_bytes < tree.snapshot().nbytes

    learn()
    tree.forget()
    assert tree.kept_bytes == 0
    learn()
    before = tree.kept_bytes
    tree.slide(panes[0])
    assert tree.kept_bytes > before  # the pane that left is yet to be counted out
    for pane in panes[:5]:
        tree.slide(pane)
    assert tree.kept_bytes == 0


@pytest.mark.parametrize("fruitless", ["learn", "follow"])
def test_fruitless_attempts_cost_a_small_share_of_the_time(monkeypatch, fruitless):
    """On a clock that only the work moves: a search takes a second, and each attempt two."""
    seconds, search = [0.0], common.find_best

    def taking(cost, work):
        def timed(*arguments):
            seconds[0] += cost
            return work(*arguments)

        return timed

    monkeypatch.setattr(budget, "working_seconds", lambda: seconds[0])
    monkeypatch.setattr(common, "find_best", taking(1, search))
    if fruitless == "learn":
        monkeypatch.setattr(memory, "learn", taking(2, lambda *_: None))
    else:
        monkeypatch.setattr(memory, "learn", taking(1, memory.learn))
        monkeypatch.setattr(kept.KeptPatterns, "follow", taking(2, kept.KeptPatterns.follow))
    panes = steady_panes(PANES)
    tree = tree_of(*panes)
    for pane in panes * 5:
        tree.slide(pane)
        tree.mine(Query(kind="closed", top_k=20))
    assert 1 < seconds[0] / (5 * PANES) < 1.1


def test_threads_may_ask_one_query_of_different_snapshots(calls):
    panes, query = steady_panes(2 * PANES), Query(kind="closed", top_k=30)
    tree, asked = tree_of(*panes[:PANES]), []
    with ThreadPoolExecutor(3) as pool:
        for pane in panes[PANES:]:
            tree.slide(pane)
            asked.append(pool.submit(tree.snapshot().mine, query))
            if len(asked) % 4:
                asked[-1].result()
    for start, future in enumerate(asked, 1):
        assert list(future.result()) == list(tree_of(*panes[start:][:PANES]).mine(query))
    assert calls["answered"]


def test_a_snapshot_from_before_the_kept_items_came_is_answered(calls):
    panes, query = steady_panes(PANES), Query(kind="closed", top_k=20)
    tree = tree_of(*panes)
    older = tree.snapshot()
    for pane in panes[:3]:
        tree.slide([[*basket, "new"] for basket in pane * 2])
        tree.mine(query)
    assert calls["learnt"]
    assert list(older.mine(query)) == list(tree_of(*panes).mine(query))


@pytest.mark.usefixtures("calls")
def test_a_condition_that_no_basket_meets_stays_an_empty_answer():
    panes, query = steady_panes(PANES), Query(kind="weighted", min_weighted_count=5, where="a = 1")
    tree = tree_of(*panes)
    for pane in panes[:3]:
        tree.slide(pane)
        assert not tree.mine(query, {"i0000": 2}, default_weight=1)


@pytest.mark.usefixtures("calls")
def test_a_limit_that_only_learning_passes_fails_no_query(monkeypatch):
    def too_much(task, *_):
        task.scope.budget.check_memory(2**40)

    monkeypatch.setattr(memory, "learn", too_much)
    panes, query = steady_panes(PANES), Query(kind="closed", top_k=20)
    tree = tree_of(*panes)
    for pane in panes[:3]:
        tree.slide(pane)
        assert len(tree.mine(query)) == 20
