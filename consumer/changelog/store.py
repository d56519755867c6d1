"""The table of rows, and the records that bring the changelog up to date with it.

All but the trees goes into a journal, one entry for each commit, however many keys it touched. When
the journal has grown past twice its first entry, a copy of the whole table replaces it. So the live
records follow the window's size.
"""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any, Self, cast

from consumer.changelog import frames, journal, manifest, version_1
from consumer.changelog.frames import Damaged, Record, Stored
from consumer.changelog.journal import StoredEdit
from consumer.changelog.manifest import Manifest
from consumer.changelog.rows import KINDS, BasketLines, Edit, Name, Row, Rows, put
from consumer.changelog.trees import TreeStore

COMMIT_BYTES = 1024  # what a commit costs a restore, besides its content
JOURNAL_SLACK_BYTES = 128 * 1024
ROW_BYTES = 1300  # memory for a row and what the shard builds on it, besides its text and trees
LINE_BYTES = 170  # for each copy of a line item that has an id, besides its text
TEXT_COPIES = 2  # the shard has its own


class Store:
    """After a failed commit it is ahead of the changelog: drop it, and restore another."""

    def __init__(self, manifest: Manifest, end: int = 0) -> None:
        self.manifest = manifest
        self._rows: dict[Name, Any] = {}
        self._text_bytes = 0
        self._trees = TreeStore(manifest.next_tree)
        # For each changed row: how much of its text the journal has, or None if it lacks the row.
        self._changed: dict[Name, int | None] = {}
        self._end, self._written_bytes = end, 0
        self._entry_chunks: list[int] = []
        self._journal_floor = manifest.floor
        self._journal_bytes = self._first_entry_bytes = 0
        self._is_outdated = False

    @classmethod
    def restore(cls, stored: Stored, end: int, read_bytes: int = 0) -> Self:
        """From the live records of a changelog partition, which it takes out of `stored`.

        `end` is the partition's next offset, and `read_bytes` how much lies after its floor.
        """
        if not stored:
            return cls(Manifest(floor=end), end)
        store = cls(Manifest.from_records(stored), end)
        store._written_bytes = read_bytes
        store._is_outdated = frames.version_of(stored[manifest.KEY]) == 1
        load = cache(partial(store._trees.load, stored=stored, floor=store.manifest.floor))
        found = journal.replay(store._entries(stored))
        try:
            rows = version_1.rows(found, load) if store._is_outdated else _typed(found, load)
            store.stage(map(put, rows))
        except (LookupError, OverflowError, TypeError, ValueError) as error:
            raise Damaged(f"the journal can't be read: {error!r}") from None
        store._changed = {}
        return store

    @property
    def rows(self) -> Rows:
        return self._rows

    @property
    def nbytes(self) -> int:
        """The memory that the rows take, with their trees and what the shard builds on them."""
        return ROW_BYTES * len(self._rows) + TEXT_COPIES * self._text_bytes + self._trees.nbytes

    def stage(self, edits: Iterable[Edit]) -> None:
        for name, new, appends in edits:
            old, row = self._rows.get(name), cast(Any, new)
            if not (fields := getattr(row or old, "_fields", ())):
                continue
            old_text = old.text if old and "text" in fields else b""
            logged = self._changed.setdefault(name, None if old is None else len(old_text))
            if "text" in fields:
                if logged and not appends:
                    self._changed[name] = 0
                replaced = 0 if appends else len(old_text)
                self._text_bytes += len(row.text if row else b"") - replaced
            elif "lines" in fields:
                self._text_bytes += _lines_bytes(row) - _lines_bytes(old)
            if "trees" in fields:
                self._trees.refer(row.trees if row else ())
                self._trees.release(old.trees if old else ())
            if row is not None:
                self._rows[name] = _appended(old_text, row) if appends else row
                continue
            del self._rows[name]
            if logged is None:
                del self._changed[name]

    def take_records(self, chunk_bytes: int) -> list[Record]:
        """What a commit must write for all that was staged. The manifest comes last."""
        records = self._trees.take_records(chunk_bytes, self._end, self._written_bytes)
        records += self._journal_records(chunk_bytes)
        self._journal_bytes += COMMIT_BYTES
        self._written_bytes += COMMIT_BYTES + sum(len(value or b"") for _, value in records)
        tree_floor = self._end if self._trees.floor is None else self._trees.floor
        self.manifest.floor = min(self._journal_floor, tree_floor)
        self.manifest.next_tree = self._trees.next_number
        return [*records, self.manifest.to_record()]

    def committed(self, end: int) -> None:
        """The records are in, and later ones will come at or after `end`."""
        self._end = end

    def _entries(self, stored: Stored) -> Iterator[bytes]:
        for number in range(*self.manifest.journal):
            entry, chunks = frames.take_blob(f"journal/{number}", stored)
            self._count_entry(entry, chunks)
            self._journal_bytes += COMMIT_BYTES
            yield entry

    def _journal_records(self, chunk_bytes: int) -> list[Record]:
        first, number = self.manifest.journal
        records: list[Record] = []
        changed, self._changed = self._changed, {}
        table_bytes = min(self._first_entry_bytes, self.nbytes)  # the table may have shrunk
        if self._is_outdated or self._journal_bytes > 2 * table_bytes + JOURNAL_SLACK_BYTES:
            for old, chunks in enumerate(self._entry_chunks, start=first):
                records += frames.tombstones(f"journal/{old}", chunks)
            first, self._entry_chunks, self._journal_bytes = number, [], 0
            self._journal_floor, self._is_outdated = self._end, False
            changed = dict.fromkeys(self._rows)
        elif not changed:
            return []
        edits = (self._untyped(name, at or 0) for name, at in changed.items() if name in self._rows)
        entry = journal.encode(edits, [name for name in changed if name not in self._rows])
        written = frames.to_records(f"journal/{number}", entry, chunk_bytes)
        self._count_entry(entry, len(written))
        self.manifest.journal = (first, number + 1)
        return records + written

    def _untyped(self, name: Name, logged: int) -> StoredEdit:
        row = self._rows[name]
        text, trees = getattr(row, "text", None), getattr(row, "trees", None)
        fields = row[len(name) - 1 : len(row) - (text is not None) - (trees is not None)]
        numbers = self._trees.numbers(trees) if trees else ()
        return StoredEdit(
            name, fields, text[logged:] if text and logged else text or b"", logged > 0, numbers
        )

    def _count_entry(self, entry: bytes, chunks: int) -> None:
        if not self._entry_chunks:
            self._first_entry_bytes = len(entry)
        self._entry_chunks.append(chunks)
        self._journal_bytes += len(entry)


def _typed(found: Iterable[StoredEdit], load: version_1.LoadTree) -> Iterator[Row]:
    for (kind, *name), fields, text, _, trees in found:
        row_type = KINDS[kind]
        content = {"text": bytes(text), "trees": tuple(map(load, trees))}
        yield row_type(*name, *fields, **{n: content[n] for n in content if n in row_type._fields})


def _appended(text: bytes, row: Any) -> Row:
    whole = text if isinstance(text, bytearray) else bytearray(text)
    whole += row.text
    appended: Row = row._replace(text=whole)
    return appended


def _lines_bytes(row: Row | None) -> int:
    lines = row.lines if isinstance(row, BasketLines) else {}
    return LINE_BYTES * len(lines) + sum(map(len, lines)) + sum(map(len, lines.values()))
