"""The sliding window: a header table over one immutable tree for each pane."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import Any

from miner.budget import Signal
from miner.frames.columns import Layout, Names, is_table
from miner.limits import MAX_WINDOW_BASKETS
from miner.panes.baskets import pack_lines
from miner.panes.mapped_tree import MappedTree, recounted
from miner.panes.tree import PaneTree
from miner.panes.vocabulary import Vocabulary
from miner.query import Query
from miner.results.result import Result
from miner.search.scope import NO_ITEMS, Forest
from miner.selection import CatalogColumns
from miner.snapshot import Snapshot
from miner.standing.memory import Memory
from miner.times import Span, milliseconds
from miner.weights import Weights

_DEAD_ITEMS_TOLERATED = 64


class WindowTree:
    """The newest `panes` panes. One thread slides it; any may mine it or its snapshots."""

    def __init__(self, panes: int) -> None:
        if isinstance(panes, bool) or not isinstance(panes, int) or panes < 1:
            raise ValueError(f"panes must be a whole number, 1 or more, not {panes!r}")
        self.panes = panes
        self._trees: list[tuple[PaneTree, ...]] = []
        self._snapshot = _empty(Memory())

    def slide(
        self,
        baskets: Iterable[Any],
        *,
        span: tuple[datetime, datetime] | Span | None = None,
        basket_column: str | int | None = None,
        item_column: Names = None,
        amount_column: Names = None,
        layout: Layout | None = None,
        item_separator: str | None = None,
    ) -> None:
        """Seal these baskets as the newest pane. The oldest leaves if the window is full.

        A basket is a list of items, or a mapping of item to amount. `baskets` may also be a frame,
        which the last five arguments describe. `span` is the pane's start and end, as times
        or milliseconds since the epoch, for queries with `since` or `until`.

        Raises ValueError, and changes nothing, if any of the baskets is not valid.
        """
        span = span and (milliseconds(span[0]), milliseconds(span[1]))
        if span and not span[0] <= span[1]:
            raise ValueError("span is the pane's start and then its end")
        times = [*self._snapshot.times, span]
        description = basket_column, item_column, amount_column, layout, item_separator
        if is_table(baskets) or any(argument is not None for argument in description):
            from miner.frames.inputs import table_lines  # loads Polars

            lines = table_lines(baskets, *description)
        else:
            lines = pack_lines(baskets if isinstance(baskets, list) else list(baskets))
        newest = (PaneTree.from_lines(lines),)
        self.hold([*self._trees, newest][-self.panes :], times[-self.panes :])

    def hold(
        self, panes: Sequence[Sequence[PaneTree]], times: Sequence[Span | None] | None = None
    ) -> Snapshot:
        """Make the window exactly these panes, oldest first. Only new and departed trees cost.

        `times` has each pane's span, where that is known.
        """
        trees = list(map(tuple, panes))
        spans = (None,) * len(trees) if times is None else tuple(times)
        if len(spans) != len(trees):
            raise ValueError(f"{len(trees)} panes came with {len(spans)} times")
        snapshot = _moved(self._snapshot, self._trees, trees, spans)
        if snapshot.baskets > MAX_WINDOW_BASKETS:
            raise ValueError(f"a window holds at most {MAX_WINDOW_BASKETS:,} baskets")
        # Numbering afresh once most numbers are dead keeps memory flat as items come and go.
        if len(snapshot.counts) > 2 * snapshot.items + _DEAD_ITEMS_TOLERATED:
            snapshot = _moved(_empty(snapshot.memory), [], trees, spans)
        self._snapshot, self._trees = snapshot, trees
        return snapshot

    @property
    def kept_bytes(self) -> int:
        """What standing queries and `complete` keep, beyond the snapshot's `nbytes`."""
        snapshot = self._snapshot
        indexes = (tree.index for pane in snapshot.forest.panes for tree in pane)
        return snapshot.memory.nbytes + sum(index.nbytes for index in indexes if index)

    def forget(self) -> None:
        """Free what queries keep. Their next answers are the same, but take longer."""
        self._snapshot.memory.forget()
        for tree in chain(*self._snapshot.forest.panes):
            tree.index = None

    def snapshot(self) -> Snapshot:
        """The window as it is now, which later slides leave unchanged."""
        return self._snapshot

    def mine(
        self,
        query: Query,
        weights: Weights | Mapping[str, float] | None = None,
        *,
        default_weight: float | None = None,
        catalog: CatalogColumns | None = None,
        cancel: Signal | None = None,
        max_bytes: int | None = None,
        threads: int | None = None,
    ) -> Result:
        """Answer a query on the window as it is now: see `Snapshot.mine`."""
        return self._snapshot.mine(
            query,
            weights,
            default_weight=default_weight,
            catalog=catalog,
            cancel=cancel,
            max_bytes=max_bytes,
            threads=threads,
        )


def _empty(memory: Memory) -> Snapshot:
    return Snapshot(Forest.of(()), (), Vocabulary(), NO_ITEMS, memory)


def _moved(
    before: Snapshot,
    old: list[tuple[PaneTree, ...]],
    new: list[tuple[PaneTree, ...]],
    spans: Sequence[Span | None],
) -> Snapshot:
    """The window of the `new` panes, from that of the `old` ones."""
    # Mostly, panes leave at the front and join at the back. Those in between cost nothing.
    gone = old.index(new[0]) if new and new[0] in old else len(old)
    kept = len(old) - gone
    if old[gone:] != new[:kept]:
        kept = next(at for at in range(kept) if old[gone + at : gone + at + 1] != new[at : at + 1])
    panes, vocabulary = before.forest.panes, before.vocabulary
    went = list(chain(*panes[:gone], *panes[gone + kept :]))
    reusable = {mapped.tree: mapped for mapped in went}

    def mapped(tree: PaneTree) -> MappedTree:
        return reusable.get(tree) or MappedTree(
            tree, vocabulary.admit(tree.names, len(tree.counts))
        )

    came = [tuple(map(mapped, pane)) for pane in new[kept:]]
    change = Counter(chain(*came))
    change.subtract(went)
    counts = recounted(before.counts, vocabulary.size, change.items())
    forest = Forest.of([*panes[gone : gone + kept], *came])
    before.memory.note_slide(
        turnover=sum(tree.baskets * abs(times) for tree, times in change.items()),
        departed_bytes=sum(tree.nbytes for tree, times in change.items() if times < 0),
        baskets=forest.baskets,
    )
    return Snapshot(forest, spans, vocabulary, counts, before.memory)
