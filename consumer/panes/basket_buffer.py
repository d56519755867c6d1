"""The baskets of one key's pane that its window doesn't hold yet."""

from collections.abc import Iterable, Sequence

from consumer.changelog.rows import OpenPane
from consumer.panes.events import BuildTrees, Progress
from miner import PaneTree, subtract

MOST_TEXT_BYTES = 4 * 1024 * 1024
MOST_LOGGED_BYTES = 256 * 1024  # more than this at once is cheaper to store as a tree
SMALLEST_COMPACTED_BYTES = 1024  # less takes more memory as a tree
LARGEST_MERGED_BYTES = 512 * 1024
WORTH_A_THREAD = 16  # buffers


class BasketBuffer:
    """Packed baskets as lines of one buffer, which become a tree whenever there are enough."""

    __slots__ = ("_removed", "_text", "baskets", "logged", "trees")

    def __init__(self, row: OpenPane | None = None) -> None:
        self._text, self._removed = bytearray(row.text if row else b""), b""
        self.trees = row.trees if row else ()
        self.baskets = self._text.count(b"\n") + sum(map(len, self.trees))
        self.logged = len(self._text) if row else None
        """How much of the text its stored row holds. None while it has no row."""

    def add(self, lines: bytes | memoryview, baskets: int, build: BuildTrees) -> None:
        self._text += lines
        self.baskets += baskets
        if len(self._text) >= MOST_TEXT_BYTES:
            self._build(build)

    def add_trees(self, trees: Sequence[PaneTree]) -> None:
        self.trees = with_trees(self.trees, trees)
        self.baskets += sum(map(len, trees))

    def remove(self, lines: bytes, baskets: int) -> None:
        """Take out baskets that are here or, if the pane is sealed, in the window."""
        self._removed += lines
        self.baskets -= baskets

    def compact(self, build: BuildTrees) -> bool:
        """Save memory if it can. Returns whether it did."""
        if is_worthwhile := len(self._text) >= SMALLEST_COMPACTED_BYTES:
            self._build(build)
        return is_worthwhile

    def finish(self, build: BuildTrees) -> tuple[Sequence[PaneTree], PaneTree | None]:
        """The trees of all that was added, and the tree of all that was removed."""
        self._build(build)
        return self.trees, build([self._removed])[0] if self._removed else None

    def log(self, build: BuildTrees) -> tuple[bytes, bool]:
        """For an open pane's row: the text to write, and whether it follows the stored text."""
        if self._removed or len(self._text) - (self.logged or 0) >= MOST_LOGGED_BYTES:
            self.trees, self._removed = without(*self.finish(build)), b""
        logged, self.logged = self.logged, len(self._text)
        return bytes(memoryview(self._text)[logged:]), bool(logged)

    @staticmethod
    def finish_many(buffers: Iterable["BasketBuffer"], progress: Progress) -> None:
        """Before `finish` is called on each: have the trees of the plain ones built together."""
        plain = [each for each in buffers if each._text and not (each.trees or each._removed)]
        if len(plain) >= WORTH_A_THREAD:
            texts = [each._text for each in plain]
            for buffer, trees in zip(plain, progress.build_meanwhile(texts), strict=True):
                buffer.trees, buffer._text = trees, bytearray()

    def _build(self, build: BuildTrees) -> None:
        if self._text:
            self.trees = with_trees(self.trees, build([self._text]))
            self._text, self.logged = bytearray(), self.logged and 0


def with_trees(trees: Sequence[PaneTree], more: Sequence[PaneTree]) -> Sequence[PaneTree]:
    """Small trees of like size merge, so that a pane which fills by drops has few."""
    if not trees:
        return tuple(more)
    merged = list(trees)
    for tree in more:
        while (
            merged
            and len(merged[-1]) <= 2 * len(tree)
            and merged[-1].nbytes + tree.nbytes <= LARGEST_MERGED_BYTES
        ):
            tree = PaneTree.merged([merged.pop(), tree])
        merged.append(tree)
    return tuple(merged)


def without(trees: Sequence[PaneTree], removed: PaneTree | None) -> Sequence[PaneTree]:
    return tuple(subtract(trees, removed)) if removed else trees
