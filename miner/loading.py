"""Loads every kernel ahead of its first use."""

from miner.window import WindowTree


def load_kernels() -> None:
    """Load the kernels from the cache, or compile them, so that no later call has to."""
    WindowTree(1).slide([["a", "b"], ["a"]])
