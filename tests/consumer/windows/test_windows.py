import pytest

from consumer.windows import view
from tests.support.core import Core


def test_a_count_window_gives_its_times_and_offsets():
    core = Core(2, panes=2, pane_baskets=2)
    core.send(["gone"], 9000, partition=1)
    for time in (8000, 3000, 1500, 4000, 2000, 7000):
        core.send(["a"], time)
    assert core.described() == {
        "first_pane": 1,
        "last_pane": 2,
        "baskets": 4,
        "pending": 1,
        "start": "1970-01-01T00:00:01.500Z",
        "end": "1970-01-01T00:00:04Z",
        "offsets": {"0": [1, 5], "1": [1, 1]},
    }


@pytest.mark.parametrize("time", [-1, 2**63 - 1])
def test_a_timestamp_that_no_calendar_has_stops_nothing(time):
    core = Core(panes=1, pane_baskets=1)
    core.send(["a"], time)
    assert (core.described()["baskets"], core.described()["end"]) == (1, None)


def test_every_panes_counts_from_the_first_pane():
    core = Core(every=3, panes=2, pane_baskets=1)
    for _ in range(9):
        core.send(["a"])
    assert [last for last, _ in core.seen()] == [2, 5, 8]


def test_windows_that_wait_in_numbers_do_not_each_keep_their_item_counts(monkeypatch):
    monkeypatch.setattr(view, "MOST_WAITING_COUNTS", 50)
    core = Core(panes=30, pane_seconds=1, grace_seconds=0)
    core.send(list("abcdefghij"), 0)
    core.send(["z"], 30_000)
    views = [due.view for due in core.published]
    assert [each.snapshot.items for each in views] == [10] * 30
    assert sum(each.ready_made is not None for each in views) <= 7


def test_a_window_can_shrink_and_grow():
    core = Core(panes=3, pane_baskets=1)
    for item in "abcd":
        core.send([item])
    core.window["panes"] = 2
    core.restart()
    assert core.current() == [[["c"]], [["d"]]]
    core.window["panes"] = 4
    core.restart()
    core.send(["e"])
    assert core.current() == [[["c"]], [["d"]], [["e"]]]
    assert core.described()["first_pane"] == 2


@pytest.mark.parametrize("pane", [{"pane_baskets": 2}, {"pane_seconds": 1000}])
def test_a_quiet_key_expires_and_leaves_nothing(pane):
    core = Core(panes=2, per_key=True, key_expiry_seconds=5, **pane)
    for _ in range(3):
        core.send(["a"], key="quiet")
    core.restart()
    for _ in range(3):
        core.send(["a"], key="busy")
        core.wait(2)
    assert core.windows.all_keys() == ["busy"]
    assert not [name for name in core.store.rows if "quiet" in name]
    assert core.windows.totals.baskets + core.windows.totals.pending == 3


def test_no_key_expires_while_input_is_held_up():
    core = Core(panes=2, per_key=True, key_expiry_seconds=5)
    core.send(["a"], key="k")
    core.write(["unread"], key="k")
    core.wait(60)
    assert core.windows.all_keys() == ["k"]
