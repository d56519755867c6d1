"""A tree's paths: writing them from sorted baskets, checking them, and spelling them out again."""

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.limits import MAX_WINDOW_BASKETS

# One distinct basket: the first `shared` items of the path before it, then `fresh` new nodes.
PATH = np.dtype([("baskets", "<u4"), ("shared", "<u2"), ("fresh", "<u2")])

# Every so many paths, one shares nothing, so that threads can read the stretches side by side.
STRETCH_PATHS = 4096


def lengths_of(paths: Array) -> Array:
    """How many items each path has."""
    lengths: Array = np.add(paths["shared"], paths["fresh"], dtype=np.uint32)
    return lengths


@kernel
def share_prefixes(
    items: Array,
    starts: Array,
    lengths: Array,
    repeats: Array,
    order: Array,
    paths: Array,
    nodes: Array,
    firsts: Array,
) -> tuple[int, int, int]:
    """Write sorted baskets as paths. Each stands for its `repeats`, or for one if there are none.

    `firsts`, unless empty, gets where each basket's path starts when all paths are spelt out.
    Returns the numbers of paths, of nodes and of items spelt out.
    """
    path_count, node_count, spelt, before = 0, 0, 0, items[:0]
    for number in order:
        basket = items[starts[number] :][: lengths[number]]
        shared = _shared_length(before, basket)
        if shared < len(basket) or shared < len(before):
            if path_count % STRETCH_PATHS == 0:
                shared = 0
            path = paths[path_count]
            path.baskets, path.shared, path.fresh = 0, shared, len(basket) - shared
            for item in basket[shared:]:
                nodes[node_count] = item
                node_count += 1
            path_count, spelt, before = path_count + 1, spelt + len(basket), basket
        paths[path_count - 1].baskets += repeats[number] if len(repeats) else 1
        if len(firsts):
            firsts[number] = spelt - len(basket)
    return path_count, node_count, spelt


@inlined
def _shared_length(first: Array, second: Array) -> int:
    for place in range(min(len(first), len(second))):
        if first[place] != second[place]:
            return place
    return min(len(first), len(second))


@kernel
def spell_out(paths: Array, nodes: Array, numbers: Array, items: Array) -> None:
    """Write every path in full, end to end, with item n as `numbers[n]`."""
    at, before, end = 0, 0, 0
    for path in paths:
        for place in range(path.shared):
            items[end + place] = items[before + place]
        before, end = end, end + path.shared
        for place in range(path.fresh):
            items[end + place] = numbers[nodes[at + place]]
        at, end = at + path.fresh, end + path.fresh


@kernel
def survey(paths: Array, nodes: Array, items: Array, counts: Array, stretches: Array) -> int:
    """Check the tree, count its items and measure its stretches.

    Returns the longest path's length, or -1 if other kernels could not read the tree safely.
    """
    at, baskets, total, length, longest = 0, 0, 0, 0, 0
    for number in range(len(paths)):
        path = paths[number]
        shared, fresh = path.shared + 0, path.fresh + 0  # as signed
        if shared > (length if number % STRETCH_PATHS else 0) or not path.baskets:
            return -1
        if not 0 < shared + fresh <= len(items) or at + fresh > len(nodes):
            return -1
        length, last = shared, np.int64(items[shared - 1]) if shared else -1
        for item in nodes[at : at + fresh]:
            if not last < item < len(counts):
                return -1
            items[length] = item
            length, last = length + 1, np.int64(item)
        for item in items[:length]:
            counts[item] += path.baskets
        at, baskets, total = at + fresh, baskets + path.baskets, total + length * path.baskets
        longest = max(longest, length)
        after = stretches[number // STRETCH_PATHS + 1]
        after[0], after[1], after[2] = at, baskets, total
    return longest if at == len(nodes) and baskets <= MAX_WINDOW_BASKETS else -1
