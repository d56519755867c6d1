import json

import pytest

from miner import LimitExceeded, Query
from tests.miner.helpers import as_message, mine, names, tree_of

QUERIES = [
    {"kind": "closed", "min_count": 1},
    {"kind": "weighted", "top_k": 5},
    {"kind": "rules", "min_count": 1},
    {"kind": "contrast", "min_count": 1, "recent_panes": 1},
]
each_kind = pytest.mark.parametrize("query", QUERIES, ids=lambda query: query["kind"])


def answer(query):
    tree = tree_of([["old"]] * 60 + [['"a"']], [['"a"', "b\n"], ['"a"']] * 30)
    return tree.mine(Query(**query), weights={'"a"': 2} if query["kind"] == "weighted" else None)


def test_a_result_is_a_sequence():
    result = mine([["a", "b"], ["a"]], kind="frequent", min_count=1)
    patterns = list(result)
    assert [result[0], result[1], result[-1]] == patterns
    assert list(result[1:]) == patterns[1:]
    assert list(result[::-1]) == list(reversed(result)) == patterns[::-1]
    assert patterns[1] in result
    for place in (3, -4):
        with pytest.raises(IndexError):
            result[place]


def test_fields_are_plain_python_values():
    (pattern,) = mine([["a"]], {"a": 2}, kind="weighted", top_k=1)
    values = pattern.items, pattern.items[0], pattern.count, pattern.support, pattern.weighted_count
    assert list(map(type, values)) == [tuple, str, int, float, float]


def test_baskets_is_the_number_mined():
    tree = tree_of([["a"]] * 3, [["a"], ["b"]])
    assert tree.mine(Query(kind="closed", top_k=1, include=["b"])).baskets == 5
    assert tree.mine(Query(kind="closed", top_k=1, last_panes=1, exclude=["a"])).baskets == 2


@pytest.mark.parametrize("max_bytes", [150, 151, 1000, 20_000])
def test_json_chunks_fit_and_add_up(max_bytes):
    result = mine([names(10)] * 3, kind="frequent", min_count=1)
    chunks = list(result.json_chunks(max_bytes))
    assert max(map(len, chunks)) <= max_bytes
    parts = [json.loads(chunk) for chunk in chunks]
    assert all(parts)
    assert [pattern for part in parts for pattern in part] == as_message(result)


def test_a_pattern_larger_than_a_chunk_is_an_error():
    result = mine([names(100)], kind="closed", top_k=1)
    (whole,) = result.json_chunks(10_000)
    assert list(result.json_chunks(len(whole))) == [whole]
    with pytest.raises(LimitExceeded):
        list(result.json_chunks(len(whole) - 1))


@each_kind
def test_identities_name_the_patterns(query):
    result = answer(query)
    expected = [
        pattern.get("items") or {field: pattern[field] for field in ("antecedent", "consequent")}
        for pattern in as_message(result)
    ]
    assert expected
    assert list(map(json.loads, result.identities())) == expected


@each_kind
def test_a_data_frame_has_the_fields_of_the_message(query):
    pytest.importorskip("pandas")
    result = answer(query)
    frame, patterns = result.to_pandas(), as_message(result)
    assert list(frame.columns) == list(patterns[0])
    assert json.loads(frame.to_json(orient="records", double_precision=6)) == json.loads(
        json.dumps(patterns), parse_float=lambda text: round(float(text), 6)
    )
    nothing = answer(query | {"include": ["absent"]}).to_pandas()
    assert (len(nothing), list(nothing.columns)) == (0, list(frame.columns))
