"""Takes baskets out of a pane's trees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, kernel
from miner.panes.amounts import Amounts
from miner.panes.baskets import unpack
from miner.panes.building import node_type, numbered_together, written
from miner.panes.numbering import numbered
from miner.panes.paths import lengths_of
from miner.panes.tree import PaneTree

_NOTHING = np.zeros(0, np.uint32)


class _Match(NamedTuple):
    """The paths of a tree that equal paths of the removed tree."""

    paths: Array
    removed_paths: Array
    places: Array  # of their items, among those of the tree's paths spelt out
    removed_places: Array  # of the same items in the removed tree
    owners: Array  # for each of those items, its path's place in `paths`


def subtract(trees: Sequence[PaneTree], removed: PaneTree) -> list[PaneTree]:
    """A pane's trees without the baskets and amounts of `removed`, as multisets.

    A tree that loses nothing comes back as the same object, and one that loses everything is left
    out. Of equal baskets, those in later trees go first. Raises ValueError if a basket is not
    there, or if the last baskets of their kind are removed with other amounts than they have.
    """
    wanted = removed.paths["baskets"].astype(np.int64)
    lengths = lengths_of(removed.paths)
    # What is yet to be added to the sums of some path that stays.
    balance = -(removed.amounts or Amounts(int(lengths.sum()), [])).limbs()
    is_open = np.ones(len(wanted), np.bool_)
    kept = list(trees)
    for number in reversed(range(len(kept))):
        if is_open.any():
            match = _match(kept[number], removed, is_open)
            if len(match.paths):
                kept[number] = _without(kept[number], match, wanted, balance, is_open)
    if is_open.any():
        path = int(is_open.argmax())
        basket = removed.baskets()[removed.paths["baskets"][:path].sum()]
        fault = "is not in the pane" if wanted[path] else "has other amounts in the pane"
        raise ValueError(f"the basket {sorted(unpack(basket))[:10]} {fault}")
    return [tree for tree in kept if len(tree)]


def _match(tree: PaneTree, removed: PaneTree, is_open: Array) -> _Match:
    """Find the removed paths that are still open."""
    _, (own, numbers) = numbered_together([removed.names, tree.names])
    items, lengths = removed.parts.spelt_out(own)
    starts = lengths.cumsum(dtype=np.int64) - lengths
    # A path's hash is the sum of its items', so that their order doesn't matter.
    hashes = np.random.default_rng().integers(1 << 48, size=len(own))
    sums = np.add.reduceat(hashes[items], starts)
    by_hash = np.argsort(sums)
    by_hash = by_hash[is_open[by_hash]]
    found, pairs = np.empty((len(lengths), 2), np.int64), np.empty((len(items), 3), np.int64)
    path_count, item_count = _find(
        *(tree.paths, tree.nodes, numbers, hashes, items, starts, lengths, sums[by_hash], by_hash),
        *(np.zeros((tree.longest + 1, 2), np.int64), np.full(len(own), -1), found, pairs),
    )
    return _Match(*found[:path_count].T, *pairs[:item_count].T)


def _without(
    tree: PaneTree, match: _Match, wanted: Array, balance: Array, is_open: Array
) -> PaneTree:
    """Take what this tree has of the wanted baskets, and update the last three arguments."""
    repeats = tree.paths["baskets"].copy()
    taken = np.minimum(repeats[match.paths], wanted[match.removed_paths])
    repeats[match.paths] -= taken.astype(np.uint32)
    wanted[match.removed_paths] -= taken
    stays = repeats[match.paths] > 0
    is_settled = np.ones(len(stays), np.bool_)
    limbs = None
    if tree.amounts is not None or balance.any():
        # Only sums are kept, so what a vanishing path is left with passes to the next equal one.
        limbs = (tree.amounts or Amounts(int(lengths_of(tree.paths).sum()), [])).limbs()
        sums = Amounts.from_limbs(limbs[match.places] + balance[match.removed_places]).limbs()
        limbs[match.places] = sums
        balance[match.removed_places] = sums * ~stays[match.owners, None]
        is_settled[match.owners[balance[match.removed_places].any(axis=1)]] = False
    is_open[match.removed_paths] = (wanted[match.removed_paths] > 0) | ~is_settled
    return _rewritten(tree, repeats, limbs)


def _rewritten(tree: PaneTree, repeats: Array, limbs: Array | None) -> PaneTree:
    """The tree with these numbers of baskets on its paths. Its order stays as it is."""
    distinct, names = len(tree.counts), tree.names
    items, lengths = tree.parts.spelt_out(np.arange(distinct, dtype=np.uint32))
    starts = lengths.cumsum(dtype=np.uint32) - lengths
    order = repeats.nonzero()[0].astype(np.uint32)
    paths, nodes, _ = written(items, starts, lengths, repeats, order, _NOTHING)
    if len(order) < len(repeats):
        is_used = np.zeros(distinct, np.bool_)
        is_used[nodes] = True
        if not is_used.all():
            used = is_used.nonzero()[0].astype(np.uint32)
            nodes, distinct = (is_used.cumsum(dtype=np.uint32) - 1).take(nodes), len(used)
            names = numbered(names + b"\n").packed_names(used)
        if limbs is not None:
            limbs = limbs.compress((repeats > 0).repeat(lengths), axis=0)
    amounts = None if limbs is None else Amounts.from_limbs(limbs)
    return PaneTree(paths, nodes.astype(node_type(distinct)), names, distinct, amounts)


@kernel
def _find(
    paths: Array,
    nodes: Array,
    numbers: Array,
    hashes: Array,
    items: Array,
    starts: Array,
    lengths: Array,
    sums: Array,
    by_hash: Array,
    prefix: Array,
    place_of: Array,
    found: Array,
    pairs: Array,
) -> tuple[int, int]:
    """Walk a tree, and write the columns of a `_Match`. Returns their two lengths.

    Row n of `prefix` has the path's nth item and the hash of its first n, for as long as the
    removed tree knows those items.
    """
    at, spelt, known, path_count, item_count = 0, 0, 0, 0, 0
    for number in range(len(paths)):
        shared, length = paths[number].shared + 0, paths[number].shared + paths[number].fresh
        known = min(known, shared)
        while shared <= known < length and numbers[nodes[at + known - shared]] < len(hashes):
            item = numbers[nodes[at + known - shared]]
            prefix[known, 0], prefix[known + 1, 1] = item, prefix[known, 1] + hashes[item]
            known += 1
        low, high = 0, len(sums) if known == length else 0
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if sums[middle] < prefix[length, 1] else (low, middle)
        while known == length and low < len(sums) and sums[low] == prefix[length, 1]:
            other, low = by_hash[low], low + 1
            start = starts[other]
            for place in range(start, start + lengths[other]):
                place_of[items[place]] = place
            is_equal = lengths[other] == length and item_count + length <= len(pairs)
            for depth in range(length if is_equal else 0):
                place = place_of[prefix[depth, 0]]
                is_equal &= start <= place < start + length
                row = pairs[item_count + depth]
                row[0], row[1], row[2] = spelt + depth, place, path_count
            if is_equal and path_count < len(found):
                found[path_count, 0], found[path_count, 1] = number, other
                path_count, item_count = path_count + 1, item_count + length
        at, spelt = at + paths[number].fresh, spelt + length
    return path_count, item_count
