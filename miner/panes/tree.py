"""The baskets of one pane, as an immutable prefix tree in flat arrays."""

import struct
from collections.abc import Sequence

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.limits import MAX_BASKET_ITEMS, MAX_WINDOW_BASKETS
from miner.panes.baskets import unpack
from miner.panes.numbering import numbered
from miner.sorting import sorted_order

# One distinct basket: the first `shared` items of the path before it, then `fresh` new nodes.
PATH = np.dtype([("baskets", "<u4"), ("shared", "<u2"), ("fresh", "<u2")])

# Every so many paths, one shares nothing, so that threads can read the stretches side by side.
STRETCH_PATHS = 4096

_SIZES = struct.Struct("<4I")
_OBJECT_BYTES = 800


class PaneTree:
    """A prefix tree with its own item table, the commonest item first.

    `to_bytes` gives, little-endian and with no padding:

    1. four uint32: the numbers of items, of paths and of nodes, and the size of the names;
    2. for each path, uint32 `baskets`, uint16 `shared` and uint16 `fresh`: that many baskets hold
       the first `shared` items of the path before, and the next `fresh` nodes. Items ascend along
       a path, and every 4,096th path, from the first, shares none;
    3. each node's item number: a uint16, or a uint32 if there are over 65,536 items;
    4. the names of the items, in the order of their numbers, as one packed basket.
    """

    __slots__ = ("_baskets", "counts", "longest", "names", "nodes", "paths", "stretches")

    def __init__(self, paths: Array, nodes: Array, names: bytes, distinct: int) -> None:
        self.paths, self.nodes, self.names = paths, nodes, names
        self.counts = np.zeros(distinct, np.uint32)
        # For each stretch and for the end: the nodes, baskets and basket items before it.
        self.stretches = np.zeros((-(-len(paths) // STRETCH_PATHS) + 1, 3), np.int64)
        path = np.empty(min(distinct, MAX_BASKET_ITEMS), np.uint32)
        self.longest = _survey(paths, nodes, path, self.counts, self.stretches)
        if self.longest < 0:
            raise ValueError(
                f"a pane's paths are damaged, or one has over {MAX_BASKET_ITEMS:,} items"
            )
        self._baskets = int(self.stretches[-1, 1])

    @classmethod
    def build(cls, baskets: Sequence[bytes]) -> "PaneTree":
        """Seal packed baskets, none of them empty."""
        return cls.from_lines(b"\n".join([*baskets, b""]))

    @classmethod
    def from_lines(cls, lines: bytes | bytearray) -> "PaneTree":
        """Seal packed baskets, each followed by a newline."""
        sequences, names, distinct = numbered(lines)
        order = sorted_order(sequences, distinct)
        paths, nodes = np.empty(len(order), PATH), np.empty(len(sequences.items), np.uint32)
        path_count, node_count = _share_prefixes(*sequences, order, paths, nodes)
        paths = paths.view(np.int64)[:path_count].copy().view(PATH)
        return cls(paths, nodes[:node_count].astype(_node_type(distinct)), names, distinct)

    @classmethod
    def from_bytes(cls, data: bytes) -> "PaneTree":
        """Read what `to_bytes` wrote. Raises ValueError if it is not a sound tree."""
        if len(data) < _SIZES.size:
            raise ValueError("a stored pane is cut short")
        distinct, path_count, node_count, name_bytes = _SIZES.unpack_from(data)
        nodes_at = _SIZES.size + path_count * PATH.itemsize
        names_at = nodes_at + node_count * _node_type(distinct).itemsize
        if len(data) != names_at + name_bytes:
            raise ValueError("a stored pane's size disagrees with its header")
        names = bytes(data[names_at:])
        _check_names(names, distinct)
        paths = np.frombuffer(data, np.int64, path_count, _SIZES.size).copy().view(PATH)
        nodes = np.frombuffer(data, _node_type(distinct), node_count, nodes_at).copy()
        tree = cls(paths, nodes, names, distinct)
        if not tree.counts.all():
            raise ValueError("a stored pane names an item that is in none of its baskets")
        return tree

    def to_bytes(self) -> bytes:
        sizes = _SIZES.pack(len(self.counts), len(self.paths), len(self.nodes), len(self.names))
        return b"".join((sizes, self.paths.tobytes(), self.nodes.tobytes(), self.names))

    def __len__(self) -> int:
        return self._baskets

    @property
    def nbytes(self) -> int:
        arrays = self.paths.nbytes + self.nodes.nbytes + self.counts.nbytes + self.stretches.nbytes
        return arrays + len(self.names) + _OBJECT_BYTES

    def baskets(self) -> list[bytes]:
        """The baskets, packed, in the tree's order."""
        names = [name + b"\t" for name in self.names.split(b"\t")]
        nodes = [names[item] for item in self.nodes.tolist()]
        baskets: list[bytes] = []
        path: list[bytes] = []
        at = 0
        for repeats, shared, fresh in self.paths.tolist():
            path[shared:] = nodes[at : at + fresh]
            baskets += [b"".join(path)] * repeats
            at += fresh
        return baskets

    def lines(self) -> bytes:
        """The baskets as `from_lines` takes them."""
        return b"\n".join([*self.baskets(), b""])


def _node_type(distinct: int) -> np.dtype[np.unsignedinteger]:
    return np.dtype("<u2" if distinct <= 1 << 16 else "<u4")


def _check_names(names: bytes, distinct: int) -> None:
    try:
        items = unpack(names)
    except ValueError as error:
        raise ValueError(f"a stored pane's item names are damaged: {error}") from None
    is_whole = names.count(b"\t") == distinct and names[-1:] in (b"", b"\t")
    if not is_whole or len(items) != distinct or not all(items):
        raise ValueError("a stored pane's item names are damaged")


@kernel
def _share_prefixes(
    items: Array, starts: Array, lengths: Array, order: Array, paths: Array, nodes: Array
) -> tuple[int, int]:
    """Write sorted baskets as paths. Returns the numbers of paths and of nodes."""
    path_count, node_count, before = 0, 0, items[:0]
    for number in order:
        basket = items[starts[number] :][: lengths[number]]
        shared = _shared_length(before, basket)
        if shared == len(basket):
            paths[path_count - 1].baskets += 1
            continue
        if path_count % STRETCH_PATHS == 0:
            shared = 0
        path = paths[path_count]
        path.baskets, path.shared, path.fresh = 1, shared, len(basket) - shared
        for item in basket[shared:]:
            nodes[node_count] = item
            node_count += 1
        path_count, before = path_count + 1, basket
    return path_count, node_count


@inlined
def _shared_length(first: Array, second: Array) -> int:
    for place in range(min(len(first), len(second))):
        if first[place] != second[place]:
            return place
    return min(len(first), len(second))


@kernel
def _survey(paths: Array, nodes: Array, items: Array, counts: Array, stretches: Array) -> int:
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
