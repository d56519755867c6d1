"""The FPS-tree (Rehman and Shahbaz, 2013): the top k closed patterns, read off a tree's nodes.

The tree is sound. The reading is not: see `FpsTree.top_k`.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

Items = tuple[str, ...]


@dataclass(slots=True)
class Node:
    """Bit n is set when the path of the window's nth basket goes through the node."""

    bits: int = 0
    children: dict[str, "Node"] = field(default_factory=dict)


class FpsTree:
    def __init__(self, panes: int) -> None:
        self.root = Node()
        self.vectors: dict[str, int] = defaultdict(int)
        self.pane_sizes: deque[int] = deque(maxlen=panes)

    def slide(self, baskets: Sequence[Iterable[str]]) -> None:
        """Remove the oldest pane, restructure for the new item order, and insert the new pane."""
        if len(self.pane_sizes) == self.pane_sizes.maxlen:
            self._remove_oldest(self.pane_sizes.popleft())
        first = sum(self.pane_sizes)
        arrivals = [(set(basket), 1 << number) for number, basket in enumerate(baskets, first)]
        for basket, bit in arrivals:
            for item in basket:
                self.vectors[item] |= bit
        self.pane_sizes.append(len(baskets))

        place = {item: place for place, item in enumerate(self.order())}.__getitem__
        for path, bits in list(self.paths()):
            if list(path) != sorted(path, key=place):
                self._remove(path, bits)
                arrivals.append((set(path), bits))
        for basket, bits in arrivals:
            self._insert(sorted(basket, key=place), bits)

    def order(self) -> list[str]:
        """The window's items, most frequent first."""
        return sorted(self.vectors, key=lambda item: (-self.vectors[item].bit_count(), item))

    def paths(self) -> Iterator[tuple[Items, int]]:
        """Each distinct basket in tree order, with the bits of the baskets that equal it."""
        for path, node in self._nodes():
            ending = node.bits & ~sum(child.bits for child in node.children.values())
            if ending:
                yield path, ending

    def top_k(self, k: int, min_length: int, max_length: int) -> list[tuple[Items, int]]:
        """The best closed nodes, which are those with no child of the same count.

        The paper takes these for the closed patterns. But a node counts only the baskets that
        *begin* with its path, so this misses patterns, undercounts them, and reports some that
        are not closed.
        """
        closed = [
            (tuple(sorted(path)), node.bits.bit_count())
            for path, node in self._nodes()
            if min_length <= len(path) <= max_length
            and all(child.bits != node.bits for child in node.children.values())
        ]
        return sorted(closed, key=lambda found: (-found[1], found[0]))[:k]

    def _nodes(self) -> Iterator[tuple[Items, Node]]:
        stack: list[tuple[Items, Node]] = [((), self.root)]
        while stack:
            path, node = stack.pop()
            yield path, node
            stack += [((*path, item), child) for item, child in node.children.items()]

    def _remove_oldest(self, baskets: int) -> None:
        shifted = {item: bits >> baskets for item, bits in self.vectors.items()}
        self.vectors = defaultdict(int, {item: bits for item, bits in shifted.items() if bits})
        for _, node in self._nodes():
            for child in node.children.values():
                child.bits >>= baskets
            node.children = {item: child for item, child in node.children.items() if child.bits}

    def _insert(self, path: Iterable[str], bits: int) -> None:
        node = self.root
        for item in path:
            node = node.children.setdefault(item, Node())
            node.bits |= bits

    def _remove(self, path: Items, bits: int) -> None:
        node = self.root
        for item in path:
            child = node.children[item]
            child.bits &= ~bits
            if not child.bits:
                del node.children[item]
                return
            node = child
