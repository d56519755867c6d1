from consumer.windows import event_clock, intake
from miner import MAX_BASKET_ITEMS
from tests.support.core import NOW, Core

START = 1_600_000_000_000  # 2020-09-13T12:26:40Z
FIRST_PANE = START // 10_000
YEAR = 365 * 86_400_000


def core_of(partitions=1, **settings):
    return Core(partitions, **{"panes": 3, "pane_seconds": 10, "grace_seconds": 2} | settings)


def at(seconds):
    return START + round(seconds * 1000)


def test_a_pane_is_sealed_when_the_watermark_reaches_its_end():
    core = core_of()
    core.send(["a"], at(3))
    core.send(["b"], at(11.999))
    assert core.seen() == []
    assert core.described()["last_pane"] is None
    core.send(["c"], at(12))
    assert core.seen() == [(FIRST_PANE, [[["a"]]])]
    assert core.described() == {
        "first_pane": FIRST_PANE,
        "last_pane": FIRST_PANE,
        "baskets": 1,
        "pending": 2,
        "start": "2020-09-13T12:26:40Z",
        "end": "2020-09-13T12:26:50Z",
        "offsets": None,
    }


def test_a_straggler_joins_its_pane_and_only_one_older_than_the_window_is_late():
    core = core_of()
    for seconds in (1, 11, 21, 31, 42):
        core.send(["on time"], at(seconds))
    published = len(core.published)
    core.send(["straggler"], at(10))
    core.send(["late"], at(9.999))
    assert core.current() == [[["on time"], ["straggler"]], [["on time"]], [["on time"]]]
    assert core.dead_letters == [(["late"], "late")]
    assert len(core.published) == published


def test_many_stragglers_make_few_trees():
    core = core_of()
    core.send(["a"], at(1))
    core.send(["a"], at(13))
    for _ in range(200):
        core.send(["straggler"], at(2))
    (pane,) = core.windows.view(None).panes
    assert sum(map(len, pane)) == 201
    assert len(pane) <= 8


def test_a_future_record_is_refused_and_moves_nothing():
    core = core_of()
    core.send(["a"], NOW - 1000)
    core.send(["future"], NOW + 3_600_001)
    assert core.dead_letters == [(["future"], "future")]
    assert core.seen() == []


def test_a_fast_clock_neither_passes_ours_nor_holds_its_partition_up():
    core = core_of(2)
    core.send(["fast"], NOW + 1_800_000, partition=0)
    core.send(["a"], NOW, partition=0)
    core.now += 12_000
    core.send(["b"], core.now, partition=1)
    assert core.seen() == [(NOW // 10_000, [[["a"]]])]


def test_a_gap_of_years_drains_the_window_then_gives_one_empty_result():
    core = core_of(pane_seconds=0.001, grace_seconds=0)
    core.send(["a"], START - 40 * YEAR)
    core.send(["b"], START)
    assert [sum(map(len, panes)) for _, panes in core.seen()] == [1, 1, 1, 0]


def test_a_gap_drains_many_windows_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(intake, "MOST_SLIDES", 100)
    core = core_of(panes=30, per_key=True)
    for key in range(50):
        core.send(["a"], at(0), key=str(key))
    core.send(["b"], at(0) + YEAR, key="0")
    assert len(core.published) == 50 * 31
    assert core.most_due <= 200


def test_an_idle_partition_holds_no_one_back():
    core = core_of(2)
    core.send(["a"], at(1))
    core.send(["b"], at(15))
    core.wait(9.5)
    assert core.seen() == []
    core.wait(0.5)
    assert core.seen() == [(FIRST_PANE, [[["a"]]])]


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
    core.send(["a"], at(1))
    core.send(["b"], at(15))
    core.wait(1)
    assert core.seen() == [(FIRST_PANE, [[["a"]]])]


def test_a_partition_with_a_backlog_is_never_idle():
    core = core_of(2)
    core.write(["unread"], at(2), partition=1)
    core.send(["a"], at(100))
    core.wait(60)
    assert core.seen() == []


def test_a_quiet_window_ages_with_connected_time_only():
    core = core_of()
    core.send(["a"], at(1))
    core.wait(10 + 10)
    assert core.seen() == []  # the watermark is at 1 - 2 + 10
    core.now += YEAR
    core.restart()
    core.wait(10)
    assert core.seen() == []
    core.wait(1)
    assert core.seen() == [(FIRST_PANE, [[["a"]]])]
    core.wait(300)
    assert [sum(map(len, panes)) for _, panes in core.seen()] == [1, 1, 1, 0]


def test_a_stalled_producers_line_items_still_make_one_basket():
    core = core_of(gap=1)
    core.send(["first"], at(1), id="1")
    core.wait(25)
    core.send(["a"], at(3), id="2")
    core.send(["b"], at(3.5), id="2")
    core.send(["next"], at(18), id="3")
    assert core.current() == [[["a", "b"], ["first"]]]


def test_a_partition_that_runs_ahead_is_paused_until_the_others_catch_up(monkeypatch):
    monkeypatch.setattr(event_clock, "WAITING_BYTES", 0)
    monkeypatch.setattr(event_clock, "LEAST_LANE_BYTES", 10_000)
    core = core_of(2)
    for seconds in range(100):
        core.send(["a"], at(seconds))
    assert core.intake.ahead() == {0}
    assert core.intake.positions() == {0: 0, 1: 0}
    core.send(["b"], at(99), partition=1)
    assert core.intake.ahead() == set()
    assert core.baskets == 101


def test_open_baskets_are_bounded_in_number_and_size():
    core = core_of(gap=5, open_baskets=2)
    core.send(list(map(str, range(MAX_BASKET_ITEMS))), at(0), id="full")
    core.send(["one more"], at(0), id="full")
    core.send(["a"], at(0), id="second")
    core.send(["b"], at(0), id="third")
    assert core.dead_letters == [(["one more"], "too_many_items"), (["b"], "too_many_open_baskets")]


def test_a_longer_window_does_not_claim_panes_that_have_left():
    core = core_of(panes=1)
    for seconds in (1, 11, 22):
        core.send(["a"], at(seconds))
    core.window["panes"] = 3
    core.restart()
    core.send(["late"], at(2))
    assert core.described()["first_pane"] == FIRST_PANE + 1
    assert core.dead_letters == [(["late"], "late")]
