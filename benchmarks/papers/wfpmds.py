"""WFPMDS (Ahmed, Tanbeer, Jeong and Lee, 2009): weighted patterns from one mutable tree.

Paths run from the lightest item to the heaviest, and each node has a count for each pane.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from fractions import Fraction

Items = tuple[str, ...]


class Bound(Enum):
    """The weight by which a count is multiplied to decide whether a pattern is a candidate."""

    GMAXW = "the heaviest item in the window"
    LMAXW = "the heaviest item in the pattern"
    MEAN = "the mean weight of the pattern being extended; this one is not in the paper"


@dataclass(slots=True, eq=False)
class Node:
    item: str
    parent: "Node | None"
    counts: list[int]
    children: dict[str, "Node"] = field(default_factory=dict)


class PrefixTree:
    """A tree, and a header table that links the nodes of each item."""

    def __init__(self, panes: int) -> None:
        self.root = Node("", None, [0] * panes)
        self.links: dict[str, list[Node]] = defaultdict(list)

    def insert(self, path: Iterable[str], count: int = 1) -> None:
        """Count a path in the newest pane."""
        node = self.root
        for item in path:
            if item not in node.children:
                node.children[item] = Node(item, node, [0] * len(node.counts))
                self.links[item].append(node.children[item])
            node = node.children[item]
            node.counts[-1] += count

    def shift(self) -> None:
        """Forget the oldest pane, and the nodes that only it used."""
        for item, nodes in list(self.links.items()):
            for node in nodes:
                node.counts = [*node.counts[1:], 0]
                if not any(node.counts):
                    del node.parent.children[item]
            self.links[item] = [node for node in nodes if any(node.counts)]
            if not self.links[item]:
                del self.links[item]

    def count(self, item: str) -> int:
        return sum(sum(node.counts) for node in self.links[item])

    def conditional(self, item: str, least: int) -> "PrefixTree":
        """The paths above an item, without the items that join it fewer than `least` times."""
        paths, together = [], Counter()
        for node in self.links[item]:
            path, count, above = [], sum(node.counts), node.parent
            while above is not self.root:
                path.append(above.item)
                together[above.item] += count
                above = above.parent
            paths.append((path, count))
        tree = PrefixTree(panes=1)
        for path, count in paths:
            tree.insert((other for other in reversed(path) if together[other] >= least), count)
        return tree


class Wfpmds:
    def __init__(self, panes: int, weights: Mapping[str, float]) -> None:
        self.tree = PrefixTree(panes)
        self.weights = {item: Fraction(str(weight)) for item, weight in weights.items()}
        ascending = sorted(weights, key=lambda item: (weights[item], item))
        self.place = {item: place for place, item in enumerate(ascending)}

    def slide(self, baskets: Iterable[Iterable[str]]) -> None:
        self.tree.shift()
        for basket in baskets:
            self.tree.insert(sorted(set(basket), key=self.place.__getitem__))

    def mine(self, threshold: float, bound: Bound = Bound.LMAXW) -> dict[Items, int]:
        """The candidates whose real weighted count meets the threshold, with their counts."""
        delta = Fraction(str(threshold))
        return {
            pattern: count
            for pattern, count in self.candidates(threshold, bound).items()
            if count * self._weight(pattern) >= delta
        }

    def candidates(self, threshold: float, bound: Bound) -> dict[Items, int]:
        delta = Fraction(str(threshold))
        gmaxw = max((self.weights[item] for item in self.tree.links), default=0)

        def least_count(pattern: Items) -> int:
            """For a pattern's extensions. The pattern's first item is its heaviest."""
            if bound is Bound.MEAN:
                return math.ceil(delta / self._weight(pattern))
            return math.ceil(delta / (gmaxw if bound is Bound.GMAXW else self.weights[pattern[0]]))

        def grow(tree: PrefixTree, pattern: Items) -> Iterator[tuple[Items, int]]:
            count, least = tree.count(pattern[-1]), least_count(pattern)
            yield tuple(sorted(pattern)), count
            if count >= least:
                conditional = tree.conditional(pattern[-1], least)
                for item in conditional.links:
                    yield from grow(conditional, (*pattern, item))

        found = {}
        for item in self.tree.links:
            # The paper admits single items by GMAXW, also when it goes on with LMAXW.
            weight = self.weights[item] if bound is Bound.MEAN else gmaxw
            if self.tree.count(item) * weight >= delta:
                found.update(grow(self.tree, (item,)))
        return found

    def _weight(self, pattern: Items) -> Fraction:
        return sum(self.weights[item] for item in pattern) / len(pattern)
