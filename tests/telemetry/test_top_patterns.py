from itertools import combinations

from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from consumer.telemetry.metrics import Metrics
from consumer.telemetry.top_patterns import MAX_LABEL_CHARACTERS, label
from miner import Pattern, Query, WindowTree

BASKETS = [["bread", "jam"], ["bread", "jam", "tea"], ["bread"], ["tea"]]


def mined(**query):
    tree = WindowTree(panes=1)
    tree.slide(BASKETS)
    return tree.mine(Query(**query), weights={"bread": 1, "jam": 4, "tea": 2})


def pattern(*items):
    return Pattern(items=items, count=1, support=0.5)


def scraped(metrics, gauge):
    families = text_string_to_metric_families(generate_latest(metrics.registry).decode())
    (family,) = [family for family in families if family.name == f"panemine_top_pattern_{gauge}"]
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
