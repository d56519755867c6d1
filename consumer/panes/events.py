"""What the stages tell the windows, in the order in which it happened."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from consumer.batches.batch import Batch
from consumer.batches.outcomes import Outcome
from consumer.changelog.rows import Edit, Key, SealedPane
from miner import PaneTree
from miner.jit import threads

BuildTrees = Callable[[Sequence[bytes | bytearray]], list[PaneTree]]
"""Builds a tree from each text of packed baskets, a line each."""


class Sealed(NamedTuple):
    """A count pane is full."""

    pane: SealedPane


class Filled(NamedTuple):
    """Baskets join a time pane or a sealed count pane, and then those of `removed` leave it."""

    key: Key
    pane: int
    trees: Sequence[PaneTree]
    removed: PaneTree | None = None


class Advanced(NamedTuple):
    """Every time pane up to and including this one is sealed, for all keys."""

    last_pane: int


class Aged(NamedTuple):
    """If time had gone on through the silence, this would be the last sealed pane."""

    last_pane: int


class Pending(NamedTuple):
    """How many baskets these keys now have in open panes."""

    baskets: dict[Key, int]


class Expired(NamedTuple):
    key: Key


Event = Sealed | Filled | Advanced | Aged | Pending | Expired


class DeadLetter(NamedTuple):
    message: Any
    """The Kafka message, or None in a file."""
    outcome: Outcome
    detail: str
    value: bytes | None = None
    """The record's own JSON, if its message holds many."""


@dataclass(slots=True)
class Checkpoint:
    """All that the input did since the last one. It is committed whole or not at all."""

    events: list[Event] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)
    skipped: Counter[Outcome] = field(default_factory=Counter)
    baskets: int = 0
    forwarded: list[bytes] = field(default_factory=list)
    """With `parallel`: what a reader sends to the window's owner."""
    positions: dict[int, int] = field(default_factory=dict)
    """For each partition, the first offset that it doesn't cover."""
    building: tuple[Future[list[PaneTree]], list[list[PaneTree]]] | None = None
    """Trees that are on their way, and the list in an event that each belongs in."""

    def await_trees(self) -> None:
        """Call it before using the events."""
        if building := self.building:
            self.building = None
            for tree, trees in zip(building[0].result(), building[1], strict=True):
                trees.append(tree)


class Progress:
    """The checkpoint under way, which all of a shard's stages write to."""

    def __init__(self, build_trees: BuildTrees) -> None:
        self.build_trees = build_trees
        self.checkpoint = Checkpoint()

    def build_meanwhile(self, texts: Sequence[bytearray]) -> list[list[PaneTree]]:
        """Build on another thread. Gives a list for each text, which `await_trees` fills."""
        self.checkpoint.await_trees()
        self.checkpoint.building = threads.start(self.build_trees, texts), [[] for _ in texts]
        return self.checkpoint.building[1]

    def tell(self, event: Event) -> None:
        self.checkpoint.events.append(event)

    def store(self, edit: Edit) -> None:
        self.checkpoint.edits.append(edit)

    def sound_part(self, batch: Batch) -> Batch:
        """The batch's sound records. The others are counted as skipped, or become dead letters."""
        if not len(batch) or batch.outcomes.max() <= Outcome.DELETION:
            return batch
        skipped = np.bincount(batch.outcomes, minlength=Outcome.UNREADABLE)
        for outcome in np.flatnonzero(skipped[: Outcome.UNREADABLE]).tolist():
            if outcome > Outcome.DELETION:
                self.checkpoint.skipped[Outcome(outcome)] += int(skipped[outcome])
        for place in np.flatnonzero(batch.outcomes >= Outcome.UNREADABLE).tolist():
            assert batch.details is not None
            message = None if batch.messages is None else batch.messages[place]
            value = None if batch.values is None else batch.values.item(place) or None
            letter = DeadLetter(
                message, Outcome(batch.outcomes[place]), batch.details[place], value
            )
            self.checkpoint.dead_letters.append(letter)
        return batch[batch.sound]
