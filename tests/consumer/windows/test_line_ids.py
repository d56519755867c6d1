"""Line items that have ids of their own, at the edges."""

import pytest

from tests.support.core import Core

START = 1_600_000_000_000


@pytest.mark.parametrize("batch_size", [1, 1000])
def test_a_line_that_comes_after_its_basket_has_left_is_a_new_basket(batch_size):
    core = Core(gap=5, ids=True, panes=2, pane_baskets=10, grace_seconds=0)
    for second in range(150):
        core.write(["other"], START + 1000 * second, basket_id=str(second), id=str(second))
        if item := {20: "early", 100: "late"}.get(second):
            core.write([item], START + 1000 * second, basket_id="order", id=item)
    while core.unread():
        core.read(0, batch_size)
        core.commit()
    baskets = [basket for _, panes in core.seen() for basket in panes[-1]]
    assert [basket for basket in baskets if basket != ["other"]] == [["early"], ["late"]]


def test_an_update_that_would_overfill_its_basket_is_a_dead_letter():
    core = Core(gap=1, ids=True, panes=3, pane_baskets=1, grace_seconds=0)
    for line in "abc":
        core.send([line], START, basket_id="order", id=line)
    core.wait(15)
    for line in "ab":
        core.send([f"{line}{n}" for n in range(6000)], START, basket_id="order", id=line)
    assert [len(basket) for (basket,) in core.current()] == [6002]
    assert [reason for _, reason in core.dead_letters] == ["too_many_items"]


def test_the_lines_count_toward_the_memory_limit():
    core = Core(gap=1, ids=True)
    for line in range(1000):
        core.write(["a"], START, basket_id="order", id=str(line))
    core.read(0)
    core.commit()
    assert core.shard.size.nbytes > 300 * 1000
