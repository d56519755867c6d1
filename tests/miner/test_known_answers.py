"""Small inputs whose answers were worked out apart from both the miner and the oracle."""

from typing import NamedTuple

import pytest

from miner import Query
from tests.miner.examples import FPS_PANES, WFPMDS_PANES, WFPMDS_WEIGHTS, panes, patterns
from tests.miner.helpers import counts, tree_of
from tests.support import oracle


class Case(NamedTuple):
    stream: list
    query: dict
    answer: str
    weights: dict | None = None
    window: int = 3


def weighted(threshold):
    return {"kind": "weighted", "min_weighted_count": threshold}


FPS_QUERY = {"kind": "closed", "top_k": 3, "min_length": 2, "max_length": 4}
ALL_FREQUENT = {"kind": "frequent", "min_count": 1}
ALL_CLOSED = {"kind": "closed", "min_count": 1}

CASES = {
    "WFPMDS second window": Case(WFPMDS_PANES, weighted(1.8), "a:5 b:5 ab:4 bg:4", WFPMDS_WEIGHTS),
    "WFPMDS first window": Case(
        WFPMDS_PANES[:3],
        weighted(1.24),
        "a:5 b:5 ab:4 abd:4 ad:4 bg:4 bd:4 g:4 abg:3 ag:3 d:4 abdg:3 adg:3 bdg:3",
        WFPMDS_WEIGHTS,
    ),
    "FPS first window": Case(FPS_PANES[:2], FPS_QUERY, "bd:5 bdf:4 bdj:4", window=2),
    "FPS second window": Case(FPS_PANES, FPS_QUERY, "bd:5 bcd:4 bdj:4", window=2),
    "weighted count on the threshold": Case(panes("a a a"), weighted(1.8), "a:3", {"a": 0.6}),
    "light item carried by a heavy one": Case(
        panes("ab ab a"), weighted(5), "b:2 ab:2", {"a": 1, "b": 9}
    ),
    "superset of a failing pair": Case(
        panes("pxz pxz"), weighted(12), "p:2 px:2 x:2 pxz:2", {"p": 10, "x": 9, "z": 1}
    ),
    "unweighted item": Case(panes("ab ab"), weighted(1), "a:2", {"a": 1}),
    "decimal tie": Case(
        panes("a a a b"), {"kind": "weighted", "top_k": 1}, "a:3", {"a": 0.7, "b": 2.1}
    ),
    "support on the threshold": Case(
        panes("ab " * 7 + "c " * 93), {"kind": "frequent", "min_support": 0.07}, "c:93 a:7 ab:7 b:7"
    ),
    "item in every basket": Case(panes("ua ub uab"), ALL_CLOSED, "u:3 au:2 bu:2 abu:1"),
    "closure longer than max_length": Case(
        panes("abc abc a"), {"kind": "closed", "top_k": 5, "max_length": 2}, "a:3"
    ),
    "k above the number of patterns": Case(
        panes("abc abc a"), {"kind": "closed", "top_k": 5}, "a:3 abc:2"
    ),
    "maximal counts": Case(panes("pq pq pr r r"), {"kind": "maximal", "min_count": 1}, "pq:2 pr:1"),
    "repeated item": Case(panes("aab a"), ALL_FREQUENT, "a:2 ab:1 b:1"),
    "integer items": Case([[[0, 7, "x"], ["7", "x", "0"], [0]]], ALL_CLOSED, "0:3 07x:2"),
    "nulls and empty records": Case(
        [[["a", None], [None], [], ["b", ""]]], {"kind": "frequent", "min_support": 0.5}, "a:1 b:1"
    ),
    "nothing qualifies": Case(panes("a b c"), {"kind": "frequent", "min_count": 2}, ""),
    "evicted pane": Case(panes("ab | ab | ac | c"), ALL_FREQUENT, "a:2 c:2 ab:1 ac:1 b:1"),
    "exclude with closure": Case(
        panes("uab uab ua u"), {"kind": "closed", "top_k": 2, "exclude": ["u"]}, "a:3 ab:2"
    ),
    "include with top_k": Case(
        panes("ab ab ab bc c"), {"kind": "closed", "top_k": 2, "include": ["c"]}, "c:2 bc:1"
    ),
    "exclude leaves N alone": Case(
        panes("a a b u u u"), {"kind": "frequent", "min_support": 0.3, "exclude": ["u"]}, "a:2"
    ),
    "maximal superset longer than max_length": Case(
        panes("abc abc d d"), {"kind": "maximal", "min_count": 2, "max_length": 2}, "d:2"
    ),
    "an empty pane is one of last_panes": Case(
        panes("a | b | "), ALL_FREQUENT | {"last_panes": 2}, "b:1"
    ),
}

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


@each_case
def test_the_miner(case):
    result = tree_of(*case.stream, size=case.window).mine(Query(**case.query), weights=case.weights)
    assert counts(result) == patterns(case.answer)


@each_case
def test_the_oracle(case):
    found = oracle.answer(case.stream[-case.window :], case.query, case.weights)
    assert [(tuple(each["items"]), each["count"]) for each in found] == patterns(case.answer)


def test_the_oracles_rules():
    found = oracle.answer(panes("ab ab a c"), {"kind": "rules", "min_count": 2})
    assert [tuple(rule.values()) for rule in found] == [
        (["a"], "b", 2, 0.5, 2 / 3, 4 / 3),
        (["b"], "a", 2, 0.5, 1.0, 4 / 3),
    ]


def test_the_oracles_contrast():
    stream = panes("au " * 10 + "u " * 90 + "|" + "au " * 30 + "u " * 20)
    found = oracle.answer(stream, {"kind": "contrast", "recent_panes": 1, "min_count": 1})
    # G = 2 (30 ln(30/13.33) + 20 ln(20/36.67) + 10 ln(10/26.67) + 90 ln(90/73.33))
    g = pytest.approx(41.657, abs=0.001)
    assert [tuple(pattern.values()) for pattern in found] == [(["a"], 30, 0.6, 10, 0.1, 6.0, g)]
