import subprocess
import sys

import pytest

from miner import Query

FREQUENT = {"kind": "frequent", "min_count": 2}
RULES = {"kind": "rules", "min_count": 2}
CONTRAST = {"kind": "contrast", "min_count": 2}


def complaint(fields):
    """What the error says, without pydantic's echo of the input."""
    with pytest.raises(ValueError, match="validation error") as caught:
        Query(**fields)
    return " ".join(f"{error['loc']} {error['msg']}" for error in caught.value.errors())


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"min_count": 2}, "kind"),
        ({"kind": "popular", "min_count": 2}, "kind"),
        (FREQUENT | {"topk": 3}, "topk"),
        ({"kind": "frequent"}, "min_count"),
        ({"kind": "weighted"}, "min_weighted_count"),
        ({"kind": "maximal", "top_k": 3}, "min_count"),
        ({"kind": "rules", "top_k": 3}, "min_count"),
        ({"kind": "contrast", "top_k": 3, "target": ["a"]}, "min_count"),
        ({"kind": "frequent", "min_support": 10}, "min_count"),
        (FREQUENT | {"min_support": 0.5}, "min_support"),
        (FREQUENT | {"min_weighted_count": 1}, "min_weighted_count"),
        (FREQUENT | {"min_confidence": 0.5}, "min_confidence"),
        (FREQUENT | {"min_lift": 0}, "min_lift"),
        (FREQUENT | {"target": ["a"]}, "target"),
        (RULES | {"recent_panes": 1}, "recent_panes"),
        ({"kind": "weighted", "min_count": 2}, "min_count"),
        (FREQUENT | {"min_length": 3, "max_length": 2}, "max_length"),
        (FREQUENT | {"include": ["a"], "exclude": ["a"]}, "exclude"),
        (CONTRAST, "target"),
        (CONTRAST | {"target": ["a"], "recent_panes": 1}, "recent_panes"),
        (CONTRAST | {"target": ["a"], "include": ["a"]}, "include"),
        (CONTRAST | {"recent_panes": 2, "last_panes": 2}, "recent_panes"),
        (CONTRAST | {"target_where": "a = 1", "recent_panes": 1}, "target_where"),
        ({"kind": "causes", "target": ["a"], "target_where": "a = 1"}, "not both"),
        ({"kind": "causes"}, "recent_panes"),
        ({"kind": "utility", "top_k": 3}, "min_count"),
        ({"kind": "partners", "min_length": 2}, "min_length"),
        (FREQUENT | {"where": "status >="}, "'where',) Value error, character 10"),
        (FREQUENT | {"direction": "falling"}, "direction"),
        (FREQUENT | {"since": "2025-01-02", "until": "2025-01-01"}, "before until"),
        (FREQUENT | {"since": "2025"}, "a time like"),
        (RULES | {"consequents": ["a"], "exclude": ["a"]}, "consequents"),
    ],
)
def test_a_bad_query_names_the_field(fields, named):
    assert named in complaint(fields)


@pytest.mark.parametrize(
    ("base", "field", "values"),
    [
        ({"kind": "frequent"}, "min_count", [0, -1, 1.5, True, 10**30]),
        ({"kind": "frequent"}, "min_support", [0, -0.1, 1.01, float("nan"), True]),
        ({"kind": "weighted"}, "min_weighted_count", [-1, float("inf"), float("nan")]),
        ({"kind": "weighted"}, "min_weighted_support", [-1, float("inf")]),
        (FREQUENT, "top_k", [0, -1, 2.5, True, 10**30]),
        (FREQUENT, "min_length", [0, -1]),
        (FREQUENT, "max_length", [0]),
        (FREQUENT, "last_panes", [0]),
        (FREQUENT, "max_patterns", [0]),
        (FREQUENT, "timeout_seconds", [0, -1, float("nan")]),
        (FREQUENT, "include", ["milk", [True], [1.5], [["a"]], ["\ud800"]]),
        (RULES, "min_confidence", [-0.1, 1.1, 80]),
        (RULES, "min_lift", [-1]),
    ],
)
def test_a_value_out_of_range_names_the_field(base, field, values):
    for value in values:
        assert field in complaint(base | {field: value})


def test_defaults():
    query = Query(**FREQUENT)
    assert (query.min_length, query.max_length) == (1, None)
    assert (query.max_patterns, query.timeout_seconds) == (1_000_000, 30)


def test_an_integer_item_is_its_text():
    assert Query(**FREQUENT, include=[7, "x"]).include == ("7", "x")


def test_a_query_dumps_as_it_was_typed():
    typed = {"kind": "closed", "top_k": 2, "min_length": 2, "exclude": ["bag"]}
    assert Query(**typed).model_dump(mode="json", exclude_unset=True) == typed


def test_a_query_is_immutable():
    with pytest.raises(ValueError, match="frozen"):
        Query(**FREQUENT).min_count = 3


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        (
            "from miner import Query, LimitExceeded, Weights, MAX_BASKET_ITEMS; "
            "Query(kind='closed', top_k=1, where='a = 1'); Weights({'a': 1})",
            {"numba", "numpy"},
        ),
        ("from miner import *", {"consumer", "confluent_kafka", "pandas"}),
    ],
)
def test_imports_stay_light(program, unwanted):
    command = [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "miner" in loaded
    assert not loaded & unwanted
