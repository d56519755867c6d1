"""Exact pattern mining over a sliding window of baskets.

Names that need numba load on first use, so that a program which only builds a `Query` starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from miner.catalog import Catalog
from miner.conditions.condition import Condition
from miner.errors import BadQuery, Cancelled, LimitExceeded
from miner.limits import MAX_BASKET_ITEMS, MAX_ITEM_BYTES
from miner.query import Kind, Query
from miner.results.patterns import Cause, Mined, Partner, Pattern, Row, Rule, Suggestion, row_type
from miner.weights import Weights

if TYPE_CHECKING:
    from miner.budget import Signal
    from miner.loading import load_kernels
    from miner.panes.baskets import Packed, pack, unpack
    from miner.panes.factors import check_amounts
    from miner.panes.small_trees import trees_from_lines
    from miner.panes.subtracting import subtract
    from miner.panes.tree import PaneTree
    from miner.panes.vocabulary import Vocabulary
    from miner.results.result import Result
    from miner.snapshot import Snapshot
    from miner.window import WindowTree

__all__ = [
    "MAX_BASKET_ITEMS",
    "MAX_ITEM_BYTES",
    "BadQuery",
    "Cancelled",
    "Catalog",
    "Cause",
    "Condition",
    "Kind",
    "LimitExceeded",
    "Mined",
    "Packed",
    "PaneTree",
    "Partner",
    "Pattern",
    "Query",
    "Result",
    "Row",
    "Rule",
    "Signal",
    "Snapshot",
    "Suggestion",
    "Vocabulary",
    "Weights",
    "WindowTree",
    "check_amounts",
    "load_kernels",
    "pack",
    "row_type",
    "subtract",
    "trees_from_lines",
    "unpack",
]

_MODULE_OF = {
    "Packed": "panes.baskets",
    "pack": "panes.baskets",
    "unpack": "panes.baskets",
    "Signal": "budget",
    "load_kernels": "loading",
    "check_amounts": "panes.factors",
    "subtract": "panes.subtracting",
    "trees_from_lines": "panes.small_trees",
    "PaneTree": "panes.tree",
    "Vocabulary": "panes.vocabulary",
    "Result": "results.result",
    "Snapshot": "snapshot",
    "WindowTree": "window",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'miner' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"miner.{_MODULE_OF[name]}"), name)
    return value
