"""Replaces a scope's items by their groups, such as products by their categories."""

from collections.abc import Mapping
from itertools import chain

import numpy as np

from miner.jit.compiling import Array, kernel
from miner.jit.instructions import address_of, array_at
from miner.panes.baskets import names_in, packed_names
from miner.panes.mapped_tree import STRETCH
from miner.panes.paths import PATH
from miner.panes.vocabulary import Vocabulary
from miner.search.paths import node_at
from miner.search.scope import Scope

_NO_GROUP = 0  # its name is empty, as no item's is


def grouped(scope: Scope, group_of: Mapping[str, str]) -> tuple[Scope, list[str]]:
    """The scope with a vocabulary of groups, and the items that had none and stay themselves.

    A group is in a basket once: where it comes again, the node gets an item that is left out.
    """
    live = np.flatnonzero(scope.counts)
    items = names_in(scope.vocabulary.packed(live))
    groups = {"": _NO_GROUP}
    group_numbers = np.full(len(scope.counts) + 1, _NO_GROUP, np.uint32)
    group_numbers[live] = [
        groups.setdefault(group_of.get(item) or item, len(groups)) for item in items
    ]
    vocabulary = Vocabulary()
    vocabulary.admit(packed_names(groups), len(groups))

    # Each tree's table gains a last item, which has no group, for the repeats.
    trees, stretches = list(chain(*scope.forest.panes)), scope.forest.stretches.copy()
    tables = [group_numbers.take(np.append(tree.numbers, len(scope.counts))) for tree in trees]
    shares = [len(tree.stretches) // STRETCH.itemsize for tree in trees]
    stretches["numbers"] = np.repeat(np.array(list(map(address_of, tables)), np.int64), shares)
    stretches["item_count"] += 1
    sizes = stretches["node_count"]
    nodes, path = np.empty(sizes.sum(), np.uint32), np.empty(scope.forest.longest, np.uint32)
    _without_repeats(stretches, path, np.zeros(len(groups), np.int64), nodes)
    stretches["nodes"] = address_of(nodes) + (sizes.cumsum() - sizes) * nodes.itemsize
    stretches["node_bytes"] = nodes.itemsize

    every_group = scope._replace(vocabulary=vocabulary, counts=np.arange(len(groups)))
    forest = scope.forest.rewritten(stretches, nodes, *tables)
    return every_group.over(forest), [item for item in items if not group_of.get(item)]


def with_repeats(scope: Scope, original: Scope) -> Scope:
    """A grouped scope with its original nodes, for a kind that adds up the repeats' amounts."""
    stretches = scope.forest.stretches.copy()
    for field in ("nodes", "node_bytes"):
        stretches[field] = original.forest.stretches[field]
    return scope._replace(forest=scope.forest.rewritten(stretches))


@kernel
def _without_repeats(stretches: Array, path: Array, depths: Array, out: Array) -> None:
    """`depths` has where each group first came in a path. It is stale unless `path` agrees."""
    size = 0
    for stretch in stretches:
        groups, first = array_at(stretch.numbers, stretch.item_count, np.uint32), size
        for step in array_at(stretch.paths, stretch.path_count, PATH):
            for depth in range(step.shared + 0, step.shared + step.fresh):
                node = node_at(stretch, size - first)
                group = path[depth] = groups[node]
                if depths[group] < depth and path[depths[group]] == group:
                    node = len(groups) - 1
                else:
                    depths[group] = depth
                out[size] = node
                size += 1
