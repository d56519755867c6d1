import json

import jsonpath_rfc9535
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consumer.decoding.buffers import Scratch, joined
from consumer.decoding.document import Document
from consumer.decoding.encoder import put
from consumer.decoding.matching import WHOLE
from consumer.decoding.selection import Goal, Selector
from consumer.decoding.tokens import TOKEN
from consumer.settings.paths import JsonPath
from tests.support.decoding import decode, outcomes

LONG = "a_name_of_more_than_sixteen_bytes"
NAMES = ["a", "b", LONG, LONG.replace("than", "THAN")]
VALUES = st.recursive(
    st.none() | st.integers(0, 3) | st.sampled_from(["", "ab"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner),
    max_leaves=10,
)
STEPS = st.sampled_from([".a", "['b']", f".{LONG}", "[0]", "[-1]", "[ 1 ]", "[*]", ".*"])
PATHS = st.lists(STEPS, max_size=4).map(lambda steps: "$" + "".join(steps))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(PATHS, min_size=1, max_size=4), st.lists(VALUES, max_size=4))
def test_paths_that_share_a_pass_find_what_the_library_finds(paths, records):
    document = Document(joined([json.dumps(each).encode() for each in records]), Scratch(TOKEN))
    goals = [Goal(JsonPath(path).steps, WHOLE, str(number)) for number, path in enumerate(paths)]
    found = Selector(goals).find(document, document.roots)
    matches = [[[] for _ in paths] for _ in records]
    for record, hit in zip(found.records, found.hits, strict=True):
        matches[record][int(chr(found.labels[hit["label"]]))].append(document.value(hit["token"]))
    assert matches == [[jsonpath_rfc9535.find(p, each).values() for p in paths] for each in records]


@settings(derandomize=True, deadline=None)
@given(PATHS, st.lists(st.sampled_from("xyz"), min_size=1))
def test_finds_what_was_put(path, items):
    record = put(None, JsonPath(path).steps, items)
    assert outcomes(decode(record, items=path)) == [sorted(set(items))]


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("user-agent.name", ("user-agent", "name")),
        ("$['user-agent'].name", ("user-agent", "name")),
        (r"""$['it\'s "so"']["\u00e9\\"]""", ('it\'s "so"', "é\\")),
        ("$['']", ("",)),
        ("lines[*].größe", ("lines", None, "größe")),
    ],
)
def test_names_may_be_bare_or_quoted(text, steps):
    assert JsonPath(text).steps == steps


@pytest.mark.parametrize("text", ["$..sku", "$.a[1:3]", "$.a[?@.b > 1]", "$['a', 'b']"])
def test_other_steps_are_refused(text):
    with pytest.raises(ValueError, match="is not supported: a path has fields, indexes"):
        JsonPath(text)


@pytest.mark.parametrize("text", ["", "a..b", "$.", "$a", "$[a]", r"$['\q']", r"$['\ud800']"])
def test_what_is_no_path_is_refused(text):
    with pytest.raises(ValueError, match=r"is not a (JSONP|p)ath"):
        JsonPath(text)
