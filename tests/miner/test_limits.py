"""Hopeless queries end, and hard ones with small answers don't become hopeless.

Deadlines are generous: they tell "at once" from "never", and measure nothing.
"""

import gc
import subprocess
import sys
import threading
import time
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import chain
from random import Random
from unittest.mock import Mock

import pytest
from numba.core.compiler_lock import global_compiler_lock

from miner import Cancelled, LimitExceeded, Query
from miner.budget import Budget
from miner.search import parallel
from miner.search.parallel import ParallelSearch
from tests.miner.helpers import counts, mine, names, tree_of

PATIENCE = 10
WIDE = names(1000)
ENDLESS = {"min_count": 2, "min_length": 45, "timeout_seconds": 600}


@pytest.fixture(scope="module")
def noise():
    """Coin flips: astronomically many patterns, and no quick way to rule out long ones."""
    random, items = Random(0), names(120)
    return tree_of([random.sample(items, 60) for _ in range(20_000)]).snapshot()


def endless(**fields):
    return Query(**{"kind": "closed", **ENDLESS, "min_count": 5, **fields})


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as pool:
        yield pool


@pytest.fixture
def cancel(pool):
    """Set when the test ends, so that a failure leaves nothing running."""
    event = threading.Event()
    yield event
    event.set()


@pytest.mark.parametrize(
    "query",
    [
        {"kind": "closed", "min_count": 1},
        {"kind": "closed", "top_k": 10},
        {"kind": "closed", "top_k": 10, "min_length": 500},
        {"kind": "maximal", "min_count": 2},
    ],
)
def test_a_wide_basket_twice_is_one_pattern(query):
    assert counts(mine([WIDE] * 2, **query, timeout_seconds=PATIENCE)) == [(tuple(WIDE), 2)]


@pytest.mark.parametrize("kind", ["frequent", "weighted"])
def test_the_top_of_a_wide_basket_is_its_first_prefixes(kind):
    weights = dict.fromkeys(WIDE, 0.7) if kind == "weighted" else None
    result = mine([WIDE] * 2, weights, kind=kind, top_k=100, timeout_seconds=PATIENCE)
    assert counts(result) == [(tuple(WIDE[:length]), 2) for length in range(1, 101)]


def test_ties_among_computed_weights_need_not_all_be_listed():
    weights = dict.fromkeys(WIDE, 1 / 3) | {WIDE[0]: 0.1}
    result = mine([WIDE] * 2, weights, kind="weighted", top_k=100, timeout_seconds=PATIENCE)
    assert counts(result) == [(tuple(WIDE[1 : 1 + length]), 2) for length in range(1, 101)]


def test_the_longest_patterns_of_a_wide_basket_need_no_search_of_the_rest():
    result = mine(
        [WIDE] * 2, kind="frequent", min_count=2, min_length=999, timeout_seconds=PATIENCE
    )
    assert len(result) == 1001


@pytest.mark.parametrize("kind", ["frequent", "rules"])
def test_all_of_a_wide_basket_is_refused(kind):
    with pytest.raises(LimitExceeded, match=r"min_count|max_length|top_k"):
        mine([WIDE] * 2, kind=kind, min_count=2)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_refusal_takes_bounded_memory():
    program = """if True:
        from miner import LimitExceeded, Query, WindowTree
        tree = WindowTree(panes=1)
        tree.slide([list(range(5000))] * 2)
        try:
            tree.mine(Query(kind="frequent", min_count=2, max_patterns=10**12))
        except LimitExceeded:
            print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    peak_kilobytes = int(subprocess.check_output([sys.executable, "-c", program], timeout=120))
    assert peak_kilobytes < 2_000_000


@pytest.mark.parametrize(
    "query",
    [
        {"kind": "frequent", "min_count": 1},
        {"kind": "frequent", "min_count": 1, "min_length": 4},
        {"kind": "frequent", "top_k": 10**9},
        {"kind": "closed", "top_k": 7},
        {"kind": "closed", "min_count": 1},
        {"kind": "maximal", "min_count": 3},
        {"kind": "rules", "min_count": 1, "min_confidence": 1, "max_length": 2},
        {"kind": "rules", "min_count": 1, "top_k": 5},
        {"kind": "weighted", "min_weighted_count": 2},
        {"kind": "contrast", "min_count": 1, "recent_panes": 1},
    ],
    ids=str,
)
def test_max_patterns_is_inclusive_and_counts_only_the_answer(query):
    random = Random(2)
    older = [random.sample("abcdefgh", 4) for _ in range(40)]
    tree = tree_of(older, [list("axy")] * 40 + older[:5])
    default = {"default_weight": 0.5} if query["kind"] == "weighted" else {}
    whole = list(tree.mine(Query(**query), **default))
    assert len(whole) > 1
    assert list(tree.mine(Query(**query, max_patterns=len(whole)), **default)) == whole
    with pytest.raises(LimitExceeded, match="max_patterns"):
        tree.mine(Query(**query, max_patterns=len(whole) - 1), **default)


def test_max_bytes_bounds_the_json():
    snapshot, query = tree_of([names(12)]).snapshot(), Query(kind="frequent", min_count=1)
    (whole,) = snapshot.mine(query).json_chunks(10**9)
    assert len(snapshot.mine(query, max_bytes=2 * len(whole))) == 4095
    with pytest.raises(LimitExceeded, match="bytes"):
        snapshot.mine(query, max_bytes=len(whole) - 100)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kind", ["closed", "frequent", "maximal", "rules"])
def test_the_timeout_ends_an_endless_search(noise, pool, cancel, kind, threads):
    query = endless(kind=kind, timeout_seconds=0.1)
    with pytest.raises(LimitExceeded, match="timeout_seconds"):
        pool.submit(noise.mine, query, threads=threads, cancel=cancel).result(PATIENCE)


def test_a_weighted_top_k_among_very_many_rare_items(pool, cancel):
    baskets = [[f"{basket}-{place}" for place in range(5)] for basket in range(60_000)]
    random = Random(0)
    weights = {item: random.randint(100, 900) / 1000 for basket in baskets for item in basket}
    query = Query(kind="weighted", top_k=1, min_length=3)
    result = pool.submit(tree_of(baskets).mine, query, weights, cancel=cancel).result(PATIENCE)
    best = max(sum(sorted(map(weights.get, basket))[-3:]) / 3 for basket in baskets)
    assert result[0].weighted_count == pytest.approx(best)


def test_the_maximal_patterns_of_wide_baskets_at_a_count_of_one_are_the_baskets():
    random = Random(0)
    baskets = [tuple(sorted(random.sample(names(3000), 600))) for _ in range(60)]
    parts = [basket[:300] for basket in baskets]
    query = Query(kind="maximal", min_count=1, timeout_seconds=PATIENCE)
    result = tree_of(baskets + parts, baskets[:5]).mine(query)
    assert dict(counts(result)) == Counter(baskets + baskets[:5])


def test_the_maximal_patterns_of_a_million_rows_of_a_table_at_a_count_of_one():
    random, columns = Random(0), [names(20, column) for column in "abcd"]
    rows = list(zip(*(random.choices(values, k=1_000_000) for values in columns), strict=True))
    result = mine(rows, kind="maximal", min_count=1, top_k=1, timeout_seconds=PATIENCE)
    assert result[0].count == max(Counter(rows).values())


def test_a_query_that_is_already_cancelled_does_not_run(noise, cancel):
    cancel.set()
    with pytest.raises(Cancelled):
        noise.mine(endless(timeout_seconds=PATIENCE), cancel=cancel)


def test_endless_queries_hold_up_no_other_and_can_be_cancelled(noise, pool, cancel):
    stuck = [pool.submit(noise.mine, endless(), cancel=cancel) for _ in range(4)]
    assert not wait(stuck, timeout=0.2).done
    easy = Query(kind="frequent", min_count=1, max_length=2)
    assert len(pool.submit(noise.mine, easy).result(3 * PATIENCE)) == 120 + 120 * 119 // 2
    assert not any(query.done() for query in stuck)
    cancel.set()
    for query in stuck:
        with pytest.raises(Cancelled):
            query.result(PATIENCE)


def test_a_compile_that_another_thread_has_not_finished_is_not_charged_to_a_query():
    query = Query(kind="closed", top_k=1)
    before = Budget(query, None, None, None)
    with ThreadPoolExecutor(1) as other:
        other.submit(global_compiler_lock.acquire).result()
        try:
            spent = before.seconds_spent
            time.sleep(0.05)
            assert before.seconds_spent == spent
            meanwhile = Budget(query, None, None, None)
        finally:
            other.submit(global_compiler_lock.release).result()
    assert 0 <= meanwhile.seconds_spent <= before.seconds_spent


def test_time_spent_compiling_is_not_charged_to_a_query():
    budget = Budget(Query(kind="closed", top_k=1, timeout_seconds=1), None, None, None)
    with global_compiler_lock:
        time.sleep(1.1)
    budget.check_time()
    assert budget.seconds_spent < 1
    time.sleep(1.1)
    with pytest.raises(LimitExceeded, match="timeout_seconds"):
        budget.check_time()


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kind", ["frequent", "rules"])
def test_a_refused_query_frees_its_memory_without_the_garbage_collector(kind, threads):
    tree = tree_of([names(40)] * 2)
    query = Query(kind=kind, min_count=1, max_patterns=100_000, max_length=5)

    def refuse():
        with suppress(LimitExceeded):
            tree.mine(query, threads=threads)
            pytest.fail("it should have been refused")

    refuse()
    gc.disable()
    tracemalloc.start()
    try:
        refuse()
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < peak / 20


def test_too_many_patterns_gets_only_advice_that_makes_them_fewer():
    with pytest.raises(LimitExceeded) as refusal:
        mine([names(6)], kind="frequent", min_count=1, min_length=2, examples=1, max_patterns=3)
    assert "lower max_length" in str(refusal.value)
    assert "lower min_length" not in str(refusal.value)
    assert "examples" not in str(refusal.value)


def test_an_interrupt_while_waiting_for_a_helper_stops_the_helper(noise, monkeypatch):
    helpers, walk, start = [], ParallelSearch._walk, parallel.threads.start

    def leave_it_to_a_helper(search, walker):
        if threading.current_thread() is not caller:
            walk(search, walker)
            return
        helpers.append(start(search._work, walker))
        search._helpers.append(interrupted := Mock(wraps=helpers[0]))
        interrupted.result.side_effect = chain([KeyboardInterrupt], iter(helpers[0].result, 0))

    caller = threading.current_thread()
    monkeypatch.setattr(ParallelSearch, "_walk", leave_it_to_a_helper)
    with pytest.raises(KeyboardInterrupt):
        noise.mine(endless(timeout_seconds=3 * PATIENCE), threads=2)
    assert helpers[0].done()
