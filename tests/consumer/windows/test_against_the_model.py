"""However a stream is batched, interleaved and crashed, its windows are the model's."""

import random

import pytest

from consumer.windows import intake
from tests.support.core import Core, in_order
from tests.support.window_model import count_windows, gathered, time_windows

START = 1_600_000_000_000
seeds = pytest.mark.parametrize("seed", range(25))


@pytest.fixture(autouse=True)
def small_steps_for_odd_seeds(monkeypatch, seed):
    if seed % 2:
        monkeypatch.setattr(intake, "MOST_SLIDES", 10)


def a_basket(pick):
    return pick.sample("abcdef", pick.randint(1, 3))


def expected(windows):
    return [(last, in_order(panes)) for last, panes in windows.items()]


def timed_stream(core, pick, partitions, keys=(None,), jitter=900):
    """Out of order by up to `jitter`, with gaps. Returns the records, and the last time."""
    clock, stream = START, []
    for _ in range(150):
        clock += pick.choice([0, 50, 300, 300, 9000 if pick.random() < 0.2 else 10])
        record = (
            a_basket(pick),
            clock - pick.randint(0, jitter),
            pick.choice(keys),
            pick.choice("xyz"),
        )
        core.write(*record[:2], pick.randrange(partitions), *record[2:])
        stream.append(record)
    for partition in range(partitions):
        core.write(["end"], clock + 100_000, partition, keys[0], "end")
    return stream, clock + 100_000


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
    core = Core(panes=2, pane_baskets=4, per_key=True)
    stream = [(pick.choice("klm"), a_basket(pick)) for _ in range(100)]
    for key, items in stream:
        core.write(items, key=key)
    core.run_erratically(pick)
    for key in "klm":
        baskets = [items for owner, items in stream if owner == key]
        assert core.seen(key) == expected(count_windows(baskets, 2, 4))
        assert core.described(key)["pending"] == len(baskets) % 4


@seeds
@pytest.mark.parametrize(("partitions", "keys"), [(3, (None,)), (1, ("k", "l"))])
def test_time_panes(seed, partitions, keys):
    pick = random.Random(seed)
    panes, every = pick.randint(1, 4), pick.randint(1, 5)
    window = {"panes": panes, "pane_seconds": 1, "grace_seconds": 1, "per_key": len(keys) > 1}
    core = Core(partitions, every=every, **window)
    stream, end = timed_stream(core, pick, partitions, keys)
    core.run_erratically(pick)
    assert not core.dead_letters
    for key in keys:
        baskets = [(time, items) for items, time, owner, _ in stream if owner == key]
        windows = time_windows(baskets, panes, 1000, (end - 1000) // 1000 - 1, every)
        assert core.seen(key) == expected(windows)


@seeds
@pytest.mark.parametrize("pane", [{"pane_seconds": 1}, {"pane_baskets": 3}])
def test_line_items(seed, pane):
    pick = random.Random(seed)
    core = Core(3, gap=0.5, panes=3, grace_seconds=1, **pane)
    stream, end = timed_stream(core, pick, 3)
    core.run_erratically(pick)
    baskets = gathered([(time, id, items) for items, time, _, id in stream], 500)
    if "pane_seconds" in pane:
        windows = time_windows(baskets, 3, 1000, (end - 1000) // 1000 - 1)
    else:
        windows = count_windows([items for _, items in baskets], 3, 3)
    assert core.seen() == expected(windows)
    assert core.baskets == len(baskets)


@seeds
def test_stragglers_and_late_records_depend_on_the_data_alone(seed):
    outcomes = []
    for reading in range(3):
        core = Core(3, panes=3, pane_seconds=1, grace_seconds=0.2)
        stream, _ = timed_stream(core, random.Random(seed), 3, jitter=6000)
        core.run_erratically(random.Random(reading))
        assert core.baskets + len(core.dead_letters) == len(stream) + 3
        outcomes.append((core.seen(), sorted(core.dead_letters)))
    assert outcomes[0] == outcomes[1] == outcomes[2]
    assert outcomes[0][1], "the stream should have late records"
