"""Loads the kernels that most queries need ahead of their first use."""

import numpy as np

from miner.kinds.rules.fractions import rounding_errors
from miner.panes.baskets import pack
from miner.panes.tree import PaneTree
from miner.query import Query
from miner.window import WindowTree


def load_kernels() -> None:
    """Load the kernels from the cache, or compile them. The rarer ones wait for their first use."""
    # Enough rare items that one search reads rows, while the others use vectors.
    sparse = PaneTree.build(pack([["a", "b"], *([item] for item in range(64))]).baskets)
    wide = PaneTree(sparse.paths, sparse.nodes.astype(np.uint32), sparse.names, len(sparse.counts))
    window = WindowTree(panes=1).hold([[PaneTree.merged([sparse, sparse]), wide]])
    window.mine(Query(kind="closed", min_count=1, exclude=("b",)))
    window.mine(Query(kind="closed", top_k=1, where="a > 1 OR has('a')", examples=1))
    window.mine(Query(kind="weighted", top_k=3), {"a": 1, "b": 2})
    window.mine(Query(kind="rules", min_count=1, include=("a",))).identities()
    window.mine(Query(kind="rules", min_count=1, min_improvement=0))
    window.mine(Query(kind="contrast", min_count=1, target=("a",)))
    rounding_errors(np.ones(1, np.int64), np.ones(1, np.int64), np.ones(1))
