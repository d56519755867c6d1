"""Every kind and filter, in combination, against the oracle after every slide."""

import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

from miner import WindowTree
from tests.miner.helpers import assert_right
from tests.miner.queries import KINDS, random_query, random_weights

# Their order by code point is not their order as JSON, as UTF-16 or as numbers.
ITEMS = ["a", "a b", "a\tb", 'a"', "10", "9", "\uff5e", "\U0001f600"]

records = st.lists(st.sampled_from([*ITEMS, 9, None, ""]), max_size=9)


def streams(repeats):
    runs = st.lists(st.tuples(records, st.sampled_from(repeats)), max_size=8)
    panes = runs.map(lambda runs: [record for record, times in runs for _ in range(times)])
    return st.lists(panes, min_size=1, max_size=6)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(data=st.data(), size=st.integers(1, 4), random=st.randoms(use_true_random=True))
def test_every_window_of_a_stream_matches_the_oracle(kind, data, size, random):
    # A contrast is significant only with many baskets.
    stream = data.draw(streams((1, 10, 40) if kind == "contrast" else (1, 1, 2, 3)))
    tree = WindowTree(panes=size)
    for end, pane in enumerate(stream, 1):
        tree.slide(pane)
        panes = stream[:end][-size:]
        for _ in range(3):
            weights, default = random_weights(random, ITEMS) if kind == "weighted" else ({}, None)
            query = random_query(random, kind, ITEMS, panes, (1, 1, 2, 3, 6), weights.values())
            note(f"{panes=} {query=} {weights=} {default=}")
            assert_right(tree.snapshot(), panes, query, weights or None, default)
