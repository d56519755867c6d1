"""What `Intake` tells `Windows`, in the order that it happened."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from consumer.windows.records import DeadLetter, Key
from consumer.windows.rows import Edit
from miner import PaneTree

Seal = Callable[[bytearray], PaneTree]
"""Builds the tree of a tray's baskets."""


class Span(NamedTuple):
    """Where and when the baskets of a count pane came from."""

    oldest: int
    newest: int
    ranges: list[tuple[int, int, int]]
    """Partition, first offset, and the offset after the last. Empty for a silent partition."""


class Filled(NamedTuple):
    """Baskets for a pane. This seals a count pane; a time pane waits for `Advanced`."""

    key: Key
    pane: int
    tree: PaneTree
    span: Span | None = None


class Advanced(NamedTuple):
    """Every time pane up to and including this one is sealed, for all keys."""

    last_pane: int


class Pending(NamedTuple):
    """How many baskets these keys now have in open panes."""

    baskets: dict[Key, int]


class Expired(NamedTuple):
    key: Key


Event = Filled | Advanced | Pending | Expired


class Changes(NamedTuple):
    """All that the input did between two cuts. It is committed whole or not at all."""

    events: list[Event]
    edits: list[Edit]
    dead_letters: list[DeadLetter]
    skipped: Counter[str]
    baskets: int
    positions: dict[int, int]
    """For each partition, the first offset that these changes don't cover."""
