"""Builds a tree's arrays, from packed baskets or from other trees."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, kernel
from miner.panes.amounts import LIMBS, Amounts, add_rows
from miner.panes.factors import split_amounts
from miner.panes.names import NO_NUMBER
from miner.panes.numbering import Numbered, numbered
from miner.panes.ordering import Ordered, ordered
from miner.panes.paths import PATH, lengths_of, share_prefixes, spell_out

_NOTHING = np.zeros(0, np.uint32)


class Parts(NamedTuple):
    """What a `PaneTree` is made of."""

    paths: Array
    nodes: Array
    names: bytes
    distinct: int
    amounts: Amounts | None

    def spelt_out(self, numbers: Array) -> tuple[Array, Array]:
        """The paths' items end to end, with item n as `numbers[n]`; and the paths' lengths."""
        lengths = lengths_of(self.paths)
        items = np.empty(lengths.sum(), np.uint32)
        spell_out(self.paths, self.nodes, numbers, items)
        return items, lengths


def node_type(distinct: int) -> np.dtype[np.unsignedinteger]:
    return np.dtype("<u2" if distinct <= 1 << 16 else "<u4")


def from_lines(lines: bytes | bytearray) -> Parts:
    limbs = None
    if b"\x1f" in lines:
        lines, limbs = split_amounts(lines)
    read = numbered(lines, with_mentions=limbs is not None)
    baskets = ordered(read.items, read.lengths, read.counts)
    return _sealed(baskets, _NOTHING, read.packed_names(baskets.commonest), read.mentions, limbs)


def from_parts(trees: Sequence[Parts]) -> Parts:
    """The baskets and amounts of all the trees."""
    names, numbers = numbered_together([tree.names for tree in trees])
    spelt = [tree.spelt_out(own) for tree, own in zip(trees, numbers, strict=True)]
    items, lengths = (np.concatenate(column) for column in zip(*spelt, strict=True))
    repeats = np.concatenate([tree.paths["baskets"] for tree in trees])
    mentions, limbs = _NOTHING, None
    if any(tree.amounts is not None for tree in trees):
        mentions = np.insert(items, lengths.cumsum(dtype=np.int64), NO_NUMBER)
        columns = zip(trees, spelt, strict=True)
        limbs = np.concatenate([(t.amounts or Amounts(len(s[0]), [])).limbs() for t, s in columns])
    baskets = ordered(items, lengths, np.zeros(len(names.counts), np.int64), repeats)
    return _sealed(baskets, repeats, names.packed_names(baskets.commonest), mentions, limbs)


def numbered_together(tables: Sequence[bytes]) -> tuple[Numbered, list[Array]]:
    """Number the names in several trees' item tables. Also gives each table's numbers."""
    read = numbered(b"\n".join([*filter(None, tables), b""]))
    lengths, numbers, start = iter(read.lengths.tolist()), [], 0
    for table in tables:
        end = start + next(lengths) if table else start
        numbers.append(read.items[start:end])
        start = end
    return read, numbers


def written(
    items: Array, starts: Array, lengths: Array, repeats: Array, order: Array, firsts: Array
) -> tuple[Array, Array, int]:
    """See `share_prefixes`. Returns the paths, the nodes as uint32, and the items spelt out."""
    paths, nodes = np.empty(len(order), np.int64), np.empty(len(items), np.uint32)
    path_count, node_count, spelt = share_prefixes(
        items, starts, lengths, repeats, order, paths.view(PATH), nodes, firsts
    )
    return paths[:path_count].copy().view(PATH), nodes[:node_count], spelt


def _sealed(
    baskets: Ordered, repeats: Array, names: bytes, mentions: Array, limbs: Array | None
) -> Parts:
    """Row n of `limbs` is the amount of the nth item in `mentions`."""
    items, starts, lengths, order, commonest, ranks = baskets
    firsts = _NOTHING if limbs is None else np.empty(len(order), np.uint32)
    paths, nodes, spelt = written(items, starts, lengths, repeats, order, firsts)
    amounts = None
    if limbs is not None:
        places, sums = np.empty(len(limbs), np.int64), np.zeros((spelt, LIMBS), np.int64)
        _locate(mentions, ranks, items, starts, lengths, firsts, np.empty_like(ranks), places)
        add_rows(limbs, places, sums)
        amounts = Amounts.from_limbs(sums)
    return Parts(paths, nodes.astype(node_type(len(commonest))), names, len(commonest), amounts)


@kernel
def _locate(
    mentions: Array,
    ranks: Array,
    items: Array,
    starts: Array,
    lengths: Array,
    firsts: Array,
    place_of: Array,
    places: Array,
) -> None:
    """Find each mention's place among the items of the paths spelt out."""
    at = 0
    for basket in range(len(lengths)):
        for place in range(lengths[basket]):
            place_of[items[starts[basket] + place]] = firsts[basket] + place
        while mentions[at] != NO_NUMBER:
            places[at - basket] = place_of[ranks[mentions[at]]]
            at += 1
        at += 1
