"""What the demo shows: a live picture on a terminal, and plain lines anywhere else."""

import time
from collections import deque
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from consumer.commands.results import COLUMNS, Fields, pattern_text

RATE_OVER_RESULTS = 10
NEW_FOR_SECONDS = 3
# For each schedule, which is named after its kind: what it finds, its colour and its columns.
PANELS = {
    "closed": ("bought together most", "cyan", ("count", "support")),
    "weighted": ("worth the most", "magenta", ("count", "weighted_count")),
}
HEADERS = {"weighted_count": "x price"}


class Board:
    """The newest result of each schedule, and the rate at which their windows move."""

    def __init__(self, commands: Sequence[str], pane_baskets: int, rows: int) -> None:
        self.commands = commands
        self.results: dict[str, Fields] = {}
        self.published = 0
        self.status = ""
        self._pane_baskets = pane_baskets
        self._rows = rows
        self._progress: deque[tuple[float, int]] = deque(maxlen=RATE_OVER_RESULTS)
        self._entered: dict[tuple[str, str], float] = {}

    def take(self, result: Fields) -> None:
        now = time.monotonic()
        if result["id"] in self.results:  # in a first result everything is new
            self._entered |= {(result["id"], pattern_text(p)): now for p in result["entered"]}
        self.results[result["id"]] = result
        self.published += 1
        mined = (result["window"]["last_pane"] + 1) * self._pane_baskets
        if mined > self.baskets:
            self._progress.append((now, mined))

    @property
    def baskets(self) -> int:
        """In all the panes that the worker has sealed and mined."""
        return self._progress[-1][1] if self._progress else 0

    def figures(self) -> str:
        if len(self._progress) < 2:
            return f"{self.baskets:,} baskets"
        (start, before), (end, after) = self._progress[0], self._progress[-1]
        rate = (after - before) / (end - start)
        return f"{self.baskets:,} baskets, {rate:,.0f} a second, {self.published:,} results"

    def lines(self) -> list[str]:
        """The plain view."""
        lines = [f"{self.status}; {self.figures()}"]
        for kind, result in sorted(self.results.items()):
            best = "; ".join(f"{pattern_text(p)} ({p['count']:,})" for p in result["patterns"][:3])
            lines.append(f"  {kind}, {_timing(result)}: {best}")
        return lines

    def __rich__(self) -> RenderableType:
        panels = Table.grid(expand=True)
        for _ in PANELS:
            panels.add_column(ratio=1)
        panels.add_row(*map(self._panel, PANELS))
        return Group(
            Text.assemble(("panemine demo", "bold"), "  ", (self.status, "yellow")),
            Text(self.figures()),
            panels,
            Text("From a second terminal:", "bold"),
            *(Text(f"  {command}", "green") for command in self.commands),
        )

    def _panel(self, kind: str) -> Panel:
        meaning, colour, columns = PANELS[kind]
        result = self.results.get(kind)
        table = Table(
            box=None, expand=True, pad_edge=False, padding=(0, 0, 0, 1), header_style="dim"
        )
        table.add_column("items", ratio=1, no_wrap=True)
        for column in columns:
            table.add_column(HEADERS.get(column, column), justify="right", no_wrap=True)
        for pattern in result["patterns"] if result else ():
            text = pattern_text(pattern)
            entered = self._entered.get((kind, text))
            is_new = entered and time.monotonic() - entered < NEW_FOR_SECONDS
            cells = [_figure(column, pattern[column]) for column in columns]
            table.add_row(Text(text), *cells, style=f"bold {colour}" if is_new else None)
        return Panel(
            table,
            title=Text.assemble((kind, "bold"), f": {meaning}"),
            subtitle=_timing(result) if result else "waiting for the first pane",
            border_style=colour,
            height=self._rows + 3,
        )


def _figure(column: str, value: float) -> str:
    return f"{value:,.0f}" if column == "weighted_count" else COLUMNS[column](value)


def _timing(result: Fields) -> str:
    return f"{result['window']['baskets']:,} baskets in {result['timing_ms']['mining']:.1f} ms"
