"""Exact pattern mining over a sliding window of baskets.

Names that need numba load on first use, so that a program which only builds a `Query` starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from miner.errors import Cancelled, LimitExceeded
from miner.limits import MAX_BASKET_ITEMS, MAX_ITEM_BYTES
from miner.query import Kind, Query
from miner.weights import Weights

if TYPE_CHECKING:
    from miner.baskets import Packed, pack, unpack
    from miner.compiling import load_kernels
    from miner.pane import PaneTree
    from miner.patterns import Pattern, Rule
    from miner.result import Result
    from miner.window import Snapshot, WindowTree

__all__ = [
    "MAX_BASKET_ITEMS",
    "MAX_ITEM_BYTES",
    "Cancelled",
    "Kind",
    "LimitExceeded",
    "Packed",
    "PaneTree",
    "Pattern",
    "Query",
    "Result",
    "Rule",
    "Snapshot",
    "Weights",
    "WindowTree",
    "load_kernels",
    "pack",
    "unpack",
]

_MODULE_OF = {
    "Packed": "baskets",
    "pack": "baskets",
    "unpack": "baskets",
    "load_kernels": "compiling",
    "PaneTree": "pane",
    "Pattern": "patterns",
    "Rule": "patterns",
    "Result": "result",
    "Snapshot": "window",
    "WindowTree": "window",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'miner' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"miner.{_MODULE_OF[name]}"), name)
    return value
