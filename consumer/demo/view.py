"""What the demo shows: a live picture on a terminal, and plain lines anywhere else."""

import io
import re
import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from consumer.demo.scenarios import ROWS, Listing
from consumer.wording import COLUMNS, cause_text, pattern_text

RATE_OVER_RESULTS = 10
NEW_FOR_SECONDS = 3
HEADERS = {"weighted_count": "x price"}
NO_CAUSE = "nothing has changed"

Fields = dict[str, Any]


class Board:
    """The newest result of each listed schedule, and the rate at which their windows move."""

    def __init__(
        self, listings: Mapping[str, Listing], commands: Sequence[str], pane_baskets: int
    ) -> None:
        self.status = ""
        self.page = ""
        self._listings, self._commands, self._pane_baskets = listings, commands, pane_baskets
        self._results: dict[str, Fields] = {}
        self._published = 0
        self._progress: deque[tuple[float, int]] = deque(maxlen=RATE_OVER_RESULTS)
        self._entered: dict[tuple[str, str], float] = {}

    def take(self, result: Fields) -> None:
        now, id = time.monotonic(), result["id"]
        self._published += 1
        if id not in self._listings:
            return
        if id in self._results:  # in a first result everything is new
            self._entered |= {(id, pattern_text(p)): now for p in result.get("entered", ())}
        self._results[id] = result
        mined = (result["window"]["last_pane"] + 1) * self._pane_baskets
        if mined > self.baskets:
            self._progress.append((now, mined))

    @property
    def is_filled(self) -> bool:
        return len(self._results) == len(self._listings)

    @property
    def baskets(self) -> int:
        """In all the panes that the worker has sealed and mined."""
        return self._progress[-1][1] if self._progress else 0

    def figures(self) -> str:
        if len(self._progress) < 2:
            return f"{self.baskets:,} baskets"
        (start, before), (end, after) = self._progress[0], self._progress[-1]
        rate = (after - before) / (end - start)
        return f"{self.baskets:,} baskets, {rate:,.0f} a second, {self._published:,} results"

    def introduction(self) -> list[str]:
        """What the plain view says once."""
        return [self.page, "From a second terminal:", *(f"  {each}" for each in self._commands)]

    def lines(self) -> list[str]:
        """The plain view."""
        lines = [f"{self.status}; {self.figures()}"]
        for id, result in sorted(self._results.items()):
            best = "; ".join(
                f"{pattern_text(row)} ({_summary(row, result)})" for row in result["patterns"][:3]
            )
            lines.append(f"  {id}, {_timing(result)}: {best or NO_CAUSE}")
        return lines

    def as_svg(self) -> str:
        """Without this machine's paths and ports, and without Rich's links to web fonts."""
        console = Console(file=io.StringIO(), record=True, width=100, force_terminal=True)
        console.print(self._view([c for c in self._commands if c.startswith("panemine")], ""))
        return re.sub(r"@font-face \{.*?\}\s*", "", console.export_svg(title=""), flags=re.DOTALL)

    def __rich__(self) -> RenderableType:
        return self._view(self._commands, self.page)

    def _view(self, commands: Sequence[str], page: str) -> RenderableType:
        panels = Table.grid(expand=True)
        for _ in self._listings:
            panels.add_column(ratio=1)
        panels.add_row(*map(self._panel, self._listings))
        return Group(
            Text.assemble(("panemine demo", "bold"), "  ", (self.status, "yellow")),
            Text(self.figures()),
            panels,
            *([Text(page, "bold")] if page else []),
            Text("From a second terminal:", "bold"),
            *(Text(f"  {command}", "green") for command in commands),
        )

    def _panel(self, id: str) -> Panel:
        listing, result = self._listings[id], self._results.get(id)
        rows: RenderableType = ""
        if result:
            rows = self._table(result, listing) if listing.columns else _causes(result, listing)
        return Panel(
            rows,
            title=Text.assemble((id, "bold"), f": {listing.meaning}"),
            subtitle=_timing(result) if result else "waiting for the first pane",
            border_style=listing.colour,
            height=ROWS + 3,
        )

    def _table(self, result: Fields, listing: Listing) -> Table:
        table = Table(
            box=None, expand=True, pad_edge=False, padding=(0, 0, 0, 1), header_style="dim"
        )
        table.add_column("items", ratio=1, no_wrap=True)
        for column in listing.columns:
            table.add_column(HEADERS.get(column, column), justify="right", no_wrap=True)
        for pattern in result["patterns"]:
            text = pattern_text(pattern)
            entered = self._entered.get((result["id"], text))
            is_new = entered and time.monotonic() - entered < NEW_FOR_SECONDS
            cells = [_figure(column, pattern[column]) for column in listing.columns]
            table.add_row(Text(text), *cells, style=f"bold {listing.colour}" if is_new else None)
        return table


def _causes(result: Fields, listing: Listing) -> Text:
    lines = []
    for row in result["patterns"]:
        lines.append(Text(pattern_text(row), f"bold {listing.colour}"))
        if row["aliases"]:
            lines.append(Text(f"also {pattern_text(row['aliases'])}", "dim"))
        lines.append(Text(_summary(row, result)))
    return Text("\n").join(lines or [Text(NO_CAUSE, "dim")])


def _summary(row: Fields, result: Fields) -> str:
    return cause_text(row, result["query"]) if "rate" in row else f"{row['count']:,}"


def _figure(column: str, value: float) -> str:
    return f"{value:,.0f}" if column == "weighted_count" else COLUMNS[column](value)


def _timing(result: Fields) -> str:
    return f"{result['window']['baskets']:,} baskets in {result['timing_ms']['mining']:.1f} ms"
