"""However a stream is batched, interleaved and crashed, its windows are the model's."""

import random
from collections import Counter, defaultdict
from dataclasses import replace

import pytest

from consumer.panes import basket_buffer, builder, line_ids, replacing, sessions
from miner import Query
from tests.support.core import Core, ParallelCore, content, in_order
from tests.support.window_model import (
    count_windows,
    gathered,
    replaced_in_count_panes,
    time_windows,
)

START = 1_600_000_000_000
CLOSERS = 25
seeds = pytest.mark.parametrize("seed", range(16))


@pytest.fixture(autouse=True)
def small_steps_for_odd_seeds(monkeypatch, seed):
    if seed % 2:
        monkeypatch.setattr(builder, "MOST_SLIDES", 10)
        monkeypatch.setattr(basket_buffer, "MOST_TEXT_BYTES", 12)
        monkeypatch.setattr(basket_buffer, "WORTH_A_THREAD", 1)
        monkeypatch.setattr(sessions, "SMALLEST_COMPACTED_LOG", 2)
        monkeypatch.setattr(sessions, "FEWEST_LINES_TO_SWEEP", 2)
        monkeypatch.setattr(replacing, "SMALLEST_COMPACTED_LOG", 2)
        monkeypatch.setattr(line_ids, "FEWEST_BASKETS_TO_SWEEP", 2)


def a_basket(pick):
    return pick.sample("abcdef", pick.randint(1, 3))


def expected(windows):
    return [(last, in_order(panes)) for last, panes in windows.items()]


def close(core, time, key=None):
    """Enough later records on each partition to move time. Returns their time."""
    for partition in core.partitions:
        for number in range(CLOSERS):
            name = f"end {partition} {number}"
            core.write(["end"], time + 100_000, partition, key=key, basket_id=name, id=name)
    return time + 100_000


def timed_stream(core, pick, keys=(None,), jitter=900, by_id=False):
    """Out of order by up to `jitter`, with gaps. Returns the records, and the last time."""
    clock, stream = START, []
    for _ in range(150):
        clock += pick.choice([0, 50, 300, 300, 9000 if pick.random() < 0.2 else 10])
        items, time = a_basket(pick), clock - pick.randint(0, jitter)
        key, id = pick.choice(keys), pick.choice("xyz")
        partition = "xyz".index(id) if by_id else pick.choice(core.partitions)
        core.write(items, time, partition, key=key, basket_id=id)
        stream.append((items, time, key, id))
    return stream, close(core, clock, keys[0])


@seeds
def test_count_panes_name_their_offsets(seed):
    pick = random.Random(seed)
    panes, size = pick.randint(1, 4), pick.randint(1, 9)
    core = Core(partitions=3, panes=panes, pane_baskets=size)
    for time in range(120):
        core.write(a_basket(pick) if pick.random() < 0.9 else [], time, pick.choice([0, 0, 1, 2]))
    core.run_erratically(pick)

    total = sum(bool(items) for log in core.log.values() for items, *_ in log)
    assert (core.baskets, core.skipped["empty"]) == (total, 120 - total)
    assert [last for last, _ in core.seen()] == list(range(total // size))
    assert core.described()["pending"] == total % size
    for due, (last, held) in zip(core.published, core.seen(), strict=True):
        ranges = due.view.description["offsets"]
        named = [
            items for at, span in ranges.items() for items, *_ in core.log[int(at)][slice(*span)]
        ]
        assert ranges.keys() == {"0", "1", "2"}
        assert in_order([filter(None, named)]) == [sorted(b for pane in held for b in pane)]
        assert list(map(len, held)) == [size] * min(panes, last + 1)


@seeds
def test_count_panes_for_each_key(seed):
    pick = random.Random(seed)
    keys = ["k", "l\tm", "é"]
    core = Core(panes=2, pane_baskets=4, per_key=True)
    stream = [(pick.choice(keys), a_basket(pick)) for _ in range(100)]
    for key, items in stream:
        core.write(items, key=key)
    core.run_erratically(pick)
    for key in keys:
        baskets = [items for owner, items in stream if owner == key]
        assert core.seen(key) == expected(count_windows(baskets, 2, 4))
        assert core.described(key)["pending"] == len(baskets) % 4


@seeds
@pytest.mark.parametrize(
    ("make", "partitions", "keys"),
    [(Core, 3, (None,)), (Core, 1, ("k", "l")), (ParallelCore, 3, (None,))],
)
def test_time_panes(seed, make, partitions, keys):
    pick = random.Random(seed)
    panes, every = pick.randint(1, 4), pick.randint(1, 5)
    window = {"panes": panes, "pane_seconds": 1, "grace_seconds": 1, "per_key": len(keys) > 1}
    core = make(partitions, every=every, **window)
    stream, end = timed_stream(core, pick, keys)
    core.run_erratically(pick)
    assert not core.dead_letters
    for key in keys:
        baskets = [(time, items) for items, time, owner, _ in stream if owner == key]
        windows = time_windows(baskets, panes, 1000, (end - 1000) // 1000 - 1, every)
        if key is not None:  # a key whose window has drained starts afresh, with no empty panes
            assert [(n, [*filter(None, held)]) for n, held in core.seen(key)] == [
                (n, [*filter(None, held)]) for n, held in expected(windows)
            ]
        else:
            assert core.seen(key) == expected(windows)


@seeds
@pytest.mark.parametrize(
    ("make", "pane"),
    [(Core, {"pane_seconds": 1}), (Core, {"pane_baskets": 3}), (ParallelCore, {"pane_seconds": 1})],
)
def test_line_items(seed, make, pane):
    pick = random.Random(seed)
    core = make(3, gap=0.5, panes=3, grace_seconds=1, **pane)
    stream, end = timed_stream(core, pick, by_id=make is ParallelCore)
    core.run_erratically(pick)
    baskets = gathered([(time, id, items) for items, time, _, id in stream], 500)
    if "pane_seconds" in pane:
        windows = time_windows(baskets, 3, 1000, (end - 1000) // 1000 - 1)
    else:
        windows = count_windows([items for _, items in baskets], 3, 3)
    assert core.seen() == expected(windows)
    assert sum(each.baskets for each in getattr(core, "readers", [core])) == len(baskets)


@seeds
def test_line_items_for_each_key(seed):
    pick = random.Random(seed)
    core = Core(gap=0.5, panes=3, grace_seconds=1, pane_baskets=2, per_key=True)
    stream, _ = timed_stream(core, pick, keys=("k", "l"))
    core.run_erratically(pick)
    for key in "kl":
        lines = [(time, id, items) for items, time, owner, id in stream if owner == key]
        baskets = [items for _, items in gathered(lines, 500)]
        assert core.seen(key) == expected(count_windows(baskets, 3, 2))


@seeds
@pytest.mark.parametrize("gap", [None, 0.5])
def test_stragglers_and_late_records_depend_on_the_data_alone(seed, gap):
    outcomes = []
    for reading, make in enumerate([Core, Core, Core, ParallelCore, ParallelCore]):
        core = make(3, gap=gap, panes=3, pane_seconds=1, grace_seconds=0.2)
        stream, _ = timed_stream(core, random.Random(seed), jitter=9000, by_id=True)
        core.run_erratically(random.Random(reading))
        readers = getattr(core, "readers", [])
        letters = [letter for each in [core, *readers] for letter in each.dead_letters]
        if not gap:
            baskets = sum(each.baskets for each in [core, *readers])
            assert baskets + len(letters) == len(stream) + 3 * CLOSERS
        outcomes.append((core.seen(), sorted(letters)))
    assert all(outcome == outcomes[0] for outcome in outcomes)
    assert outcomes[0][1], "the stream should have late records"


def changing_orders(pick, count, recent):
    """(id, items with amounts or None): creations, redeliveries, updates and deletions."""
    stream, newest = [], 0
    for _ in range(count):
        chance, old = pick.random(), str(max(newest - pick.randint(0, recent), 0))
        amounts = {item: pick.randint(-3, 9) for item in a_basket(pick)}
        if chance < 0.6 or not stream:
            stream.append((str(newest := newest + 1), amounts))
        elif chance < 0.7:
            stream.append(pick.choice(stream[-5:]))
        else:
            stream.append((old, amounts if chance < 0.88 else None))
    return stream


def assert_holds(view, panes):
    """The view has these baskets in each pane, and each item's amounts add up as theirs do."""
    assert content(view) == in_order(panes)
    totals = Counter()
    for basket in (basket for pane in panes for basket in pane):
        totals.update(basket)
    if totals:
        result = view.snapshot.mine(Query(kind="utility", min_count=1, max_length=1))
        assert {row.items[0]: row.utility for row in result} == totals


@seeds
@pytest.mark.parametrize("keys", [(None,), ("k", "l")])
def test_an_id_counts_once_as_it_now_is_in_count_panes(seed, keys):
    pick = random.Random(seed)
    panes, size = pick.randint(1, 4), pick.randint(1, 6)
    core = Core(ids=True, panes=panes, pane_baskets=size, per_key=len(keys) > 1)
    stream = [(pick.choice(keys), *order) for order in changing_orders(pick, 200, 30)]
    for key, id, items in stream:
        core.write(items, key=key, id=id)
    core.run_erratically(pick)
    for key in keys:
        records = [(id, items) for other, id, items in stream if other == key]
        windows, now = replaced_in_count_panes(records, panes, size)
        views = [due.view for due in core.published if due.key == key]
        for view, window in zip(views, windows, strict=True):
            assert_holds(view, window)
        assert_holds(core.shard.view(key), now[:-1])
        assert core.described(key)["pending"] == len(now[-1])


@seeds
@pytest.mark.parametrize("make", [Core, ParallelCore])
def test_an_id_counts_once_as_it_now_is_in_time_panes(seed, make):
    pick = random.Random(seed)
    core = make(2, ids=True, panes=3, pane_seconds=1, grace_seconds=0)
    by_pane, windows = defaultdict(dict), {}
    for step, (id, items) in enumerate(changing_orders(pick, 300, 60)):
        pane = (time := START + 50 * step) // 1000
        if pane not in by_pane and by_pane:
            first = max(pane - 3, START // 1000)
            windows[pane - 1] = [[*filter(None, by_pane[n].values())] for n in range(first, pane)]
        for partition in core.partitions:  # so that each has got this far
            core.write(["tick"], time, partition, id=f"tick {partition} {step}")
            by_pane[pane][f"tick {partition} {step}"] = {"tick": 0}
        core.write(items, time, int(id) % 2, id=id)
        known = next(
            (by_pane[n] for n in range(pane - 3, pane + 1) if id in by_pane.get(n, ())), None
        )
        if known is not None:
            known[id] = items
        elif items:
            by_pane[pane][id] = items
    core.run_erratically(pick)
    assert [last for last, _ in core.seen()] == list(windows)
    for due, window in zip(core.published, windows.values(), strict=True):
        assert_holds(due.view, window)


@seeds
@pytest.mark.parametrize("pane", [{"pane_seconds": 1}, {"pane_baskets": 1}])
def test_a_basket_is_its_line_items_as_they_now_are(seed, pane):
    pick = random.Random(seed)
    core = Core(gap=0.3, ids=True, panes=1000, grace_seconds=0, **pane)
    lines = {}
    for step, (line, items) in enumerate(changing_orders(pick, 200, 40)):
        order = str(int(line) // 4 if pick.random() < 0.9 else 0)  # a few lines move
        core.write(items, START + 100 * step, basket_id=order if items else "", id=line)
        lines[line] = order, items
    close(core, START + 20_000)
    core.run_erratically(pick)
    orders = defaultdict(Counter)
    for order, items in lines.values():
        if items:
            orders[order].update(items)
    view = core.shard.view(None)
    whole = replace(view, panes=[[tree for pane in view.panes for tree in pane]], spans=[None])
    assert_holds(whole, [list(orders.values())])
