"""The fields that choose panes, baskets and items, and what a result says of its choice."""

from dataclasses import replace
from datetime import UTC, datetime
from random import Random

import pytest

from miner import BadQuery, Mined, PaneTree, Query, WindowTree, pack
from tests.miner.helpers import as_message, assert_right, counts, mine, tree_of
from tests.miner.queries import (
    KINDS,
    narrowed,
    random_catalog,
    random_query,
    random_weights,
    times_of,
)
from tests.support import oracle
from tests.support.conditions import random_condition

ITEMS = ["a", "s=x", "b", "n=5", "c", "s=y", "n=10", "n=5.0", "n=none", "s.t=x", "d"]


def random_window(random, pane_sizes):
    """Each pane has habits of its own, and is held as two trees."""
    panes = []
    for _ in range(random.randint(1, 4)):
        habits = [random.sample(ITEMS, random.randint(1, 4)) for _ in range(4)]
        size = random.choice(pane_sizes)
        panes.append([random.choice(habits) + random.sample(ITEMS, 2) for _ in range(size)])
    trees = [[PaneTree.build(pack(pane[half::2]).baskets) for half in (0, 1)] for pane in panes]
    return panes, WindowTree(4).hold(trees, times_of(panes))


@pytest.mark.parametrize("kind", KINDS)
def test_every_choice_matches_the_oracle(kind):
    compared = 0
    for random in map(Random, range(150)):
        panes, snapshot = random_window(random, (0, 60, 200) if kind == "contrast" else (0, 5, 30))
        weights, default = random_weights(random, ITEMS) if kind == "weighted" else ({}, None)
        query = random_query(random, kind, ITEMS, panes, (1, 2, 5), weights.values())
        query, catalog = narrowed(random, query, ITEMS, panes), random_catalog(random, ITEMS)
        print(query)
        compared += bool(assert_right(snapshot, panes, query, weights or None, default, 1, catalog))
        mined = snapshot.mine(
            Query(**query), weights, default_weight=default, catalog=catalog
        ).mined
        sizes = list(map(len, oracle.select(panes, query, snapshot.times, catalog)))
        positions = tuple(oracle.chosen_panes(panes, query, snapshot.times))
        assert mined == Mined(positions, sum(sizes), *(sizes if kind == "contrast" else ()))
    assert compared > 20


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "partners"},
        {"kind": "complete", "basket": ["a"]},
        {"kind": "utility", "min_count": 2},
        {"kind": "causes", "recent_panes": 1},
    ],
    ids=lambda fields: fields["kind"],
)
def test_the_other_kinds_answer_as_on_a_window_of_just_the_chosen_baskets(fields):
    compared = 0
    for random in map(Random, range(25)):
        panes, _ = random_window(random, (0, 200, 200))
        where, tree = random_condition(random, ITEMS, depth=1), WindowTree(len(panes))
        for pane in panes:
            tree.slide([dict.fromkeys(basket, 2) for basket in pane])
        chosen = [[dict.fromkeys(b, 2) for b in pane if where.meets({*b})] for pane in panes]
        result = tree.mine(Query(**fields, where=where, examples=2))
        expected = tree_of(*chosen).mine(Query(**fields))
        assert [replace(row, examples=None) for row in result] == list(expected)
        assert all(row.examples for row in result)
        assert all(where.meets({*basket}) for row in result for basket in row.examples)
        compared += bool(result)
    assert compared > 5


def test_conditions_groups_and_examples_over_many_stretches_and_threads():
    random, items = Random(0), [*ITEMS, *(f"id={number}" for number in range(300))]
    panes = [[random.sample(ITEMS, 4) + random.sample(items, 30) for _ in range(9000)]] * 2
    snapshot, catalog = tree_of(*panes).snapshot(), random_catalog(random, items)
    for _ in range(3):
        query = {"kind": "frequent", "min_support": 0.2, "max_length": 2}
        query = narrowed(random, query, ITEMS, panes) | {"examples": 2, "by": "group"}
        query = {field: value for field, value in query.items() if field not in ("since", "until")}
        assert assert_right(snapshot, panes, query, threads=3, catalog=catalog)


def test_examples_are_whole_baskets_from_the_newest_panes():
    tree = tree_of([["a", "trace=1"]], [["a", "trace=2"], ["b"]])
    query = Query(kind="frequent", min_count=2, exclude_fields=["trace"], examples=1)
    assert tree.mine(query)[0].examples == (("a", "trace=2"),)


def test_slide_takes_times_and_a_time_without_a_zone_is_utc():
    tree = WindowTree(2)
    for hour in (9, 10, 11):
        span = datetime(2025, 1, 1, hour), datetime(2025, 1, 1, hour + 1, tzinfo=UTC)
        tree.slide([[hour]], span=span)
    for since in ("2025-01-01T11:00", "2025-01-01T13:30+02:00"):
        assert counts(tree.mine(Query(kind="closed", top_k=5, since=since))) == [(("11",), 1)]
    assert not tree.mine(Query(kind="closed", top_k=5, since="20250102"))
    with pytest.raises(ValueError, match="span"):
        tree.slide([["a"]], span=span[::-1])


@pytest.mark.parametrize(
    ("fields", "catalog", "says"),
    [
        ({"since": "2025-01-01"}, None, "need panes with times"),
        ({"by": "aisle"}, None, "needs a catalog"),
        ({"by": "aisle"}, {"name": {}}, "no column 'aisle', only 'name'"),
    ],
)
def test_a_query_says_what_it_was_not_given(fields, catalog, says):
    with pytest.raises(BadQuery, match=says):
        tree_of([["a"]]).mine(Query(kind="closed", top_k=1, **fields), catalog=catalog)


def test_a_catalog_puts_names_beside_codes():
    tree, catalog = tree_of([[1, 2, 3]]), {"name": {"1": 'Tea "A"', "2": 'Tea "A"'}}
    (pattern,) = result = tree.mine(Query(kind="closed", top_k=1), catalog=catalog)
    assert pattern.names == ('Tea "A"', 'Tea "A"', "3")
    assert as_message(result)[0]["names"] == list(pattern.names)
    assert result.identities() == [b'["1","2","3"]']
    query = Query(kind="rules", min_count=1, top_k=1, consequents=[2])
    (rule,) = tree.mine(query, catalog=catalog)
    assert (rule.antecedent_names, rule.consequent_name) == (('Tea "A"',), 'Tea "A"')


EVENTS = [["service=checkout", "http.status=500"], ["service=search", "http.status=200"]]
CONTRAST = {"kind": "contrast", "min_count": 1}


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        (CONTRAST | {"target": ["http.staus=500"]}, ["Nearest: 'http.status=500'", "the target"]),
        (CONTRAST | {"target": [500]}, ["Nearest: 'http.status=500'", "the target"]),
        (CONTRAST | {"target_where": "status >= 500"}, ["Nearest: 'http.status'", "the target"]),
        (CONTRAST | {"target_where": "size() = 2"}, ["No basket is in the baseline"]),
        (CONTRAST | {"recent_panes": 1}, ["No basket is in the baseline"]),
        ({"where": "service = 'chekout'"}, ["Nearest: 'service=checkout'", "No basket meets"]),
        ({"where": "has('zzz')"}, ["where: the window has no item 'zzz'.", "No basket meets"]),
        ({"include": ["Service=Search"]}, ["include: the window has no item"]),
        ({"exclude": ["service=serch"]}, ["exclude: the window has no item"]),
        ({"exclude_fields": ["servise"]}, ["no field 'servise'. Nearest: 'service'."]),
        ({"include": ["service=search"], "exclude_fields": ["service"]}, ["is left out"]),
        ({"include": ["service=search"], "where": "http.status = 500"}, ["in no basket"]),
        ({"where": "service = 'search'", "exclude": ["http.status=500"]}, []),
    ],
)
def test_notes_say_what_would_pass_for_nothing_found(fields, says):
    notes = mine(EVENTS, **{"kind": "closed", "top_k": 5} | fields).notes
    assert len(notes) == len(says), notes
    assert all(part in note for part, note in zip(says, notes, strict=True)), notes


def test_notes_on_an_empty_window_a_time_that_it_lacks_and_items_with_no_group():
    tree, query = WindowTree(1), {"kind": "closed", "top_k": 1}
    assert tree.mine(Query(**query)).notes == ["The window has no baskets."]
    tree.slide([["a", "b"]], span=(0, 1000))
    assert "No pane" in tree.mine(Query(**query, since="2025-01-01")).notes[0]
    (note,) = tree.mine(Query(**query, by="aisle"), catalog={"aisle": {"a": "1"}}).notes
    assert "such as 'b'" in note
    catalog = {"aisle": {"a": "1", "b": "1"}}
    (note,) = tree.mine(Query(**query, by="aisle", include=["a"]), catalog=catalog).notes
    assert "the window has no group 'a'" in note
    (note,) = tree.mine(Query(kind="weighted", top_k=1, include=["a"]), {"b": 1}).notes
    assert note == "include: 'a' has no weight."


def test_a_target_too_long_to_be_an_item_is_in_no_basket():
    for target in (["é" * 600], ["a", "é" * 600]):
        result = mine([["a", "b"], ["b"]], kind="contrast", min_count=1, target=target)
        assert result.mined.target_baskets == 0
