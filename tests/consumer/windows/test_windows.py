import pytest

from miner import Query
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


def test_results_that_wait_share_their_panes():
    core = Core(panes=300, pane_baskets=1)
    core.mines = False
    for number in range(600):
        core.write([f"item {number}"])
    core.read(0)
    core.commit()
    core.restart()
    assert sum(len(getattr(row, "trees", ())) for row in core.store.rows.values()) == 600
    core.mines = True
    core.commit()
    assert [panes[0] for _, panes in core.seen()] == [
        [[f"item {max(n - 299, 0)}"]] for n in range(600)
    ]
    assert len(core.store.rows) == 300 + 1


def test_a_result_says_which_panes_it_mined():
    core = Core(panes=3, pane_baskets=2)
    for time in range(8):
        core.send(["a", f"n={time}"], time * 1000)
    view = core.shard.view(None)
    query = Query(kind="contrast", min_count=1, last_panes=2, target=["n=7"])
    assert view.mined(view.snapshot.mine(query)) == {
        "first_pane": 2,
        "last_pane": 3,
        "start": "1970-01-01T00:00:04Z",
        "end": "1970-01-01T00:00:07Z",
        "baskets": 4,
        "target_baskets": 1,
        "baseline_baskets": 3,
    }


def test_ids_leave_with_their_panes():
    core = Core(ids=True, panes=2, pane_baskets=50)
    sizes = []
    for number in range(5000):
        core.write(["a"], id=f"order {number}")
        if number % 100 == 99:
            core.read(0)
            core.commit()
            sizes.append(core.shard.size.nbytes)
    assert max(sizes[25:]) <= max(sizes[:25]) < 100_000


def test_a_longer_window_does_not_know_the_ids_of_panes_that_have_left():
    core = Core(ids=True, panes=1, pane_baskets=1)
    for id in "12":
        core.send([f"first {id}"], id=id)
    core.window["panes"] = 3
    core.restart()
    core.send(["again"], id="1")
    assert core.current() == [[["first 2"]], [["again"]]]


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
    assert core.shard.window_keys() == ["busy"]
    assert not [name for name in core.store.rows if "quiet" in name]
    assert core.shard.size.baskets + core.shard.size.pending == 3


def test_no_key_expires_while_input_is_held_up():
    core = Core(panes=2, per_key=True, key_expiry_seconds=5)
    core.send(["a"], key="k")
    core.write(["unread"], key="k")
    core.wait(60)
    assert core.shard.window_keys() == ["k"]
    core.builder.tick(5, {0: 2}, core.now, is_starved=True)
    core.commit()
    assert core.shard.window_keys() == [], "but at the memory limit, expiry is what lets it go on"
