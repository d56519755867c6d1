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

    deadline: int = 0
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
            lines = (line.partition(b" ") for line in lines_of(row))
            basket = self._reopen(name, [(int(time), part) for time, _, part in lines])
            basket.logged = len(basket.parts)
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
        refused, deadlines, basket, last_name = [], self._deadlines, None, None
        names = zip(records.keys, records.basket_ids, strict=True)
        for name, time, part, frontier, source in zip(
            names, records.times, records.baskets, records.frontiers, records.sources, strict=True
        ):
            if (watermark := frontier - self._grace) > self._watermark:
                self._watermark = watermark
                if deadlines and deadlines[0][0] <= watermark:
                    self._close_due()
                    last_name = None
            if name != last_name:  # the lines of one basket mostly come together
                if name not in self._open and len(self._open) >= self._limit:
                    detail = f"{self._limit:,} baskets are open already (limits.open_baskets)"
                    refused.append(DeadLetter(source, Flaw("too_many_open_baskets", detail)))
                    continue
                basket, last_name = self._basket(name, time), name
            assert basket is not None
            if (items := basket.items + part.count(b"\t")) > MAX_BASKET_ITEMS and basket.parts:
                detail = f"its basket would have over {MAX_BASKET_ITEMS:,} line items"
                refused.append(DeadLetter(source, Flaw("too_many_items", detail)))
                continue
            if time + self.gap < basket.deadline:
                self._watch(name, basket, time + self.gap)
            basket.times.append(time)
            basket.parts.append(part)
            basket.items = items
        return refused

    def advance(self, watermark: int) -> None:
        if watermark > self._watermark:
            self._watermark = watermark
            self._close_due()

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

    def _basket(self, name: BasketName, time: int) -> OpenBasket:
        """The one that is about to get a line item of this time. It is opened if need be."""
        if (basket := self._open.get(name)) is None:
            basket = self._open[name] = OpenBasket()
            self._watch(name, basket, time + self.gap)
        self._touched.add(name)
        return basket

    def _reopen(self, name: BasketName, lines: list[tuple[int, bytes]]) -> OpenBasket:
        basket = self._basket(name, min(lines)[0])
        basket.times, basket.parts = map(list, zip(*lines, strict=True))
        basket.items = b"".join(basket.parts).count(b"\t")
        return basket

    def _watch(self, name: BasketName, basket: OpenBasket, deadline: int) -> None:
        basket.deadline = deadline
        heapq.heappush(self._deadlines, (deadline, name))

    def _close_due(self) -> None:
        while self._deadlines and self._deadlines[0][0] <= self._watermark:
            deadline, name = heapq.heappop(self._deadlines)
            if (basket := self._open.get(name)) and basket.deadline == deadline:
                self._close_first(name, basket)

    def _close_first(self, name: BasketName, basket: OpenBasket) -> None:
        """Close the id's earliest basket, unless later items have put its end off."""
        times = sorted(basket.times)
        last = times[-1]
        if last - times[0] >= self.gap:
            last = next((time for time, after in pairwise(times) if after - time >= self.gap), last)
        if last + self.gap > basket.deadline:
            self._watch(name, basket, last + self.gap)
            return
        del self._open[name]
        self._touched.add(name)
        closing = basket.parts
        if last < times[-1]:
            lines = list(zip(basket.times, basket.parts, strict=True))
            closing = [part for time, part in lines if time <= last]
            self._reopen(name, [line for line in lines if line[0] > last])
        self._closed.append((b"".join(closing), last + self.gap, name[0]))
