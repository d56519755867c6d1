"""Short ways to build a window, and to hold its answers to the oracle."""

import json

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


def assert_right(snapshot, panes, query, weights=None, default_weight=None, threads=None):
    """Both the JSON and the Python objects must be the oracle's answer, which is returned."""
    expected = oracle.answer(panes, query, weights, default_weight)
    result = snapshot.mine(Query(**query), weights, default_weight=default_weight, threads=threads)
    oracle.assert_same(as_message(result), expected)
    fields = expected[0].keys() if expected else ()
    objects = [{field: _plain(getattr(found, field)) for field in fields} for found in result]
    oracle.assert_same(objects, expected)
    return expected


def _plain(value):
    return list(value) if isinstance(value, tuple) else value


def names(count, prefix="i"):
    return [f"{prefix}{number:04}" for number in range(count)]
