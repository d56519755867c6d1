import random
from datetime import UTC, datetime
from itertools import product

import pytest

from consumer.clock import epoch_ms
from consumer.panes import builder
from consumer.panes.partition_clock import SHORTEST_RUN
from miner import MAX_BASKET_ITEMS
from tests.support.core import NOW, Core, ParallelCore

START = 1_600_000_000_000  # 2020-09-13T12:26:40Z
FIRST_PANE = START // 10_000
MINUTE, YEAR = 60_000, 365 * 86_400_000


def core_of(partitions=1, make=Core, **settings):
    return make(partitions, **{"panes": 3, "pane_seconds": 10, "grace_seconds": 2} | settings)


def at(seconds):
    return START + round(seconds * 1000)


def establish(core, time, item="a", **fields):
    """Enough records at one time for their partition to believe it."""
    for _ in range(SHORTEST_RUN):
        core.send([item], time, **fields)


def sizes(core, key=None):
    return [sum(map(len, panes)) for _, panes in core.seen(key)]


def test_a_pane_is_sealed_when_the_watermark_reaches_its_end():
    core = core_of()
    establish(core, at(3))
    core.send(["b"], at(11.999))
    assert core.seen() == []
    assert core.described()["last_pane"] is None
    core.send(["c"], at(12))
    assert core.seen() == [(FIRST_PANE, [[["a"]] * SHORTEST_RUN])]
    assert core.described() == {
        "first_pane": FIRST_PANE,
        "last_pane": FIRST_PANE,
        "baskets": SHORTEST_RUN,
        "pending": 2,
        "start": "2020-09-13T12:26:40Z",
        "end": "2020-09-13T12:26:50Z",
        "offsets": None,
    }


def test_a_straggler_joins_its_pane_and_only_one_older_than_the_window_is_late():
    core = core_of()
    establish(core, at(1))
    for seconds in (11, 21, 31, 42):
        core.send(["on time"], at(seconds))
    published = len(core.published)
    core.send(["straggler"], at(10))
    core.send(["late"], at(9.999))
    assert core.current() == [[["on time"], ["straggler"]], [["on time"]], [["on time"]]]
    assert core.dead_letters == [(["late"], "late")]
    assert len(core.published) == published


def test_many_stragglers_make_few_trees():
    core = core_of()
    establish(core, at(1))
    core.send(["a"], at(13))
    for _ in range(200):
        core.send(["straggler"], at(2))
    (pane,) = core.shard.view(None).panes
    assert sum(map(len, pane)) == 200 + SHORTEST_RUN
    assert len(pane) <= 8


def test_a_future_record_is_refused_and_moves_nothing():
    core = core_of()
    establish(core, NOW - 1000)
    core.send(["future"], NOW + 3_600_001)
    assert core.dead_letters == [(["future"], "future")]
    assert core.seen() == []


def test_a_fast_clock_neither_passes_ours_nor_holds_its_partition_up():
    core = core_of(2)
    establish(core, NOW, partition=0)
    establish(core, NOW, partition=1)
    core.now += 12_000
    establish(core, NOW + 1_800_000, "fast", partition=0)
    core.send(["b"], core.now, partition=1)
    assert core.seen() == [(NOW // 10_000, [[["a"]] * 2 * SHORTEST_RUN])]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("reading", ["live", "lagging", "replayed", "a backfill with pauses"])
def test_no_rightly_stamped_record_is_lost_to_a_few_that_are_stamped_ahead(seed, reading):
    pick = random.Random(seed)
    pane_seconds, panes = pick.choice([(1, 3), (5, 2), (30, 4), (300, 12)])
    core = core_of(pick.randint(1, 3), pane_seconds=pane_seconds, panes=panes, grace_seconds=1)
    step, burst = pane_seconds * 1000 // pick.choice([10, 40]), pick.choice([1, 1, 5])
    if reading == "a backfill with pauses":
        burst = 1  # a burst that a pause follows can't be told from a real gap
    times = [START + step * number for number in range(1500)]
    firsts = pick.sample(range(len(times)), len(times) // 100 // burst)
    wrong = {first + n for first in firsts for n in range(burst)}
    lag = {"live": 0, "lagging": pick.choice([MINUTE, 50 * MINUTE, 180 * MINUTE])}.get(reading)
    core.now, ticked = times[-1] + 2 * YEAR, times[0]
    for number, time in enumerate(times):
        partition = pick.choice(core.partitions)
        if number in wrong:
            core.write(
                ["wrong"], time + round(MINUTE * (YEAR / MINUTE) ** pick.random()), partition
            )
        else:
            core.write(["right"], time - pick.randint(0, 900), partition)
        if reading == "live":
            core.now = time
            core.read(partition)
            core.tick(min(time - ticked, 2000) / 1000)
            ticked = time
        elif reading == "a backfill with pauses":
            core.read(partition)
            if number % 300 == 299 or number in wrong:
                core.wait(55) if number > 30 else core.tick()
    while core.unread():
        partition = pick.choice(core.unread())
        if lag is not None:
            core.now = max(times[core.builder.offsets[partition]] + lag, times[-1])
        core.read(partition, pick.choice([1, 20, 200]))
        core.tick()
        core.restart() if pick.random() < 0.05 else core.commit()
    core.wait(15)
    assert [letter for letter in core.dead_letters if letter != (["wrong"], "future")] == []
    assert core.baskets + len(core.dead_letters) == len(times)
    # No window was published after time had been carried past its records.
    last = (times[-1] // 1000) // pane_seconds
    assert max(pane for pane, _ in core.seen()) <= last + 1
    assert all(any(held) for _, held in core.seen())


def test_one_record_fifty_minutes_ahead_in_a_backlog_costs_nothing():
    core = core_of(pane_seconds=300, panes=12, grace_seconds=10)
    core.now = at(10_800)
    for second in range(10_800):
        core.write(["a"], core.now + 50 * MINUTE if second == 400 else at(second))
    core.read(0)
    core.commit()
    assert (core.baskets, core.dead_letters) == (10_800, [])


@pytest.mark.parametrize("make", [Core, ParallelCore])
@pytest.mark.parametrize(("time", "records"), [(at(3600), 3), (NOW, 1)], ids=["old", "live"])
def test_a_real_gap_moves_time_once_its_few_records_have_stood(make, time, records):
    core = core_of(make=make)
    for _ in range(SHORTEST_RUN):
        core.write(["before"], at(1))
    for _ in range(records):
        core.write(["after"], time)
    core.catch_up() if make is ParallelCore else core.read(0)
    core.wait(2)
    assert sizes(core) == [SHORTEST_RUN] * 3 + [0]


def test_a_gap_of_years_drains_the_window_then_gives_one_empty_result():
    core = core_of(pane_seconds=0.001, grace_seconds=0)
    establish(core, START - 40 * YEAR)
    establish(core, START, "b")
    assert sizes(core) == [SHORTEST_RUN] * 3 + [0]


def test_a_gap_drains_many_windows_a_few_at_a_time_and_leaves_nothing_of_them(monkeypatch):
    monkeypatch.setattr(builder, "MOST_SLIDES", 100)
    core = core_of(panes=30, per_key=True)
    for key in range(50):
        core.send(["a"], at(0), key=str(key))
    establish(core, at(0) + YEAR, "b", key="0")
    assert len(core.published) == 50 * 31
    assert core.most_due <= 200
    assert core.shard.window_keys() == ["0"]
    assert {name[0] for name in core.store.rows if "1" in name} == set()


def test_an_idle_partition_holds_no_one_back():
    core = core_of(2)
    establish(core, at(1))
    core.send(["b"], at(15))
    core.wait(9.5)
    assert core.seen() == []
    core.wait(0.5)
    assert sizes(core) == [SHORTEST_RUN]


def test_a_burst_into_idle_partitions_is_not_late_for_those_that_are_read_last():
    core = core_of(2)
    core.wait(20)
    for seconds in range(100):
        core.write(["a"], at(seconds), partition=0)
        core.write(["b"], at(seconds), partition=1)
    core.read(0)
    core.wait(3)
    core.read(1)
    core.commit()
    assert (core.baskets, core.dead_letters) == (200, [])


def test_a_partition_that_wakes_alone_waits_a_second_at_most():
    core = core_of(2)
    core.wait(20)
    establish(core, at(1))
    core.send(["b"], at(15))
    core.wait(1)
    assert sizes(core) == [SHORTEST_RUN]


def test_a_partition_with_records_that_can_not_be_read_yet_is_never_idle():
    core = core_of(2)
    core.write(["behind an open transaction"], at(2), partition=1)
    establish(core, at(100))
    core.wait(60)
    assert core.seen() == []


@pytest.mark.parametrize("make", [Core, ParallelCore])
def test_silence_seals_the_newest_pane_and_then_only_ages_the_view(make):
    core = core_of(make=make)
    core.write(["a"], at(1))
    core.catch_up() if make is ParallelCore else core.read(0)
    core.wait(10 + 10)
    assert core.seen() == []  # the watermark is at 1 - 2 + 10
    core.now += YEAR
    core.restart()
    core.wait(10)
    assert core.seen() == []  # only connected time counts
    core.wait(2)
    assert core.seen() == [(FIRST_PANE, [[["a"]]])]
    core.wait(10)
    assert core.current() == [[["a"]], []]
    core.wait(300)
    assert (core.current(), core.shard.has_aged_out) == ([[], [], []], True)
    core.restart()
    assert core.current() == [[], [], []]

    core.write(["b"], at(2))
    core.write(["c"], at(11))
    core.catch_up() if make is ParallelCore else core.read(0)
    core.wait(1)
    assert (sizes(core), core.dead_letters) == ([1], [])
    assert core.current() == [[["a"], ["b"]]]


@pytest.mark.parametrize("make", [Core, ParallelCore])
def test_silence_closes_the_last_basket_and_seals_it(make):
    core = core_of(2, make, gap=15)
    core.write(["a"], at(1), basket_id="1")
    core.write(["b"], at(2), basket_id="1")
    core.catch_up() if make is ParallelCore else core.read(0)
    core.wait(300)
    assert core.seen() == [(FIRST_PANE + 1, [[["a", "b"]]])]


def test_a_stalled_producers_line_items_still_make_one_basket():
    core = core_of(gap=1)
    core.send(["first"], at(1), basket_id="1")
    core.wait(25)
    core.send(["a"], at(3), basket_id="2")
    core.send(["b"], at(3.5), basket_id="2")
    core.send(["next"], at(18), basket_id="3")
    assert core.current() == [[["a", "b"], ["first"]]]


def test_a_partition_that_runs_ahead_waits_until_the_others_catch_up():
    core = core_of(2)
    establish(core, at(0), partition=0)
    establish(core, at(0), partition=1)
    for seconds in range(1, 100):
        core.send(["a"], at(seconds))
    assert core.builder.waiting_bytes[0] > 99 * 100
    assert core.builder.positions == {0: SHORTEST_RUN, 1: SHORTEST_RUN}
    establish(core, at(99), partition=1)
    assert core.builder.waiting_bytes == {0: 0, 1: 0}
    assert core.baskets == 99 + 3 * SHORTEST_RUN


def test_open_baskets_are_bounded_in_number_and_size():
    core = core_of(gap=5, open_baskets=2)
    core.send(list(map(str, range(MAX_BASKET_ITEMS))), at(0), basket_id="full")
    core.send(["one more"], at(0), basket_id="full")
    core.send(["a"], at(0), basket_id="second")
    core.send(["b"], at(0), basket_id="third")
    assert core.dead_letters == [(["one more"], "too_many_items"), (["b"], "too_many_open_baskets")]


def test_a_longer_window_does_not_claim_panes_that_have_left():
    core = core_of(panes=1)
    establish(core, at(1))
    for seconds in (11, 21, 22):
        core.send(["a"], at(seconds))
    core.window["panes"] = 3
    core.restart()
    core.send(["late"], at(2))
    assert core.described()["first_pane"] == FIRST_PANE + 1
    assert core.dead_letters == [(["late"], "late")]


@pytest.mark.parametrize(
    ("window", "start", "end"),
    [
        ({"pane_seconds": 604_800, "pane_origin": "2024-01-01"}, "03-25T00", "04-01T00"),
        ({"pane_seconds": 86_400, "pane_origin": "2001-01-01T06:00+02:00"}, "03-31T04", "04-01T04"),
        # London's clocks went forward that night, so its day had 23 hours.
        ({"pane_seconds": 86_400, "time_zone": "Europe/London"}, "03-31T00", "03-31T23"),
        ({"pane_seconds": 86_400, "time_zone": "America/New_York"}, "03-31T04", "04-01T04"),
    ],
)
def test_panes_can_be_aligned(window, start, end):
    core, noon = core_of(panes=1, **window), epoch_ms(datetime(2024, 3, 31, 12, tzinfo=UTC))
    establish(core, noon)
    establish(core, noon + 30 * 86_400_000)
    described = core.published[0].view.description
    assert (described["start"], described["end"]) == (f"2024-{start}:00:00Z", f"2024-{end}:00:00Z")
    assert described["baskets"] == SHORTEST_RUN


def test_the_owner_refuses_what_an_idle_reader_could_not_know_was_late():
    core = core_of(2, ParallelCore)
    core.wait(11)
    for second in range(100):
        core.write(["a"], at(second))
    core.catch_up()
    core.tick(0.5, {0: 100, 1: 0})
    core.tick(0.5, {0: 100, 1: 0})
    core.write(["late"], at(1), partition=1)
    core.catch_up()
    assert core.dead_letters == [(b'["late"]', "late")]


def test_the_owner_stops_for_baskets_that_span_partitions():
    core = core_of(2, ParallelCore, gap=1)
    for line in range(20):
        core.write(["a"], at(line), partition=line % 2, basket_id=str(line // 2))
    with pytest.raises(Exception, match="a basket's records must share a partition"):
        core.catch_up()


@pytest.mark.parametrize("make", [Core, ParallelCore])
def test_time_jumps_when_every_partition_ends_in_a_record_far_ahead(make):
    core = core_of(2, make, idle_seconds=1000)
    for partition, time in product((0, 1), [at(1)] * SHORTEST_RUN + [at(3600)]):
        core.write(["a"], time, partition)
    core.catch_up() if make is ParallelCore else core.run_erratically(random.Random(0))
    core.wait(3)
    assert sizes(core) == [2 * SHORTEST_RUN] * 3 + [0]


def test_a_lone_record_far_ahead_closes_the_last_basket_after_silence_and_makes_nothing_late():
    core = core_of(gap=600, panes=100)
    establish(core, at(1), basket_id="1")
    core.send(["b"], at(7200), basket_id="2")
    core.wait(11)
    assert sizes(core) == [1]
    core.send(["c"], at(2), basket_id="3")
    assert core.dead_letters == []


def test_a_partition_of_deletions_alone_holds_no_one_back():
    core = core_of(2, ids=True)
    for second in range(60):
        core.send(["a"], at(second), id=f"new {second}")
        core.send(None, at(second), partition=1, id=f"old {second}")
        core.wait(1)
    assert len(core.seen()) == 5


def test_the_owner_tells_its_readers_how_far_silence_has_gone():
    core = core_of(2, ParallelCore, gap=5, pane_seconds=60)
    for partition in core.partitions:
        core.write(["a"], core.now, partition, basket_id=str(partition))
    core.wait(100)
    assert sizes(core) == [2]
