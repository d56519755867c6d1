from enum import Enum, IntEnum
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from miner import MAX_BASKET_ITEMS, MAX_ITEM_BYTES, pack, unpack
from tests.miner.helpers import as_message, counts, mine

seeded = settings(max_examples=300, derandomize=True, deadline=None, database=None)

awkward_text = st.text('a"\\\t\n\x00\x1f\x7f,[]{} n\u00e9\u2028\uffff\U0001f600', max_size=4)
items = awkward_text | st.text(max_size=12) | st.integers(-(2**63), 2**63 - 1) | st.none()
json_values = st.recursive(
    items | st.booleans() | st.floats(allow_nan=False, allow_infinity=False),
    lambda values: st.lists(values, max_size=4) | st.dictionaries(awkward_text, values, max_size=2),
    max_leaves=8,
)


def is_no_mapping(record):
    return not isinstance(record, dict)


def is_basket(record):
    return isinstance(record, list) and all(
        item is None or type(item) in (str, int) for item in record
    )


@seeded
@given(st.lists(st.lists(items, max_size=5) | json_values.filter(is_no_mapping), max_size=6))
def test_each_record_is_packed_or_refused_whatever_its_neighbours(records):
    packed = pack(records)
    assert packed.refused.keys() == {n for n, record in enumerate(records) if not is_basket(record)}
    for record, basket in zip(records, packed.baskets, strict=True):
        kept = [item for item in record if item not in (None, "")] if is_basket(record) else []
        assert set(unpack(basket)) == set(map(str, kept))
        assert (basket == b"") == (not kept)
        assert b"\n" not in basket


@seeded
@given(st.lists(awkward_text.filter(bool) | st.text(min_size=1), min_size=1, unique=True))
def test_any_text_survives_and_sorts_by_code_point(basket):
    result = mine([basket], kind="closed", min_count=1)
    assert counts(result) == [(tuple(sorted(basket)), 1)]
    assert as_message(result)[0]["items"] == sorted(basket)


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


REFUSED = {
    "true": [True],
    "fraction": [7.5],
    "whole float": [7.0],
    "nan": [float("nan")],
    "infinity": [float("inf")],
    "object": [{"sku": "a"}],
    "bytes": [b"a"],
    "any Python object": [object()],
    "deep nesting": nested(2000),
    "lone surrogate": ["\ud800"],
    "text for a basket": "milk",
    "too many items": list(range(MAX_BASKET_ITEMS + 1)),
    "long item": ["x" * (MAX_ITEM_BYTES + 1)],
    "long in bytes only": ["\u00e9" * (MAX_ITEM_BYTES // 2 + 1)],
}


@pytest.mark.parametrize("record", REFUSED.values(), ids=REFUSED)
def test_a_bad_record_is_refused_alone(record):
    packed = pack([["a"], record, ["b"]])
    assert packed.baskets == [b"a\t", b"", b"b\t"]
    assert list(packed.refused) == [1]
    assert 0 < len(packed.refused[1].encode()) < 300


@pytest.mark.parametrize(
    "record",
    [
        list(range(MAX_BASKET_ITEMS)),
        ["x" * MAX_ITEM_BYTES],
        ['"' * MAX_ITEM_BYTES],
        ["\x01" * MAX_ITEM_BYTES],
        [10**30, -(10**30)],
    ],
    ids=["most items", "longest item", "longest in quotes", "longest in escapes", "huge integers"],
)
def test_records_at_the_limits_are_baskets(record):
    assert counts(mine([record], kind="closed", top_k=1)) == [(tuple(sorted(map(str, record))), 1)]


def test_joining_packed_baskets_is_their_union():
    first, second = pack([["a", 7], ["7", "b"]]).baskets
    assert set(unpack(first + second)) == {"7", "a", "b"}


class Text(str):
    pass


Colour = Enum("Colour", {"RED": "red", "NONE": None, "HALF": 0.5, "BOTH": ("a", "b")})
ID = "12345678-1234-5678-1234-567812345678"


@pytest.mark.parametrize(
    ("record", "basket"),
    [
        ([UUID(ID)], ID.encode() + b"\t"),
        ([Colour.RED, Colour.NONE, IntEnum("Size", "SMALL").SMALL], b"red\t1\t"),
        ([Text("a"), "a"], b"a\ta\t"),
        (Colour.BOTH, b"a\tb\t"),
        ([Colour.HALF], b""),
        ([float("nan")], b""),
    ],
)
def test_a_value_that_stands_for_text_packs_the_same_beside_any_neighbour(record, basket):
    for neighbour in (["a"], [None], [object()]):
        packed = pack([record, neighbour])
        assert (packed.baskets[0], 0 in packed.refused) == (basket, not basket)
