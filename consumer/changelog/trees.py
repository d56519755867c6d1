"""The stored trees. Each is written once, and kept for as long as a row refers to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from consumer.changelog import frames
from consumer.changelog.frames import Damaged, Record, Stored
from miner import PaneTree

# A restore reads from the oldest tree on. One that lies this far back is written again.
AGE_FACTOR, AGE_SLACK_BYTES = 4, 1024 * 1024
MOST_REWRITTEN_BYTES = 8 * 1024 * 1024


@dataclass(slots=True)
class StoredTree:
    tree: PaneTree
    number: int
    rows: int = 0
    chunks: int = 0
    """Zero until it is written."""
    floor: int = 0
    """It lies at or after this offset of the changelog."""
    bytes_before: int = 0
    """How much the shard had written by then."""


class TreeStore:
    def __init__(self, next_number: int) -> None:
        self.next_number = next_number
        self.nbytes = 0
        """The memory of the trees that rows refer to."""
        self._trees: dict[int, StoredTree] = {}  # by id(tree), the longest unwritten first
        self._unwritten: dict[int, StoredTree] = {}
        self._tombstones: list[Record] = []

    @property
    def floor(self) -> int | None:
        return next((stored.floor for stored in self._trees.values()), None)

    def load(self, number: int, stored: Stored, floor: int) -> PaneTree:
        """Take a tree out of `stored`. A row must then refer to it."""
        data, chunks = frames.take_blob(f"tree/{number}", stored)
        try:
            tree = PaneTree.from_bytes(data)
        except ValueError as error:
            raise Damaged(f"tree/{number} can't be read: {error}") from None
        self._trees[id(tree)] = StoredTree(tree, number, chunks=chunks, floor=floor)
        self.nbytes += tree.nbytes
        return tree

    def numbers(self, trees: Sequence[PaneTree]) -> list[int]:
        return [self._trees[id(tree)].number for tree in trees]

    def refer(self, trees: Iterable[PaneTree]) -> None:
        for tree in trees:
            if (stored := self._trees.get(id(tree))) is None:
                stored = StoredTree(tree, self.next_number)
                self._trees[id(tree)] = self._unwritten[id(tree)] = stored
                self.next_number += 1
                self.nbytes += tree.nbytes
            stored.rows += 1

    def release(self, trees: Iterable[PaneTree]) -> None:
        """A tree that comes and goes between two commits is never written."""
        for tree in trees:
            stored = self._trees[id(tree)]
            stored.rows -= 1
            if not stored.rows:
                del self._trees[id(tree)]
                self._unwritten.pop(id(tree), None)
                self._tombstones += frames.tombstones(f"tree/{stored.number}", stored.chunks)
                self.nbytes -= tree.nbytes

    def take_records(self, chunk_bytes: int, floor: int, bytes_before: int) -> list[Record]:
        """What the next commit must write. It will lie after `floor` and `bytes_before`."""
        records, self._tombstones = self._tombstones, []
        for stored in [*self._too_old(bytes_before), *self._unwritten.values()]:
            blob = f"tree/{stored.number}"
            chunks = frames.to_records(blob, stored.tree.to_bytes(), chunk_bytes)
            records += chunks + frames.tombstones(blob, stored.chunks)[len(chunks) :]
            stored.chunks, stored.floor, stored.bytes_before = len(chunks), floor, bytes_before
            self._trees[id(stored.tree)] = self._trees.pop(id(stored.tree))
        self._unwritten.clear()
        return records

    def _too_old(self, bytes_before: int) -> list[StoredTree]:
        """Left where they are, a quiet key's trees would make every restore longer."""
        oldest_allowed = bytes_before - AGE_FACTOR * self.nbytes - AGE_SLACK_BYTES
        old, size = [], 0
        for stored in self._trees.values():
            is_recent = not stored.chunks or stored.bytes_before >= oldest_allowed
            if is_recent or size > MOST_REWRITTEN_BYTES:
                break
            old.append(stored)
            size += stored.tree.nbytes
        return old
