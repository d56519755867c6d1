"""The baskets of one pane, as an immutable prefix tree in flat arrays."""

import struct
from collections.abc import Sequence

import numpy as np

from miner.jit.compiling import Array
from miner.limits import MAX_BASKET_ITEMS, MAX_WINDOW_BASKETS
from miner.panes.amounts import Amounts, units_in
from miner.panes.baskets import unpack
from miner.panes.building import Parts, from_lines, from_parts, node_type
from miner.panes.decimals import text_of
from miner.panes.paths import PATH, STRETCH_PATHS, lengths_of, survey

_HAS_AMOUNTS = 1 << 31
_SIZES = struct.Struct("<4I")
_OBJECT_BYTES = 800

Survey = tuple[Array, Array, int]
"""Each item's count; the nodes, baskets and basket items before each stretch, and before the end;
and the length of the longest path."""


class PaneTree:
    """A prefix tree with its own item table, the commonest item first.

    `to_bytes` gives, little-endian and with no padding:

    1. four uint32: the numbers of items, of paths and of nodes, and the size of the names;
    2. for each path, uint32 `baskets`, uint16 `shared` and uint16 `fresh`: that many baskets hold
       the first `shared` items of the path before, and the next `fresh` nodes. Items ascend along
       a path, and every 4,096th path, from the first, shares none;
    3. each node's item number: a uint16, or a uint32 if there are over 65,536 items;
    4. the names of the items, in the order of their numbers, as one packed basket;
    5. only if the top bit of the first uint32 is set, the `Amounts`: for each item of each path
       spelt out in full, its sum over that path's baskets.
    """

    __slots__ = (
        *("_baskets", "amounts", "counts", "longest", "names", "nbytes", "nodes", "paths"),
        "stretches",
    )

    def __init__(
        self,
        paths: Array,
        nodes: Array,
        names: bytes,
        distinct: int,
        amounts: Amounts | None = None,
        surveyed: Survey | None = None,
    ) -> None:
        self.paths, self.nodes, self.names, self.amounts = paths, nodes, names, amounts
        self.counts, self.stretches, self.longest = surveyed or _survey(paths, nodes, distinct)
        self._baskets: int = self.stretches.item(-2)
        arrays = paths.nbytes + nodes.nbytes + self.counts.nbytes + self.stretches.nbytes
        self.nbytes: int = arrays + len(names) + _OBJECT_BYTES
        if amounts is not None:
            self.nbytes += amounts.nbytes + _OBJECT_BYTES

    @classmethod
    def build(cls, baskets: Sequence[bytes]) -> "PaneTree":
        """Seal packed baskets, none of them empty."""
        return cls.from_lines(b"\n".join([*baskets, b""]))

    @classmethod
    def from_lines(cls, lines: bytes | bytearray) -> "PaneTree":
        """Seal packed baskets, each followed by a newline."""
        return cls(*from_lines(lines))

    @classmethod
    def merged(cls, trees: Sequence["PaneTree"]) -> "PaneTree":
        """One tree with the baskets and amounts of all these."""
        if len(trees) == 1:
            return trees[0]
        if sum(map(len, trees)) > MAX_WINDOW_BASKETS:
            raise ValueError(f"a pane holds at most {MAX_WINDOW_BASKETS:,} baskets")
        return cls(*from_parts([tree.parts for tree in trees])) if trees else cls.from_lines(b"")

    @classmethod
    def from_bytes(cls, data: bytes | memoryview) -> "PaneTree":
        """Read what `to_bytes` wrote. Raises ValueError if it is not a sound tree."""
        if len(data) < _SIZES.size:
            raise ValueError("a stored pane is cut short")
        distinct, path_count, node_count, name_bytes = _SIZES.unpack_from(data)
        has_amounts, distinct = divmod(distinct, _HAS_AMOUNTS)
        nodes_at = _SIZES.size + path_count * PATH.itemsize
        names_at = nodes_at + node_count * node_type(distinct).itemsize
        end = names_at + name_bytes
        if len(data) < end or (len(data) > end and not has_amounts):
            raise ValueError("a stored pane's size disagrees with its header")
        names = bytes(data[names_at:end])
        _check_names(names, distinct)
        paths = np.frombuffer(data, np.int64, path_count, _SIZES.size).copy().view(PATH)
        nodes = np.frombuffer(data, node_type(distinct), node_count, nodes_at).copy()
        amounts = None
        if has_amounts:
            amounts = Amounts.from_bytes(memoryview(data)[end:], int(lengths_of(paths).sum()))
        tree = cls(paths, nodes, names, distinct, amounts)
        if not tree.counts.all():
            raise ValueError("a stored pane names an item that is in none of its baskets")
        return tree

    def to_bytes(self) -> bytes:
        first, amounts = len(self.counts), b""
        if self.amounts is not None:
            first, amounts = first | _HAS_AMOUNTS, self.amounts.to_bytes()
        sizes = _SIZES.pack(first, len(self.paths), len(self.nodes), len(self.names))
        arrays = self.paths.view(np.int64).data, self.nodes.data
        return b"".join((sizes, *arrays, self.names, amounts))

    def __len__(self) -> int:
        return self._baskets

    @property
    def parts(self) -> Parts:
        return Parts(self.paths, self.nodes, self.names, len(self.counts), self.amounts)

    def baskets(self) -> list[bytes]:
        """The baskets, packed, in the tree's order. Equal baskets share their amounts evenly."""
        names = self.names.split(b"\t")
        nodes = [names[item] for item in self.nodes.tolist()]
        sums = None if self.amounts is None else iter(units_in(self.amounts.limbs()))
        baskets: list[bytes] = []
        path: list[bytes] = []
        at = 0
        for repeats, shared, fresh in self.paths.tolist():
            path[shared:] = nodes[at : at + fresh]
            at += fresh
            if sums is None:
                baskets += [b"\t".join(path) + b"\t"] * repeats
                continue
            shares = [divmod(next(sums), repeats) for _ in path]
            baskets.append(_with_amounts(path, [share + rest for share, rest in shares]))
            baskets += [_with_amounts(path, [share for share, _ in shares])] * (repeats - 1)
        return baskets

    def lines(self) -> bytes:
        """The baskets as `from_lines` takes them."""
        return b"\n".join([*self.baskets(), b""])


def _survey(paths: Array, nodes: Array, distinct: int) -> Survey:
    counts = np.zeros(distinct, np.uint32)
    stretches = np.zeros((-(-len(paths) // STRETCH_PATHS) + 1, 3), np.int64)
    path = np.empty(min(distinct, MAX_BASKET_ITEMS), np.uint32)
    if (longest := survey(paths, nodes, path, counts, stretches)) < 0:
        raise ValueError(f"a pane's paths are damaged, or one has over {MAX_BASKET_ITEMS:,} items")
    return counts, stretches, longest


def _with_amounts(names: list[bytes], amounts: list[int]) -> bytes:
    pairs = zip(names, amounts, strict=True)
    return b"".join(b"%b\x1f%b\t" % (name, text_of(units).encode()) for name, units in pairs)


def _check_names(names: bytes, distinct: int) -> None:
    try:
        items = unpack(names)
    except ValueError as error:
        raise ValueError(f"a stored pane's item names are damaged: {error}") from None
    is_whole = names.count(b"\t") == distinct and names[-1:] in (b"", b"\t")
    if not is_whole or b"\x1f" in names or len(items) != distinct or not all(items):
        raise ValueError("a stored pane's item names are damaged")
