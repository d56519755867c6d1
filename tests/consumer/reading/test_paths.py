import jsonpath_rfc9535
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consumer.reading.paths import JsonPath

NAMES = st.sampled_from("ab")
VALUES = st.recursive(
    st.none() | st.integers(0, 3) | st.sampled_from(["", "ab"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner),
    max_leaves=10,
)
PATHS = st.lists(st.sampled_from([".a", ".b", "[0]", "[-1]", "[1]", "[*]"]), max_size=4).map(
    lambda steps: "$" + "".join(steps)
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(PATHS, st.lists(VALUES, max_size=4))
def test_finds_what_the_library_finds(text, records):
    path = JsonPath(text)
    for record, found in zip(records, path.values(records), strict=True):
        matches = [value for value in ([found] if path.singular else found) if value is not None]
        expected = jsonpath_rfc9535.find(text, record).values()
        assert matches == [value for value in expected if value is not None]


@settings(derandomize=True, deadline=None)
@given(PATHS, st.lists(st.sampled_from("xyz"), min_size=1))
def test_finds_what_was_put(text, items):
    path = JsonPath(text)
    assert path.lists([path.put(None, items)]) == [items]


@pytest.mark.parametrize("text", ["user-agent.name", "$['user-agent'].name"])
def test_a_path_may_be_bare_names(text):
    assert JsonPath(text).values([{"user-agent": {"name": "curl"}}]) == ["curl"]


@pytest.mark.parametrize("text", ["$..sku", "$.a[1:3]", "$.a[?@.b > 1]", "$['a', 'b']"])
def test_other_steps_are_refused(text):
    with pytest.raises(ValueError, match="is not supported: a path has fields, indexes"):
        JsonPath(text)
