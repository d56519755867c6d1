"""Every kind of row that a shard stores, and the edits that change them.

A row's first few fields name it. A field called `text` can be appended to, and one called `trees`
is stored apart, each tree once. The others are JSON. Times are milliseconds since the epoch.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from miner import PaneTree

Key = str | None
"""Names a window: the message key with `per_key`, else None."""
Row = tuple[Any, ...]
Name = tuple[Any, ...]
"""A row's kind, then the fields that name it."""
Rows = Mapping[Name, Row]
Ranges = Sequence[Sequence[int]]
"""For each partition: its number, its first offset, and the offset after its last."""
Kind = TypeVar("Kind", bound=Row)

KINDS: dict[str, Any] = {}
NAMING: dict[type, tuple[str, int]] = {}


def _stored(kind: str, named_by: int) -> Callable[[type[Kind]], type[Kind]]:
    def register(row_type: type[Kind]) -> type[Kind]:
        KINDS[kind], NAMING[row_type] = row_type, (kind, named_by)
        return row_type

    return register


@_stored("window", named_by=1)
class WindowBounds(NamedTuple):
    key: Key
    first: int
    """No earlier pane is in the window."""
    last: int
    """The newest pane that has had a basket."""


@_stored("pane", named_by=2)
class SealedPane(NamedTuple):
    """`oldest`, `newest` and `ranges` say where a count pane's baskets came from."""

    key: Key
    number: int
    oldest: int | None = None
    newest: int | None = None
    ranges: Ranges = ()
    trees: Sequence[PaneTree] = ()


@_stored("open pane", named_by=2)
class OpenPane(NamedTuple):
    key: Key
    number: int
    taken: int = 0
    """How many baskets a count pane has taken, deleted ones too."""
    oldest: int | None = None
    newest: int | None = None
    ranges: Ranges = ()
    text: bytes = b""
    """The packed baskets that are in no tree yet, a line each."""
    trees: Sequence[PaneTree] = ()


@_stored("sealed", named_by=0)
class SealedRange(NamedTuple):
    """The time panes that windows cover. It is empty before the first seal."""

    first: int = 0
    last: int = -1

    def slid_to(self, last: int, panes: int) -> "SealedRange":
        """`first` never retreats: a window that was made longer can't get old panes back."""
        return SealedRange(max(self.first, last - panes + 1), last)


@_stored("watermark", named_by=0)
class Watermark(NamedTuple):
    time: int = -1
    newest: int = -1
    """The newest record that has moved time."""
    aged: int = -1
    """How far the watermark would be if it had followed the clock through the present silence."""


@_stored("partition time", named_by=1)
class PartitionTime(NamedTuple):
    """How far a partition had got at its stored offset: see `PartitionClock`."""

    partition: int
    time: int = -1
    newest: int = -1
    seen: int = 0
    trailing: int = 0
    ahead: Sequence[int] = ()


@_stored("reader", named_by=1)
class ReaderStatus(NamedTuple):
    """With `parallel`: what a partition's reader last told the window's owner."""

    partition: int
    position: int = -1
    """It has sent all that comes before this offset of the input."""
    next_close: int | None = None
    """The watermark at which its next basket of line items closes."""


@_stored("sessions", named_by=0)
class SessionLog(NamedTuple):
    text: bytes
    """Line items in the order read, as `columns`: time, watermark, basket's name, items."""


@_stored("ids", named_by=1)
class IdLog(NamedTuple):
    key: Key
    text: bytes
    """Versions of baskets, oldest first, as `columns`: pane, id, items."""


@_stored("lines", named_by=2)
class BasketLines(NamedTuple):
    key: Key
    basket_id: str
    is_open: bool
    lines: dict[str, str]
    """The packed items of each of the basket's line items, by the line's id."""


@_stored("pending", named_by=1)
class PendingResult(NamedTuple):
    """A window that is due, and not yet published."""

    serial: int
    schedule: str
    key: Key
    description: dict[str, Any]


@_stored("retired pane", named_by=3)
class RetiredPane(NamedTuple):
    """A pane as it was for the pending results before the serial `until`."""

    key: Key
    number: int
    until: int
    oldest: int | None = None
    newest: int | None = None
    trees: Sequence[PaneTree] = ()


@_stored("top", named_by=2)
class LastTop(NamedTuple):
    key: Key
    schedule: str
    query: dict[str, Any]
    text: bytes
    """The patterns of the schedule's last result, a line of JSON each."""


@_stored("schedule", named_by=1)
class LiveSchedule(NamedTuple):
    id: str
    schedule: dict[str, Any]


class Edit(NamedTuple):
    """Nothing in it changes afterwards, so it may cross threads."""

    name: Name
    row: Row | None
    """None deletes the row."""
    appends: bool = False
    """Whether the row's text follows its old text, or replaces it."""


def put(row: Row, appends: bool = False) -> Edit:
    kind, named_by = NAMING[type(row)]
    return Edit((kind, *row[:named_by]), row, appends)


def delete(row_type: type[Row], *name: object) -> Edit:
    return Edit((NAMING[row_type][0], *name), None)


def rows_of(rows: Rows, row_type: type[Kind]) -> Iterator[Kind]:
    return (row for row in rows.values() if type(row) is row_type)


def row_or(rows: Rows, default: Kind) -> Kind:
    """The stored row with the name of `default`, if there is one."""
    row = rows.get(put(default).name)
    return row if isinstance(row, type(default)) else default
