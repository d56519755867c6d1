"""The baselines do what their papers print, mistakes included."""

from collections import Counter
from random import Random

import pytest

from benchmarks.papers.fps_tree import FpsTree
from benchmarks.papers.wfpmds import Bound, Wfpmds
from miner import Query, WindowTree
from tests.miner.examples import FPS_PANES, WFPMDS_PANES, WFPMDS_WEIGHTS, patterns
from tests.miner.helpers import counts, tree_of


def slid(tree, panes):
    for pane in panes:
        tree.slide(pane)
    return tree


def random_panes(random):
    sizes = [random.randint(0, 12) for _ in range(8)]
    return [[random.sample("abcdefgh", random.randint(1, 6)) for _ in range(n)] for n in sizes]


def test_wfpmds_has_the_ten_candidates_of_table_2():
    paper = slid(Wfpmds(3, WFPMDS_WEIGHTS), WFPMDS_PANES)
    table_2 = "ad:3 ag:3 ab:4 a:5 abd:3 abg:3 bg:4 b:5 g:4 d:3"
    assert paper.candidates(1.8, Bound.LMAXW) == dict(patterns(table_2))
    assert paper.mine(1.8) == dict(patterns("a:5 b:5 ab:4 bg:4"))


def test_the_other_bounds_on_the_same_window():
    paper = slid(Wfpmds(3, WFPMDS_WEIGHTS), WFPMDS_PANES)
    looser = paper.candidates(1.8, Bound.GMAXW).keys() - paper.candidates(1.8, Bound.LMAXW).keys()
    assert looser == {("b", "d")}
    assert paper.candidates(1.8, Bound.MEAN) == dict(patterns("ad:3 ag:3 ab:4 a:5 bg:4 b:5"))


@pytest.mark.parametrize("seed", range(20))
def test_wfpmds_gives_our_answers_and_each_bound_is_tighter_than_the_last(seed):
    random = Random(seed)
    weights = {item: random.randint(1, 9) / 10 for item in "abcdefgh"}
    paper, ours = Wfpmds(3, weights), WindowTree(panes=3)
    for pane in random_panes(random):
        paper.slide(pane)
        ours.slide(pane)
        threshold = random.randint(5, 40) / 10
        result = ours.mine(Query(kind="weighted", min_weighted_count=threshold), weights=weights)
        for bound in Bound:
            assert paper.mine(threshold, bound) == dict(counts(result))
        gmaxw, lmaxw, mean = (paper.candidates(threshold, bound).keys() for bound in Bound)
        assert gmaxw >= lmaxw >= mean


def bits(text):
    """The paper writes the oldest basket first."""
    return int(text.replace(",", "")[::-1], 2)


def test_the_fps_tree_has_the_vectors_and_order_of_tables_2_and_3():
    paper = slid(FpsTree(2), FPS_PANES[:2])
    assert (paper.vectors["a"], paper.vectors["b"]) == (bits("110,110"), bits("111,011"))
    assert paper.order() == list("bdacfhijeg")
    assert paper.root.children["b"].children["d"].children["a"].bits == bits("110,010")
    paper.slide(FPS_PANES[2])
    assert (paper.vectors["a"], paper.vectors["b"]) == (bits("110,100"), bits("011,111"))
    assert paper.order() == list("bcdijaefgh")
    assert tuple("bcdjah") in dict(paper.paths())


def test_the_fps_tree_gives_the_papers_result_which_is_not_the_true_one():
    assert slid(FpsTree(2), FPS_PANES[:2]).top_k(3, 2, 4) == patterns("bd:5 abd:3 abcd:2")
    closed = counts(tree_of(*FPS_PANES[:2]).mine(Query(kind="closed", min_count=1, min_length=2)))
    assert closed[:3] == patterns("bd:5 bdf:4 bdj:4")
    assert tuple("abcd") not in dict(closed)
    assert dict(closed)[tuple("abcdh")] == 2


@pytest.mark.parametrize("seed", range(20))
def test_a_restructured_fps_tree_holds_the_window_in_frequency_order(seed):
    panes, paper = random_panes(Random(seed)), FpsTree(2)
    for end, pane in enumerate(panes, 1):
        paper.slide(pane)
        window = [basket for pane in panes[:end][-2:] for basket in pane]
        expected = Counter(tuple(sorted(basket, key=paper.order().index)) for basket in window)
        assert {path: bits.bit_count() for path, bits in paper.paths()} == expected
