"""The benchmarks compare like with like, and notice when the two sides disagree."""

from functools import partial

import pytest

from benchmarks import streams
from benchmarks.mining.cases import GROUPS, Stream, Supports

pytest.importorskip("fim", reason="the peers come with the bench extra")

from benchmarks.mining import peers, races
from benchmarks.mining.report import Report, capped_mean


@pytest.fixture(scope="module")
def stream():
    supports = Supports(0.05, 0.02, 0.01)
    return Stream("small", partial(streams.shop, 1000, products=200), supports, supports)


@pytest.mark.parametrize("group", GROUPS)
def test_pyfim_agrees_with_us(stream, group):
    assert races.against_pyfim(stream, stream.cases(group)[1], windows=2).patterns > 0


def test_the_other_races_agree(stream):
    case = stream.threshold_case("weighted", "low")
    assert races.replay(stream, case).patterns > 0
    assert races.against_one_thread(stream, case, windows=2).patterns > 0
    assert races.against_rusket(stream, 0.02, windows=2).patterns > 0


def test_one_missing_pattern_stops_the_run(stream, monkeypatch):
    search = peers.Pyfim.search
    monkeypatch.setattr(peers.Pyfim, "search", lambda *arguments: search(*arguments)[1:])
    with pytest.raises(races.AnswersDiffer):
        races.against_pyfim(stream, stream.cases("closed")[0], windows=1)


def test_no_window_comes_twice(stream):
    windows = [window for _, window in stream.slides(5) if window]
    assert len({frozenset(map(id, window)) for window in windows}) == 5


def test_one_case_cannot_carry_a_mean():
    assert capped_mean([1 / 30, 10**6]) == pytest.approx(1)


def test_a_run_in_parts_keeps_the_newest_of_each_case(tmp_path):
    def race(case, peer):
        return races.Race("rusket", "small", case, 1, 1.0, peer, "rusket")

    Report([race("high", 2.0), race("low", 3.0)]).save(tmp_path / "saved.json")
    Report([race("low", 8.0)]).save(tmp_path / "saved.json")
    (mean,) = Report.load(tmp_path / "saved.json").summary()
    assert mean.value == pytest.approx(4)
