"""Baskets from line items: items with one id belong together until a gap of quiet parts them."""

import heapq
import sys
from dataclasses import dataclass, field
from itertools import pairwise

from consumer.windows.records import DeadLetter, Flaw, Key, Records
from consumer.windows.rows import Edit, Rows, delete, lines_of, rows_of
from miner import MAX_BASKET_ITEMS

BasketName = tuple[Key, str]


@dataclass(slots=True)
class OpenBasket:
    """The line items of one id, in the order read. They may yet turn out to be several baskets."""

    deadline: int
    """Nothing here can close before the watermark gets this far."""
    times: list[int] = field(default_factory=list)
    parts: list[bytes] = field(default_factory=list)
    items: int = 0
    logged: int = 0


class Gatherer:
    """Closes baskets in the order of their closing times.

    It closes them only when the watermark moves. A stalled producer that catches up holds the
    watermark still, so its overdue items find each other and don't close one by one.
    """

    def __init__(self, gap: int, grace: int, watermark: int, limit: int, rows: Rows) -> None:
        self.gap = gap
        self._grace = grace
        self._watermark = watermark
        self._limit = limit
        self._open: dict[BasketName, OpenBasket] = {}
        self._deadlines: list[tuple[int, BasketName]] = []
        self._closed: list[tuple[bytes, int, Key]] = []
        self._touched: set[BasketName] = set()
        self._stored: set[BasketName] = set()
        for name, _, row in rows_of(rows, "gathering"):
            for line in lines_of(row):
                time, _, part = line.partition(b" ")
                self._append(name, int(time), part)
            self._open[name].logged = len(self._open[name].parts)
            self._stored.add(name)
        self._touched.clear()

    def __len__(self) -> int:
        return len(self._open)

    @property
    def next_close(self) -> int:
        """No basket closes before the watermark gets this far."""
        return self._deadlines[0][0] if self._deadlines else sys.maxsize

    def add(self, records: Records) -> list[DeadLetter]:
        """Take line items in frontier order. Returns those that are past a limit."""
        refused = []
        names = zip(records.keys, records.basket_ids, strict=True)
        for name, time, part, frontier, source in zip(
            names, records.times, records.baskets, records.frontiers, records.sources, strict=True
        ):
            self.advance(frontier - self._grace)
            basket = self._open.get(name)
            if basket is None and len(self._open) >= self._limit:
                detail = f"{self._limit:,} baskets are open already (limits.open_baskets)"
                refused.append(DeadLetter(source, Flaw("too_many_open_baskets", detail)))
            elif basket and basket.items + part.count(b"\t") > MAX_BASKET_ITEMS:
                detail = f"its basket would have over {MAX_BASKET_ITEMS:,} line items"
                refused.append(DeadLetter(source, Flaw("too_many_items", detail)))
            else:
                self._append(name, time, part)
        return refused

    def advance(self, watermark: int) -> None:
        if watermark <= self._watermark:
            return
        self._watermark = watermark
        while self._deadlines and self._deadlines[0][0] <= watermark:
            deadline, name = heapq.heappop(self._deadlines)
            if (basket := self._open.get(name)) and basket.deadline == deadline:
                self._close_first(name, basket)

    def take_closed(self) -> Records | None:
        """The baskets closed since the last call, each at the time that it closed."""
        if not self._closed:
            return None
        baskets, times, keys = map(list, zip(*self._closed, strict=True))
        self._closed.clear()
        return Records.of(baskets, times=times, keys=keys)

    def cut(self) -> list[Edit]:
        edits = []
        for name in self._touched:
            if basket := self._open.get(name):
                fresh = zip(
                    basket.times[basket.logged :], basket.parts[basket.logged :], strict=True
                )
                text = b"".join([b"%d %b\n" % line for line in fresh])
                edits.append(Edit(("gathering", *name), b"null", text, basket.logged > 0))
                basket.logged = len(basket.parts)
                self._stored.add(name)
            elif name in self._stored:
                edits.append(delete(("gathering", *name)))
                self._stored.remove(name)
        self._touched.clear()
        return edits

    def _append(self, name: BasketName, time: int, part: bytes) -> None:
        deadline = time + self.gap
        basket = self._open.get(name)
        if basket is None:
            basket = self._open[name] = OpenBasket(deadline)
            self._watch(name, basket, deadline)
        elif deadline < basket.deadline:
            self._watch(name, basket, deadline)
        basket.times.append(time)
        basket.parts.append(part)
        basket.items += part.count(b"\t")
        self._touched.add(name)

    def _watch(self, name: BasketName, basket: OpenBasket, deadline: int) -> None:
        basket.deadline = deadline
        heapq.heappush(self._deadlines, (deadline, name))

    def _close_first(self, name: BasketName, basket: OpenBasket) -> None:
        """Close the id's earliest basket, unless later items have put its end off."""
        times = sorted(basket.times)
        parted = (time for time, after in pairwise(times) if after - time >= self.gap)
        last = next(parted, times[-1])
        if last + self.gap > basket.deadline:
            self._watch(name, basket, last + self.gap)
            return
        del self._open[name]
        self._touched.add(name)
        closing = []
        for time, part in zip(basket.times, basket.parts, strict=True):
            if time <= last:
                closing.append(part)
            else:
                self._append(name, time, part)
        self._closed.append((b"".join(closing), last + self.gap, name[0]))
