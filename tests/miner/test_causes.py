import re
import threading
from decimal import Decimal, InvalidOperation
from random import Random

import numpy as np
import pytest

from benchmarks.datasets import FOLDER
from benchmarks.incidents import planted, real
from benchmarks.incidents.planted import FAILING, Planted, Traffic
from miner import Cancelled, LimitExceeded, PaneTree, Query, WindowTree, pack
from tests.miner.helpers import tree_of


def two_pods(traffic):
    pods = traffic.random.choice(8, 2, replace=False)
    traffic.fail(np.isin(traffic.columns["pod"], pods))
    return Planted([{f"pod={pod}"} for pod in pods])


def two_that_share_an_item(traffic):
    service, region, os = (traffic.columns[field] for field in ("service", "region", "os"))
    traffic.fail((service == 0) & ((region == 3) | (os == 2)))
    return Planted([{"service=0", "region=3"}, {"service=0", "os=2"}])


def a_small_one_beside_a_large_one(traffic):
    traffic.chance[
        ((traffic.columns["os"] == 2) | (traffic.columns["pod"] == 12)) & traffic.is_recent
    ] = 0.6
    return Planted([{"os=2"}, {"pod=12"}])


def everything_in_a_region(traffic):
    traffic.chance[(traffic.columns["region"] == 1) & traffic.is_recent] = 1
    return Planted([{"region=1"}])


def the_first_failures_ever(traffic):
    traffic.chance[:] = 0
    return planted.INCIDENTS["two causes at once"](traffic)


def a_band_in_a_service(traffic):
    size, service = traffic.columns["bytes"], traffic.columns["service"]
    traffic.fail((size >= 1000) & (size < 3000) & (service == 0))
    return Planted([{"bytes>=1000", "bytes<3000", "service=0"}])


def one_of_many_numeric_ids(traffic):
    customer = traffic.columns["customer"] = traffic.random.integers(10_000, 90_000, traffic.size)
    customer[traffic.random.random(traffic.size) < 0.03] = 47_113
    traffic.fail(customer == 47_113)
    return Planted([{"customer=47113"}])


def with_a_clock_since_half_way(traffic):
    traffic.columns["at"] = 1_700_000_000_000 + 17 * np.arange(traffic.size)
    traffic.columns["serial"] = np.arange(traffic.size)
    is_late = np.arange(traffic.size) > traffic.size * (1 - 0.5 / traffic.panes)
    traffic.fail((traffic.columns["service"] == 1) & is_late)
    return Planted([{"service=1"}])


def with_a_symptom(traffic):
    """Most failures time out, and they always did."""
    plant = planted.INCIDENTS["one item, with an alias"](traffic)
    fails = traffic.random.random(traffic.size) < traffic.chance
    traffic.chance = fails * 1.0
    traffic.columns["latency_ms"][fails & (traffic.random.random(traffic.size) < 0.7)] = 30_000
    return plant


def with_symptoms_and_no_history(traffic):
    traffic.is_kept &= traffic.is_recent
    plant = with_a_symptom(traffic)
    is_logged = traffic.chance * (traffic.random.random(traffic.size) < 0.93)
    traffic.columns["logged"] = is_logged.astype(int)
    return plant._replace(asked=FAILING)


def two_outages_and_no_history(traffic):
    traffic.is_kept &= traffic.is_recent
    traffic.chance[(traffic.columns["pod"] == 1) | (traffic.columns["endpoint"] == 5)] = 1
    return Planted([{"pod=1"}, {"endpoint=5"}], FAILING)


def already_in_the_baseline(traffic):
    items, holds = traffic.pick("service", "region")
    traffic.chance[holds & (traffic.pane >= traffic.panes // 2)] = 0.3
    return Planted([items])


def a_surge_among_ids_and_clocks(traffic):
    traffic.columns["at"] = 1_700_000_000_000 + 17 * np.arange(traffic.size)
    traffic.columns["trace"] = traffic.columns["trace"][np.arange(traffic.size) // 40]
    items, holds = traffic.pick("endpoint")
    traffic.is_kept &= ~holds | traffic.is_recent | (traffic.random.random(traffic.size) < 0.25)
    return Planted([items], {"recent_panes": 1})


def two_of_three_vanish(traffic):
    traffic.is_kept &= ~traffic.is_recent | (traffic.columns["os"] == 0)
    return Planted([{"os=1"}, {"os=2"}], {"recent_panes": 1})


def everything_by_a_step(traffic):
    traffic.make_an_endpoint_flaky()
    traffic.chance[traffic.is_recent] += 0.1
    return Planted([])


def everything_by_a_factor(traffic):
    traffic.chance[traffic.columns["endpoint"] == 3] = 0.1
    traffic.chance[traffic.is_recent] *= 5
    return Planted([])


def a_flaky_service_on_new_pods(traffic):
    is_flaky = traffic.columns["service"] == 4
    traffic.chance[is_flaky] = 0.2
    traffic.columns["pod"][is_flaky] = 100 + traffic.is_recent[is_flaky]
    return Planted([])


HARDER = [
    two_pods,
    two_that_share_an_item,
    a_small_one_beside_a_large_one,
    everything_in_a_region,
    the_first_failures_ever,
    a_band_in_a_service,
    one_of_many_numeric_ids,
    with_a_clock_since_half_way,
    with_a_symptom,
    with_symptoms_and_no_history,
    two_outages_and_no_history,
    already_in_the_baseline,
    a_surge_among_ids_and_clocks,
    two_of_three_vanish,
    everything_by_a_step,
    everything_by_a_factor,
    a_flaky_service_on_new_pods,
]
SORTS = planted.INCIDENTS | planted.STEADY | {plant.__name__: plant for plant in HARDER}


@pytest.mark.parametrize("sort", SORTS)
def test_it_gives_exactly_what_was_planted(sort):
    wanted, rows = planted.trial(SORTS[sort], list(SORTS).index(sort))
    assert wanted.is_exactly(rows), (wanted.causes, rows)


@pytest.mark.slow
@pytest.mark.skipif(not (FOLDER / "incidents.jsonl.gz").exists(), reason="needs BASKET_DATA")
def test_real_incidents():
    assert real.f1(list(map(real.score, real.incidents(FOLDER / "incidents.jsonl.gz")))) >= 0.78


def mined(plant, **asked):
    traffic = Traffic(0)
    query = plant(traffic).query
    return traffic.window().mine(query.model_copy(update=asked))


def test_a_row_has_its_alias_and_examples_and_the_restatement_is_noted():
    result = mined(planted.INCIDENTS["a release with no history"], examples=2)
    [row] = result
    assert (row.items, row.aliases, row.direction) == (("build=691",), ("version=9",), "rising")
    assert row.rate > 0.2 > 0.05 > row.expected_rate
    assert [{"version=9", "status=503"} <= set(basket) for basket in row.examples] == [True] * 2
    assert list(result.notes) == ["Left out for only restating the target: 'level'."]


def test_what_vanished_is_falling_and_its_examples_are_from_before():
    [row] = mined(planted.INCIDENTS["traffic that vanished"], examples=1)
    assert (row.direction, row.count) == ("falling", 0)
    assert set(row.items) <= set(row.examples[0])


def test_an_even_rise_is_noted():
    assert "but no pattern rose more than the rest" in mined(everything_by_a_step).notes[-1]


def test_the_limits_of_a_query_apply():
    assert len(mined(two_pods, top_k=1)) == 1
    assert len(mined(two_pods, min_count=5000)) == 0
    assert {len(row.items) for row in mined(a_band_in_a_service, max_length=1)} == {1}
    assert not any("pod=" in str(row) for row in mined(two_pods, exclude_fields=("pod",)))
    with pytest.raises(LimitExceeded, match="timeout_seconds"):
        mined(two_pods, timeout_seconds=1e-4)
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(Cancelled):
        Traffic(0).window().mine(Query(kind="causes", **FAILING), cancel=cancel)


@pytest.mark.parametrize(
    "panes",
    [[], [[]], [[["a"]]], [[["bad"]]], [[["bad"]], []], [[], [["bad", "a"], ["b"]]], [[["a"]]] * 3],
)
@pytest.mark.parametrize(
    "asked", [{"target": ["bad"]}, {"recent_panes": 1}, {"target": ["bad"], "recent_panes": 1}]
)
def test_with_nothing_to_compare_there_are_no_rows(panes, asked):
    assert not list(tree_of(*panes, size=3).mine(Query(kind="causes", **asked)))


SPELLINGS = ("{:.0f}", "{:.3f}", "{:.2e}", "{!r}", "{:.0f}.000000000000000000001")


def random_panes(random):
    """Repeated baskets, bare items, lists, and numbers as awkwardly spelt as they come."""
    scale, shift = random.choice([(100, 0), (1, 0), (1e4, -5e3), (300, 1.7e9)])
    spellings = random.sample(SPELLINGS, 2)
    cut, is_list, panes = random.choice([0.3, 0.5, 0.8]), random.random() < 0.2, []
    for pane in range(random.randint(2, 4)):
        baskets = []
        for _ in range(400):
            x, a, b = random.random(), random.randrange(3), random.randrange(4)
            basket = {f"a={a}", f"twin={a}", f'b="{b}\t', random.choice(["p", "q", "x=n/a"])}
            numbers = [x, random.random()][: 1 + is_list]
            basket |= {"x=" + random.choice(spellings).format(n * scale + shift) for n in numbers}
            is_hit = pane and ((x >= cut and a != 1) or b == 3)
            if random.random() < (0.3 * pane if is_hit else 0.02):
                basket.add("bad")
            if not (pane and b == 0 and x < cut):
                baskets += [sorted(basket)] * random.choice([1, 1, 1, 2])
        panes.append(baskets)
    return panes


def holds(basket, item):
    if not (match := re.fullmatch(r"x(>=|<)(.*)", item)):
        return item in basket
    for value in (each[2:] for each in basket if each.startswith("x=")):
        try:
            if (Decimal(value) >= Decimal(match[2])) == (match[1] == ">="):
                return True
        except InvalidOperation:
            continue
    return False


@pytest.mark.parametrize("mode", ["target", "both", "recent"])
def test_every_count_is_that_of_a_brute_force_scan(mode):
    seen = []
    for seed in range(25):
        random = Random(seed)
        panes = random_panes(random)
        asked = {"where": "NOT has('q')"} if seed % 3 == 0 else {}
        asked |= {} if mode == "recent" else {"target": ["bad"]}
        asked |= {} if mode == "target" else {"recent_panes": 1 if seed % 2 else len(panes) - 1}
        first_recent = len(panes) - asked.get("recent_panes", len(panes))
        examined = [
            (basket, number >= first_recent if mode == "recent" else "bad" in basket)
            for number, pane in enumerate(panes)
            for basket in pane
            if (mode == "recent" or number >= first_recent)
            and not ("where" in asked and "q" in basket)
        ]

        def picked(items, examined=examined):
            return [each for each in examined if all(holds(each[0], item) for item in items)]

        for row in tree_of(*panes).mine(Query(kind="causes", **asked)):
            own = picked(row.items)
            assert (row.baskets, row.count) == (len(own), sum(is_in for _, is_in in own))
            assert row.rate == row.count / row.baskets
            assert (row.direction == "rising") == (row.rate > row.expected_rate)
            for alias in row.aliases:
                assert any(picked({*row.items, alias} - {item}) == own for item in row.items)
            seen += [*row.items, *row.aliases]
    assert {"x>", "x<"} & {item[:2] for item in seen}


@pytest.mark.usefixtures("eager_threads")
def test_the_answer_depends_on_no_order_or_split_of_a_pane_nor_on_threads():
    query = Query(kind="causes", target=["bad"], recent_panes=1)
    for seed in range(10):
        random = Random(seed)
        panes = random_panes(random)
        other = WindowTree(len(panes))
        shuffled = [pack(random.sample(pane, len(pane))).baskets for pane in panes]
        other.hold([[PaneTree.build(pane[at::3]) for at in range(3)] for pane in shuffled])
        assert list(other.mine(query, threads=1)) == list(tree_of(*panes).mine(query, threads=3))
