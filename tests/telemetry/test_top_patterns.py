from itertools import combinations

from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from consumer.telemetry.metrics import Metrics
from consumer.telemetry.top_patterns import MAX_LABEL_CHARACTERS, label
from miner import Cause, Pattern, Query, WindowTree

BASKETS = [["bread", "jam"], ["bread", "jam", "tea"], ["bread"], ["tea"]]


def mined(**query):
    tree = WindowTree(panes=1)
    tree.slide(BASKETS)
    return tree.mine(Query(**query), weights={"bread": 1, "jam": 4, "tea": 2})


def pattern(*items):
    return Pattern(items=items, count=1, support=0.5)


def scraped(metrics, gauge, prefix="top_pattern"):
    families = text_string_to_metric_families(generate_latest(metrics.registry).decode())
    (family,) = [family for family in families if family.name == f"panemine_{prefix}_{gauge}"]
    return {(s.labels["schedule"], s.labels["pattern"]): s.value for s in family.samples}


def test_the_score_is_what_each_kind_is_ordered_by():
    metrics = Metrics()
    metrics.top_patterns.show("closed", mined(kind="closed", top_k=2))
    metrics.top_patterns.show("weighted", mined(kind="weighted", top_k=2))
    metrics.top_patterns.show("rules", mined(kind="rules", min_count=2)[:1])
    assert scraped(metrics, "score") == {
        ("closed", "bread"): 3,
        ("closed", "bread + jam"): 2,
        ("weighted", "jam"): 8,
        ("weighted", "bread + jam"): 5,
        ("rules", "bread → jam"): 4 / 3,
    }
    second = [
        scraped(metrics, gauge)["weighted", "bread + jam"]
        for gauge in ("rank", "baskets", "support")
    ]
    assert second == [2, 2, 0.5]


def test_partners_suggestions_and_utilities_have_the_figures_of_their_kind():
    tree = WindowTree(panes=1)
    tree.slide([{"bread": 2.5, "jam": 4}, {"bread": 1}])
    results = {
        "partners": tree.mine(Query(kind="partners"))[:1],
        "complete": tree.mine(Query(kind="complete", basket=["bread"])),
        "utility": tree.mine(Query(kind="utility", min_count=1, top_k=1)),
    }
    metrics = Metrics()
    for kind, rows in results.items():
        metrics.top_patterns.show(kind, rows)
    assert scraped(metrics, "score") == {
        ("partners", "bread → jam"): results["partners"][0].score,
        ("complete", "jam"): results["complete"][0].score,
        ("utility", "bread + jam"): 6.5,
    }
    assert {kind for kind, _ in scraped(metrics, "baskets")} == {"partners", "utility"}
    assert {kind for kind, _ in scraped(metrics, "support")} == {"utility"}


def test_a_cause_has_gauges_of_its_own():
    metrics = Metrics()
    metrics.top_patterns.show("s", [Cause(("a", "n>=5"), ("b",), "rising", 40, 10, 0.25, 0.01)])
    figures = [scraped(metrics, gauge, "cause") for gauge in ("baskets", "rate", "expected_rate")]
    assert figures == [{("s", "a + n>=5"): value} for value in (10, 0.25, 0.01)]
    assert not scraped(metrics, "rank")


def test_a_series_goes_when_its_pattern_does():
    metrics = Metrics()
    metrics.top_patterns.show("one", [pattern("a"), pattern("b")])
    metrics.top_patterns.show("two", [pattern("a")])
    metrics.top_patterns.show("one", [pattern("b")])
    assert scraped(metrics, "rank") == {("one", "b"): 1, ("two", "a"): 1}
    metrics.top_patterns.clear()
    assert scraped(metrics, "rank") == {}


def test_labels_are_printable_bounded_and_never_shared():
    items = ["a", "b", "a + b", "a +", "+ b", "+", "'a + b'", "a → b", " a", "\n", r"\n", '"} 1']
    items += ["\x1b[2J\u202e", "x" * 300 + "1", "x" * 300 + "2"]
    patterns = [pattern(*chosen) for size in (1, 2, 3) for chosen in combinations(items, size)]
    metrics = Metrics()
    metrics.top_patterns.show("s", patterns)
    labels = [text for _, text in scraped(metrics, "rank")]
    assert len(labels) == len(patterns)
    assert all(text.isprintable() and len(text) <= MAX_LABEL_CHARACTERS for text in labels)
    assert label(pattern("C++ primer", "crème brûlée")) == "C++ primer + crème brûlée"
