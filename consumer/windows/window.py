"""One key's window: its panes, and the miner's tree over them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from consumer.windows.events import Span
from miner import PaneTree, Snapshot, WindowTree

# A key's window that is smaller keeps no header table. The table would triple its memory, and
# making one for a query costs less than the query.
SMALL_BASKETS = 2000


class Pane(NamedTuple):
    trees: tuple[PaneTree, ...]
    span: Span | None

    def trees_with(self, tree: PaneTree) -> tuple[PaneTree, ...]:
        """Stragglers come as a tree of their own. Trees of like size merge, so a pane has few."""
        trees = self.trees
        while trees and len(trees[-1]) <= 2 * len(tree):
            trees, tree = trees[:-1], PaneTree.from_lines(trees[-1].lines() + tree.lines())
        return (*trees, tree)


NO_PANE = Pane((), None)


class Size(NamedTuple):
    baskets: int = 0
    items: int = 0
    nbytes: int = 0


@dataclass(slots=True)
class Window:
    panes: dict[int, Pane] = field(default_factory=dict)
    """Only those that hold a basket."""
    filled: range = range(0)
    """From the first pane that ever held a basket to the last."""
    pending: int = 0
    held: Sequence[Sequence[PaneTree]] = ()
    size: Size = field(default_factory=Size)
    tree: WindowTree | None = None

    def hold(self, covered: range, one_of_many: bool) -> None:
        """Make these panes the window."""
        self.held = [self.panes.get(number, NO_PANE).trees for number in covered]
        trees = list(chain(*self.held))
        if one_of_many and (baskets := sum(map(len, trees))) < SMALL_BASKETS:
            items = sum(len(tree.counts) for tree in trees)
            self.tree, self.size = None, Size(baskets, items, sum(tree.nbytes for tree in trees))
            return
        self.tree = self.tree or WindowTree(panes=1)
        snapshot = self.tree.hold(self.held)
        self.size = Size(snapshot.baskets, snapshot.items, snapshot.nbytes)

    def snapshot(self) -> Snapshot | None:
        return self.tree.snapshot() if self.tree else None
