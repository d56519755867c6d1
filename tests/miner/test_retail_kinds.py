from collections import Counter
from decimal import Decimal
from itertools import groupby
from random import Random

import pytest

from miner import BadQuery, LimitExceeded, Query, WindowTree
from tests.miner.helpers import tree_of
from tests.support import retail_oracle as oracle

AMOUNTS = {
    "prices": ["0.85", "2.55", "12", "19.9", "150"],
    "ties": ["0", "1", "1", "2", None],
    "returns": ["-7.5", "-1", "0.01", "3", "4.25"],
    "losses": ["-3", "-1", "-0.5"],
    "many digits": ["0.30000000000000004", "0.3", "-1e-18", "1e-18", "123456789012345678", "-5e16"],
    "over 53 bits": ["900719925474099", "0.1"],
}
GROUPS = {"group": {"a": "X", "b": "X", "c": "Y", "d": "Y", "e": "Y"}}


def shop(random, amounts=("1",), most=7):
    """A window, the fields of a query that narrow it, and the baskets that those leave."""
    items = "abcdefghijkl"[: random.choice([3, 6, 12])] if most < 9 else list(map(str, range(150)))

    def basket():
        chosen = random.choices(items, range(len(items), 0, -1), k=random.randint(1, most))
        return {item: (text := random.choice(amounts)) and Decimal(text) for item in chosen}

    panes = [[basket() for _ in range(random.choice([0, 2, 30]))] for _ in range(3)]
    panes[-1].append({"a": 1})
    options = {"last_panes": 2, "where": "NOT has('c')", "exclude": ["f"], "by": "group"}
    fields = {field: value for field, value in options.items() if random.random() < 0.2}
    baskets = []
    for each in (b for pane in panes[-fields.get("last_panes", 0) :] for b in pane):
        if "where" not in fields or "c" not in each:
            baskets.append({})
            for item in each.keys() - fields.get("exclude", []):
                name = GROUPS["group"].get(item, item) if "by" in fields else item
                baskets[-1][name] = baskets[-1].get(name, 0) + oracle.Fraction(each[item] or 0)
    return tree_of(*panes), fields, baskets


@pytest.mark.parametrize("amounts", AMOUNTS.values(), ids=AMOUNTS)
def test_utility_equals_the_oracle(amounts):
    random, rows = Random(0), 0
    for _ in range(120):
        window, narrowing, baskets = shop(random, amounts)
        options = {
            "top_k": random.choice([1, 3, 20]),
            "min_utility": random.choice([-4, 0, 0.3, 7.65, 300, 1e30]),
            "min_length": random.randint(1, 3),
            "max_length": random.randint(3, 4),
            "include": random.sample("abgXz", random.randint(1, 2)),
        }
        fields = {field: value for field, value in options.items() if random.random() < 0.4}
        fields["min_count"] = random.choice([1, 2, 4])
        result = window.mine(Query(kind="utility", **fields, **narrowing), catalog=GROUPS)
        assert [(r.items, r.count, r.utility) for r in result] == oracle.utility(baskets, **fields)
        assert all(row.support == row.count / len(baskets) for row in result)
        rows += len(result)
    assert rows > 500


def test_top_k_prunes_a_utility_search_that_could_never_be_listed():
    random = Random(1)
    baskets = [{n: random.randint(1, 9) for n in random.sample(range(90), 45)} for _ in range(8)]
    window = tree_of([*baskets, *[{"ring": 900, "box": 5}] * 3])
    best = window.mine(Query(kind="utility", min_count=1, top_k=2))
    assert [(row.items, row.utility) for row in best] == [
        (("box", "ring"), 2715),
        (("ring",), 2700),
    ]
    with pytest.raises(LimitExceeded, match="max_patterns"):
        window.mine(Query(kind="utility", min_count=1, max_patterns=5000))


def test_utility_needs_amounts_but_not_in_every_pane():
    query = Query(kind="utility", min_count=1)
    with pytest.raises(BadQuery, match="needs amounts"):
        tree_of([["a"]]).mine(query)
    assert list(WindowTree(panes=1).mine(query)) == []
    (row,) = tree_of([["a"]], [{"a": 0.1}, {"a": 0.2}]).mine(query)
    assert (row.count, row.utility) == (3, 0.3)


def assert_best(rows, scores, k):
    """The rows, as (item, score), are k of the best, in order."""
    assert len(dict(rows)) == len(rows)
    assert [score for _, score in rows] == pytest.approx(sorted(scores.values())[::-1][:k])
    assert dict(rows) == pytest.approx({item: scores[item] for item, _ in rows})


@pytest.mark.parametrize("seed", range(60))
def test_partners_equal_the_oracle(seed):
    random = Random(seed)
    window, narrowing, baskets = shop(random, most=random.choice([2, 7, 9]))
    per_item, least = random.choice([None, 1, 3, 10**15]), random.choice([1, 1, 3])
    query = Query(kind="partners", per_item=per_item, min_count=least, **narrowing)
    result, pairs = window.mine(query, catalog=GROUPS), oracle.partners(baskets, least)
    counts = Counter(item for basket in baskets for item in basket)
    lists = [(item, list(rows)) for item, rows in groupby(result, lambda row: row.item)]
    items = sorted({item for item, _ in pairs}, key=lambda item: (-counts[item], item))
    assert [item for item, _ in lists] == items
    for item, rows in lists:
        scores = {other: row[-1] for (own, other), row in pairs.items() if own == item}
        assert_best([(row.partner, row.score) for row in rows], scores, per_item or 5)
        for row in rows:
            assert (row.count, row.confidence, row.lift) == pairs[item, row.partner][:3]


@pytest.mark.parametrize("seed", range(60))
def test_complete_equals_the_oracle(seed):
    random = Random(seed)
    window, narrowing, baskets = shop(random, most=random.choice([1, 3, 7, 9]))
    for _ in range(3):
        cart = random.choices(["a", "b", "d", "g", "X", "1", "2", "new"], k=random.randint(0, 5))
        top_k, least = random.choice([None, 2, 500]), random.choice([1, 1, 3])
        query = Query(kind="complete", basket=cart, top_k=top_k, min_count=least, **narrowing)
        rows = [(row.item, row.score) for row in window.mine(query, catalog=GROUPS)]
        assert_best(rows, oracle.complete(baskets, cart, least), top_k or 10)


@pytest.mark.parametrize("fields", [{"kind": "partners"}, {"kind": "complete", "basket": [1, 2]}])
def test_answers_do_not_depend_on_panes_slides_or_threads(fields):
    random, query = Random(2), Query(**fields)
    baskets = [random.sample(range(400), random.choice([1, 2, 3, 90])) for _ in range(4000)]
    window = WindowTree(panes=3)
    for first in range(0, 4000, 1000):
        window.slide(baskets[first : first + 1000])
        slid = window.mine(query, threads=3)
    assert list(slid) == list(tree_of(baskets[:999:-1]).mine(query, threads=1))


def test_neither_a_bestseller_nor_wholesale_invoices_decide_the_partners():
    random = Random(3)
    baskets = [
        [f"pot{n}", *[f"lid{n}"] * (random.random() < 0.4), *["bag"] * (random.random() < 0.8)]
        for n in random.choices(range(30), k=3000)
    ]
    baskets += [["pallet", *(f"pot{n}" for n in range(30)), *range(200)]] * 80
    result = tree_of(baskets).mine(Query(kind="partners", per_item=1))
    best = {row.item: row.partner for row in result}
    assert [best[f"pot{n}"] for n in range(30)] == [f"lid{n}" for n in range(30)]


def test_partners_keep_to_top_k_and_max_patterns():
    window = tree_of([list(range(n, n + 50)) for n in range(100)])
    assert (
        list(window.mine(Query(kind="partners", top_k=7, max_patterns=7)))
        == (window.mine(Query(kind="partners"))[:7])
    )
    with pytest.raises(LimitExceeded, match="max_patterns"):
        window.mine(Query(kind="partners", max_patterns=7))


def test_other_items_sales_leave_a_pairs_score_as_it_is():
    baskets, query = [["pot", "lid"], ["pot"]], Query(kind="partners", top_k=1)
    (alone,), (beside,) = (tree_of(baskets, more).mine(query) for more in ([], [[1, 2, 3]]))
    assert (alone.item, alone.score) == (beside.item, beside.score)


def test_the_index_that_complete_keeps_is_counted_and_can_be_freed():
    window = tree_of([list(range(n, n + 9)) for n in range(1000)])
    query = Query(kind="complete", basket=[5])
    answer = list(window.mine(query))
    assert window.kept_bytes > 8 * 9000
    window.forget()
    assert window.kept_bytes == 0
    assert list(window.mine(query)) == answer
