"""Loads kernels ahead of their first use, by mining a few made-up baskets."""

from collections.abc import Iterable
from typing import Any, get_args

import numpy as np

from miner.budget import Budget
from miner.catalog import Catalog
from miner.kinds.common import task_for
from miner.kinds.rules.fractions import rounding_errors
from miner.panes.baskets import pack
from miner.panes.factors import check_amounts
from miner.panes.small_trees import trees_from_lines
from miner.panes.subtracting import subtract
from miner.panes.tree import PaneTree
from miner.query import Kind, Query
from miner.search.scope import Scope
from miner.standing.kept import KeptPatterns
from miner.standing.learning import LEAST_SLACK, Room, learn
from miner.window import WindowTree

# Between them, a kind's samples reach all its kernels. The usual ones are always loaded.
_USUAL: dict[Kind, list[dict[str, Any]]] = {
    "closed": [
        {"min_count": 1, "exclude": ["b"]},
        {"top_k": 1, "where": "a > 1 OR has('a')", "examples": 1},
    ],
    "weighted": [{"top_k": 3}],
    "rules": [{"min_count": 1, "include": ["a"]}, {"min_count": 1, "min_improvement": 0}],
    "contrast": [{"min_count": 1, "target": ["a"]}],
}
_RARER: dict[Kind, list[dict[str, Any]]] = {
    "causes": [
        {"recent_panes": 1},
        {"target": ["error"], "recent_panes": 1, "examples": 1},
        {"target": ["error"], "recent_panes": 1, "exclude_fields": ["pod"]},  # finds no cause
    ],
    "partners": [{}],
    "complete": [{"basket": ["error"]}],
    "utility": [{"min_count": 1, "max_length": 2}],
}
_STANDING_KINDS = ("weighted", "closed", "frequent", "maximal", "rules")
_ROOM = 1 << 20


def load_kernels(queries: Iterable[Query] = (), *, everything: bool = False) -> None:
    """Load kernels from the cache, or compile them. Any others wait for their first use.

    It loads those that most queries need, and those that asking `queries` after each slide needs.
    `everything` loads each kernel, which takes about half as long again to compile.
    """
    queries = list(queries)
    kinds = set(get_args(Kind) if everything else (query.kind for query in queries))
    _load_usual()
    for kind in kinds & _RARER.keys():
        window = _requests(has_amounts=kind == "utility")
        for fields in _RARER[kind]:
            window.mine(Query(kind=kind, **fields))
    if kinds.intersection(_STANDING_KINDS):
        _load_standing()
    if everything or any(query.by for query in queries):
        catalog = Catalog({"outcome": {"error": "done", "ok": "done"}})
        _requests().mine(Query(kind="closed", top_k=1, by="outcome"), catalog=catalog)
    if everything:
        _load_editing()


def _load_usual() -> None:
    # Enough rare items that one search reads rows, while the others use vectors.
    sparse = PaneTree.build(pack([["a", "b"], *([item] for item in range(64))]).baskets)
    pair = trees_from_lines([sparse.lines()] * 2)
    window = WindowTree(panes=1).hold([[PaneTree.merged(pair), _widened(sparse)]])
    for kind, samples in _USUAL.items():
        for fields in samples:
            result = window.mine(Query(kind=kind, **fields), {"a": 1, "b": 2})
            list(result.json_chunks(_ROOM))
    rounding_errors(np.ones(1, np.int64), np.ones(1, np.int64), np.ones(1))


def _load_standing() -> None:
    """A window keeps patterns only after a slow search, so this calls on that code itself."""
    query = Query(kind="closed", min_count=1)
    for baskets in ([range(8)], [[item, item + 1] for item in range(64)]):  # dense, and sparse
        window = WindowTree(panes=2)
        scopes = []
        for _ in range(2):
            window.slide(map(list, baskets))
            held, budget = window.snapshot(), Budget(query, None, None, None)
            scopes.append(Scope(held.forest, held.vocabulary, held.counts, held.baskets, budget))
        task = task_for(query, scopes[0], "closed", 1)
        learnt = learn(task, 1, LEAST_SLACK, Room(_ROOM, _ROOM))
        assert learnt is not None
        KeptPatterns(learnt, task, 1).follow(scopes[1], where=None)


def _load_editing() -> None:
    """What replaces a pane's baskets, and what makes or reads a tree of over 65,536 items."""
    (basket,) = pack([{"a": 1, "b": 2}]).baskets
    check_amounts(basket, np.array([0]), np.array([len(basket)]))
    tree = PaneTree.build([basket])
    subtract([PaneTree.merged([tree, _widened(tree)]), _widened(tree)], PaneTree.merged([tree] * 2))


def _requests(has_amounts: bool = False) -> WindowTree:
    """Two panes. In the second, the requests of one pod fail."""
    window = WindowTree(panes=2)
    for failing in (None, 0):
        baskets = [
            [f"pod={n % 4}", f"bytes={n}", "error" if n % 4 == failing else "ok"]
            for n in range(200)
        ]
        # These amounts have more digits than a sum of int64 can take.
        amounts = [dict(zip(basket, (10**17, 1e-9, 1), strict=True)) for basket in baskets]
        window.slide(amounts if has_amounts else baskets)
    return window


def _widened(tree: PaneTree) -> PaneTree:
    nodes = tree.nodes.astype(np.uint32)
    return PaneTree(tree.paths, nodes, tree.names, len(tree.counts), tree.amounts)
