import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consumer.decoding.decoder import Decoder
from consumer.settings import InputSettings
from miner import MAX_BASKET_ITEMS
from tests.support.decoding import decode, outcomes, refused

SHAPES = [
    {},
    {"items": "$.a[*].b"},
    {"items": "$.items", "fields": ["a", "b.a"], "where_not": {"b": [1, True]}},
    {"items": "a", "time": "b", "time_unit": "s", "basket_id": "items", "basket_gap_seconds": 1},
]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "items"]), inner)
    ),
    max_leaves=8,
)
VALUES = st.none() | st.binary(max_size=6) | JSON.map(lambda value: json.dumps(value).encode())


def filtered(batch):
    return {place for place, outcome in enumerate(outcomes(batch)) if outcome == "filtered"}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(SHAPES), st.lists(VALUES, max_size=5))
def test_every_record_ends_one_way_whatever_its_neighbours(shape, values):
    decoded = decode(*values, **shape)
    assert outcomes(decoded) == [outcomes(decode(value, **shape))[0] for value in values]
    assert decoded.offsets.tolist() == list(range(len(values)))


def test_tombstones_and_empty_records_are_skipped():
    decoded = decode(None, [], [None, ""], {"items": None}, ["a"])
    assert outcomes(decoded) == ["tombstone", "empty", "empty", "empty", ["a"]]
    assert not refused(decoded)


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (b"a b", "not JSON"),
        (b"", "not JSON"),
        (b'["caf\xe9"]', "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"\0\0\0\0\1\2a", "check input.format"),
        ({"skus": ["a"]}, "set input.items"),
        ({"items": "ab"}, "set input.items"),
        ("ab", "set input.items"),
        ([1, True], "item"),
        ([7.5], "item"),
        (b"[" + b'{"a":' * 1000 + b"1e999" + b"}" * 1000 + b"]", "item"),
        ([{"sku": "a"}], "item"),
        (list(range(MAX_BASKET_ITEMS + 1)), "10,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unreadable_record_says_why_and_spoils_no_other(record, reason):
    decoded = decode(["x"], record, ["y"])
    assert list(refused(decoded)) == [1]
    assert reason in refused(decoded)[1]
    assert outcomes(decoded)[::2] == [["x"], ["y"]]


def test_two_broken_records_do_not_make_a_whole_one():
    assert list(refused(decode(b'["a"', b'"b"]'))) == [0, 1]


def test_an_integer_of_any_length_is_its_digits():
    long = 89_440_000_000_000_000_001
    assert outcomes(decode([long, 7], [long, 7.5]))[0] == ["7", str(long)]
    assert outcomes(decode({"sim": long}, fields=["sim"])) == [[f"sim={long}"]]
    gathered = decode({"id": long, "items": [1]}, basket_id="id", basket_gap_seconds=1)
    assert gathered.basket_ids.tolist() == [b"%d" % long]
    assert outcomes(decode({"id": long, "items": [1]}, where={"id": str(long)})) == [["1"]]


def test_fields_become_items():
    records = [{"a": 0, "b": ["x", None, 2.5]}, {"a": "", "b": True}, {"b": 500.0}, {"a": {"c": 1}}]
    *found, last = outcomes(decode(*records, fields={"a": "a", "name": "$.b"}))
    assert found == [["a=0", "name=2.5", "name=x"], ["name=true"], ["name=500"]]
    assert "item" in last


def test_a_filter_compares_text_and_never_takes_true_for_one():
    records = [{"n": value, "items": ["a"]} for value in (1, "1", [2, 1], True, 2, None)]
    assert filtered(decode(*records, where={"n": 1})) == {3, 4, 5}
    assert filtered(decode(*records, where_not={"n": [True, "2"]})) == {2, 3, 4}


def test_a_filtered_record_is_not_dead_lettered_for_its_items_or_time():
    decoded = decode({"kind": "refund", "items": [7.5]}, where={"kind": "sale"}, time="at")
    assert outcomes(decoded) == ["filtered"]


def test_times_and_basket_ids_line_up_with_records():
    decoded = decode(
        {"sku": "a", "at": 5, "order": 7},
        None,
        {"sku": "b", "order": 7},
        {"sku": "c", "at": 6, "order": True},
        {"sku": "d", "at": "9", "order": "007"},
        **{"items": "sku", "time": "at", "time_unit": "s"},
        **{"basket_id": "order", "basket_gap_seconds": 1},
    )
    assert decoded.times[::4].tolist() == [5000, 9000]
    assert decoded.basket_ids[::4].tolist() == [b"7", b"007"]
    assert refused(decoded) == {
        2: "at: the time is missing",
        3: "order: the basket id is not text or an integer",
    }


def test_a_wrong_path_is_told_with_the_paths_that_are_there(caplog):
    decoder = Decoder(InputSettings(items="$.lines[*].sku"), "orders")
    for _ in range(100):
        decoder.decode([b'{"line_items": [{"sku": "a"}], "odd name": 1}'])
    assert len(caplog.messages) == 2  # at the first record, and once it can be no accident
    assert "orders gave no basket" in caplog.messages[0]
    assert "$.line_items[*].sku, $['odd name']" in caplog.messages[0]


def test_no_warning_follows_a_basket(caplog):
    decoder = Decoder(InputSettings(), "orders")
    decoder.decode([b"[]", b'["a"]'])
    decoder.decode([b"[]"] * 100)
    assert not caplog.messages
