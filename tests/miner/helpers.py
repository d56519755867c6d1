"""Short ways to build a window, and to hold its answers to the oracle."""

import json
from collections import Counter

from miner import Query, WindowTree
from tests.support import oracle


def tree_of(*panes, size=None):
    tree = WindowTree(panes=size or len(panes))
    for pane in panes:
        tree.slide(pane)
    return tree


def mine(baskets, weights=None, **query):
    return tree_of(baskets).mine(Query(**query), weights=weights)


def counts(result):
    return [(pattern.items, pattern.count) for pattern in result]


def as_message(result):
    """The patterns as a reader of the output topic gets them."""
    return [pattern for chunk in result.json_chunks(1_000_000) for pattern in json.loads(chunk)]


def assert_right(
    snapshot, panes, query, weights=None, default_weight=None, threads=None, catalog=None
):
    """Both the JSON and the Python objects must be the oracle's answer, which is returned."""
    expected = oracle.answer(panes, query, weights, default_weight, snapshot.times, catalog)
    result = snapshot.mine(
        Query(**query), weights, default_weight=default_weight, threads=threads, catalog=catalog
    )
    message = as_message(result)
    if "examples" in query:
        _assert_examples(
            result, message, oracle.select(panes, query, snapshot.times, catalog), query
        )
    oracle.assert_same(message, expected)
    fields = expected[0].keys() if expected else ()
    objects = [{field: _plain(getattr(found, field)) for field in fields} for found in result]
    oracle.assert_same(objects, expected)
    return expected


def _assert_examples(result, message, sides, query):
    """Any baskets of the pattern's side that hold it will do. They are taken off the message."""
    side = sides[query.get("direction") == "falling"]
    side = Counter((tuple(sorted(whole)), frozenset(mined)) for whole, mined in side)
    for found, row in zip(result, message, strict=True):
        assert tuple(map(tuple, row.pop("examples"))) == found.examples
    for found in result[:20] + result[-20:]:
        holding = Counter(
            {whole: n for (whole, mined), n in side.items() if mined >= {*found.items}}
        )
        assert len(found.examples) == min(query["examples"], holding.total())
        assert Counter(found.examples) <= holding


def _plain(value):
    return list(value) if isinstance(value, tuple) else value


def names(count, prefix="i"):
    return [f"{prefix}{number:04}" for number in range(count)]
