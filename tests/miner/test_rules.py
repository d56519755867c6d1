"""`min_improvement` and `consequents`. Random queries elsewhere hold them to the oracle too."""

from random import Random

import pytest

from miner import LimitExceeded, Query
from miner.kinds.rules import improvement, levels
from tests.miner.helpers import assert_right, mine, names, tree_of


@pytest.mark.parametrize("most_patterns", [0, 10**6], ids=["joined", "searched"])
@pytest.mark.parametrize("consequents", [0, 2, 9])
def test_either_way_of_finding_improving_rules_matches_the_oracle(
    monkeypatch, most_patterns, consequents
):
    monkeypatch.setattr(improvement, "_ITEMS_A_PATTERN", 1e-6)
    monkeypatch.setattr(improvement, "_MOST_PATTERNS", most_patterns)
    monkeypatch.setattr(levels, "_JOINED_AT_A_TIME", 50)
    random, items, longest = Random(consequents), names(10), 0
    for least in (0, 0.02, 0.1):
        panes = [[random.sample(items, random.randint(2, 8)) for _ in range(150)]]
        query = {"kind": "rules", "min_count": 9, "min_improvement": least}
        rules = assert_right(
            tree_of(*panes).snapshot(), panes, query | {"consequents": items[:consequents]}
        )
        longest = max([longest, *(len(rule["antecedent"]) for rule in rules)])
    assert longest >= 3


def test_improvement_is_strict_and_exact():
    """0.8 - 0.5 is above 0.3 in floats."""
    baskets = [["a", "c"]] * 4 + [["a"], ["c"]] + [["x"]] * 4
    for least, expected in ((0.3, 0), (0.29, 2)):
        assert len(mine(baskets, kind="rules", min_count=1, min_improvement=least)) == expected


PADDED = [[*names(60), "x"]] * 50 + [["a", "b"]] * 50


def test_improvement_prunes_the_search():
    """Each of the 2^61 patterns is frequent."""
    assert len(mine(PADDED, kind="rules", min_count=50, min_improvement=0)) == 61 * 60 + 2


def test_consequents_prune_the_search():
    (rule,) = mine(PADDED, kind="rules", min_count=50, consequents=["b"])
    assert (rule.antecedent, rule.consequent, rule.lift) == (("a",), "b", 2)


def test_a_search_that_is_too_large_advises_only_what_would_help():
    with pytest.raises(LimitExceeded, match="bytes of memory") as caught:
        tree_of(PADDED).mine(Query(kind="rules", min_count=50, top_k=1))
    assert "top_k" not in str(caught.value)
    assert "min_improvement" in str(caught.value)
