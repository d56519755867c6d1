"""The worker's own state machine, run over a file, so that `panemine mine` gives its windows."""

from collections import Counter
from collections.abc import Iterable, Iterator

from consumer.batches.batch import Batch
from consumer.changelog.manifest import Manifest
from consumer.changelog.store import Store
from consumer.clock import now
from consumer.panes.builder import PaneBuilder
from consumer.panes.rules import PaneRules
from consumer.settings import Schedule, WindowSettings
from consumer.windows.shard import Shard
from consumer.windows.view import View, describe
from miner import Query

EVERY_PANE = Schedule(id="replay", every_panes=1, query=Query(kind="closed", top_k=1))
WHOLE_FILE = WindowSettings(panes=10_000, pane_baskets=250_000)


class Replay:
    """Iterate once, for a view of each window, or of the whole file if `window` is None.

    The attributes are final after that. With `has_ids`, a record replaces the one with its id.
    """

    def __init__(
        self,
        batches: Iterable[Batch],
        window: WindowSettings | None,
        gap_seconds: float | None,
        has_ids: bool = False,
    ) -> None:
        self._batches, self._is_whole = batches, window is None
        rules, store = PaneRules(window or WHOLE_FILE, gap_seconds, has_ids), Store(Manifest())
        self._builder = PaneBuilder(rules, store.rows)
        self._builder.add_partition(0, 0)
        self._shard = Shard(rules, [EVERY_PANE] if window else [], store, self._builder)
        self.pending = 0
        """Baskets left in a last count pane that never filled."""
        self.refused: Counter[str] = Counter()
        """How many records a worker would have dead-lettered, by reason."""

    def __iter__(self) -> Iterator[View]:
        builder = self._builder
        for batch in filter(len, self._batches):
            builder.read(batch, now())
            while builder.is_full or (builder.has_news and not self._is_whole):
                yield from self._checkpoint()
                builder.flow(now())
        builder.finish(seal_unfilled=self._is_whole)
        yield from self._checkpoint()
        self.pending = self._shard.size.pending
        if self._is_whole and (view := self._shard.view(None)):
            yield _as_one_pane(view)

    def _checkpoint(self) -> Iterator[View]:
        checkpoint = self._builder.checkpoint()
        self.refused.update(letter.outcome.reason for letter in checkpoint.dead_letters)
        self._shard.apply(checkpoint)
        while taken := self._shard.take_due():
            due, _, view = taken
            yield view
            self._shard.published(due.row.serial, None, None)


def _as_one_pane(view: View) -> View:
    if not view.panes:
        return view
    known = [span for span in view.spans if span]
    spans = [(min(known)[0], max(end for _, end in known)) if known else None]
    trees = [tree for pane in view.panes for tree in pane]
    return View([trees], spans, view.description | describe(range(1), spans, False), tree=view.tree)
