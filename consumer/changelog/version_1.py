"""The rows of a changelog of format version 1, as today's rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from consumer.batches.names import qualified
from consumer.batches.texts import Texts
from consumer.changelog.columns import to_block
from consumer.changelog.journal import StoredEdit
from consumer.changelog.rows import (
    Key,
    LastTop,
    OpenPane,
    PendingResult,
    RetiredPane,
    Row,
    SealedPane,
    SealedRange,
    SessionLog,
    Watermark,
    WindowBounds,
)
from miner import PaneTree

LoadTree = Callable[[int], PaneTree]


def rows(found: Iterable[StoredEdit], load: LoadTree) -> Iterator[Row]:
    old: dict[str, list[tuple[Any, Any, bytes, Sequence[PaneTree]]]] = defaultdict(list)
    for (kind, *name), fields, text, _, trees in found:
        old[kind].append((name, fields, bytes(text), tuple(map(load, trees))))
    panes = {
        tuple(name): SealedPane(*name, *span or ())._replace(trees=trees)
        for name, span, _, trees in old["pane"]
    }
    yield from panes.values()
    oldest_count_panes: dict[Key, int] = {}
    for pane in panes.values():
        if pane.oldest is not None:
            oldest = oldest_count_panes.get(pane.key, pane.number)
            oldest_count_panes[pane.key] = min(oldest, pane.number)
    for (key,), (first, stop), _, _ in old["window"]:
        yield WindowBounds(key, oldest_count_panes.get(key, first), stop - 1)
    for (key,), (number, span), text, _ in old["filling"]:
        if text:
            yield OpenPane(key, number, text.count(b"\n"), *span)._replace(text=text)
    yield from (OpenPane(key, number, text=text) for (key, number), _, text, _ in old["open"])
    yield from (SealedRange(*fields) for _, fields, _, _ in old["reach"])
    yield from (LastTop(key, id, query, text) for (key, id), query, text, _ in old["leaders"])
    for _, (watermark, newest), _, _ in old["clock"]:
        yield Watermark(watermark, newest)
        if baskets := [(key, id, text) for (key, id), _, text, _ in old["gathering"]]:
            yield _session_log(baskets, watermark)
    yield from _pending(sorted(old["owed"], key=lambda row: row[0]), panes)


def _session_log(baskets: list[tuple[Key, str, bytes]], watermark: int) -> SessionLog:
    lines = [
        ((key or "").encode(), id.encode(), *line.split(b" ", 1))
        for key, id, text in baskets
        for line in text.split(b"\n")[:-1]
    ]
    keys, ids, times, items = zip(*lines, strict=True)
    names = qualified(None if baskets[0][0] is None else Texts.of(keys), Texts.of(ids))
    integers = [np.array(list(map(int, times))), np.full(len(lines), watermark)]
    return SessionLog(to_block(integers, [names, Texts.of(items)]))


def _pending(owed: list[Any], panes: dict[Any, SealedPane]) -> Iterator[Row]:
    """Version 1 listed all of each one's trees. A pane is retired where the next one's differ."""
    later = {name: tuple(pane.trees) for name, pane in panes.items()}
    for (serial,), (schedule, key, description, sizes), _, listed in reversed(owed):
        yield PendingResult(serial, schedule, key, description)
        trees = iter(listed)
        for number, size in enumerate(sizes, start=description["first_pane"] or 0):
            if (then := tuple(islice(trees, size))) != later.get((key, number), ()):
                later[key, number] = then
                yield RetiredPane(key, number, serial + 1, trees=then)
