"""The table of rows, and the records that bring the changelog up to date with it.

A tree is stored once, for as long as a row refers to it. All else goes into a journal, one entry
for each commit, however many keys it touched. When the journal has grown past twice its first
entry, a copy of the whole table replaces it. So the live records follow the window's size.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from consumer.changelog import frames, journal
from consumer.changelog.frames import Damaged, Record, Stored
from consumer.changelog.manifest import Manifest
from consumer.windows.rows import Edit, Name, Row
from miner import PaneTree

ENTRY_BYTES = 1024  # what a journal entry costs a restore, besides its content
JOURNAL_SLACK_BYTES = 128 * 1024
ROW_BYTES = 700  # memory for a row and what the core builds on it, besides its content
TEXT_COPIES = 2  # the core has its own


@dataclass(slots=True)
class KeptTree:
    tree: PaneTree
    number: int
    floor: int
    rows: int = 0
    chunks: int = 0
    """Zero until it is written."""


class Store:
    """After a failed commit it is ahead of the changelog: drop it, and restore another."""

    def __init__(self, manifest: Manifest, end: int) -> None:
        self.manifest = manifest
        self.rows: dict[Name, Row] = {}
        self.row_bytes = 0
        """The memory that rows take, trees apart."""
        self._end = end
        self._trees: dict[int, KeptTree] = {}  # by id(tree), oldest first
        self._unwritten: list[KeptTree] = []
        self._unused: list[KeptTree] = []
        self._staged: list[journal.Numbered] = []
        self._entry_chunks: list[int] = []
        self._journal_floor = manifest.floor
        self._journal_bytes = self._first_entry_bytes = 0

    @classmethod
    def restore(cls, stored: Stored, end: int) -> Self:
        """From the live records of a changelog partition whose next offset is `end`."""
        if not stored:
            return cls(Manifest(floor=end), end)
        store = cls(Manifest.from_records(stored), end)
        tree_numbers: dict[Name, Sequence[int]] = {}
        for number in range(*store.manifest.journal):
            entry, chunks = frames.from_records(f"journal/{number}", stored)
            store._count_entry(entry, chunks)
            for edit, trees in journal.decode(entry):
                store._apply(edit)
                tree_numbers[edit.name] = trees
        wanted = sorted({number for trees in tree_numbers.values() for number in trees})
        loaded = {number: store._load_tree(number, stored) for number in wanted}
        for name, numbers in tree_numbers.items():
            if numbers:
                row = store.rows[name] = store.rows[name]._replace(
                    trees=[loaded[number] for number in numbers]
                )
                store._refer(row.trees)
        return store

    def stage(self, edits: Iterable[Edit]) -> None:
        for edit in edits:
            if edit.fields is not None or edit.name in self.rows:
                self._staged.append((edit, self._refer(edit.trees) if edit.trees else ()))
                self._apply(edit)

    def records(self, chunk_bytes: int) -> list[Record]:
        """What a commit must write for all that was staged. The manifest comes last."""
        records = self._tree_records(chunk_bytes)
        if self._staged:
            records += self._journal_records(chunk_bytes)
        oldest_tree = next(iter(self._trees.values()), None)
        floors = [self._journal_floor, oldest_tree.floor if oldest_tree else self._end]
        self.manifest.floor = min(floors)
        return [*records, self.manifest.to_record()]

    def committed(self, end: int) -> None:
        """The records are in, and later ones will come at or after `end`."""
        self._end = end

    def _apply(self, edit: Edit) -> None:
        name, fields, fresh, appends, trees = edit
        if (old := self.rows.get(name)) is not None:
            self.row_bytes -= ROW_BYTES + len(old.fields) + TEXT_COPIES * len(old.text)
            for tree in old.trees:
                self._release(self._trees[id(tree)])
        if fields is None:
            self.rows.pop(name, None)
            return
        text = old.text if old and appends else bytearray()
        text += fresh
        self.row_bytes += ROW_BYTES + len(fields) + TEXT_COPIES * len(text)
        self.rows[name] = Row(fields, text, trees)

    def _refer(self, trees: Sequence[PaneTree]) -> list[int]:
        numbers = []
        for tree in trees:
            if (kept := self._trees.get(id(tree))) is None:
                kept = self._trees[id(tree)] = KeptTree(tree, self.manifest.next_tree, self._end)
                self.manifest.next_tree += 1
                self._unwritten.append(kept)
            kept.rows += 1
            numbers.append(kept.number)
        return numbers

    def _release(self, kept: KeptTree) -> None:
        kept.rows -= 1
        if not kept.rows:
            self._unused.append(kept)

    def _load_tree(self, number: int, stored: Stored) -> PaneTree:
        data, chunks = frames.from_records(f"tree/{number}", stored)
        try:
            tree = PaneTree.from_bytes(data)
        except ValueError as error:
            raise Damaged(f"tree/{number} can't be read: {error}") from None
        self._trees[id(tree)] = KeptTree(tree, number, self.manifest.floor, chunks=chunks)
        return tree

    def _tree_records(self, chunk_bytes: int) -> list[Record]:
        """A tree that came and went between two commits is never written."""
        records: list[Record] = []
        for kept in self._unused:
            if not kept.rows and self._trees.pop(id(kept.tree), None) is not None:
                records += frames.tombstones(f"tree/{kept.number}", kept.chunks)
        for kept in self._unwritten:
            if kept.rows:
                chunks = frames.to_records(f"tree/{kept.number}", kept.tree.to_bytes(), chunk_bytes)
                kept.chunks = len(chunks)
                records += chunks
        self._unused, self._unwritten = [], []
        return records

    def _journal_records(self, chunk_bytes: int) -> list[Record]:
        first, number = self.manifest.journal
        records: list[Record] = []
        edits, self._staged = self._staged, []
        table_bytes = min(self._first_entry_bytes, self.row_bytes)  # the table may have shrunk
        if self._journal_bytes > 2 * table_bytes + JOURNAL_SLACK_BYTES:
            for old, chunks in enumerate(self._entry_chunks, start=first):
                records += frames.tombstones(f"journal/{old}", chunks)
            first, self._entry_chunks, self._journal_bytes = number, [], 0
            self._journal_floor = self._end
            edits = [self._as_edit(name, row) for name, row in self.rows.items()]
        entry = journal.encode(edits)
        written = frames.to_records(f"journal/{number}", entry, chunk_bytes)
        self._count_entry(entry, len(written))
        self.manifest.journal = (first, number + 1)
        return records + written

    def _as_edit(self, name: Name, row: Row) -> journal.Numbered:
        numbers = [self._trees[id(tree)].number for tree in row.trees]
        return Edit(name, row.fields, bytes(row.text)), numbers

    def _count_entry(self, entry: bytes, chunks: int) -> None:
        if not self._entry_chunks:
            self._first_entry_bytes = len(entry)
        self._entry_chunks.append(chunks)
        self._journal_bytes += len(entry) + ENTRY_BYTES
