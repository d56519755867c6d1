"""Result messages for people, as a table, and for programs, as one line of JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from consumer.client import PublishedResult
from consumer.commands import terminal
from consumer.wording import COLUMNS, as_text, counted, pattern_text

__all__ = ["COLUMNS", "Fields", "pattern_text", "print_result"]

Fields = dict[str, Any]

MOST_MOVED_SHOWN = 10


def print_result(parts: Sequence[bytes], as_json: bool) -> None:
    """One result, from all of its parts."""
    if as_json:
        terminal.write(PublishedResult.from_messages(parts).json())
        return
    head = orjson.loads(parts[0])
    terminal.write_styled(heading(head), "bold")
    widths: dict[str, int] = {}
    moved: dict[str, list[Any]] = {"entered": [], "left": []}
    for place, part in enumerate(parts):
        message = orjson.loads(part) if place else head
        if message["patterns"]:
            _print_rows(message["patterns"], widths)
        for name, patterns in moved.items():
            patterns += message.get(name) or ()
    for line in _footnotes(head, moved):
        terminal.write(line)


def heading(message: Fields) -> str:
    """What was asked, of which baskets, and how it went."""
    names = [message["id"]] if message["trigger"] == "schedule" and message["id"] != "mine" else []
    names += [f"key {message['key']}"] if message["key"] is not None else []
    start = f"{', '.join(names)}: " if names else ""
    if message["status"] == "error":
        error = message["error"]
        return as_text(f"{start or str(message['id']) + ': '}{error['code']}: {error['message']}")
    kind, window = message["query"]["kind"], message["window"]
    found = counted(message["total"], "rule" if kind == "rules" else f"{kind} pattern")
    details = [f"mined in {message['timing_ms']['mining']:,.1f} ms"]
    if window.get("start"):
        details.insert(0, f"{window['start']} to {window['end']}")
    if window["first_pane"] is None:
        details.insert(0, f"no pane is sealed yet, {window['pending']:,} pending")
    elif message["id"] != "mine" or message["trigger"] == "schedule":
        details.insert(0, f"panes {window['first_pane']}-{window['last_pane']}")
    baskets = counted(window["baskets"], "basket")
    return as_text(f"{start}{found} in {baskets} ({', '.join(details)})")


def _print_rows(patterns: list[Fields], widths: dict[str, int]) -> None:
    """Numbers first and items last, so that a row of any length is whole and on one line."""
    columns = {
        name: [form(pattern[name]) for pattern in patterns]
        for name, form in COLUMNS.items()
        if name in patterns[0]
    }
    is_first = not widths
    for name, cells in columns.items():
        widths[name] = max(widths.get(name, len(name)), *map(len, cells))
    row = "".join(f"%{width}s  " for width in widths.values()) + "%s"
    if is_first:
        last = "items" if "items" in patterns[0] else "rule"
        terminal.write_styled(row % (*columns, last), "dim")
    rows = zip(*columns.values(), map(pattern_text, patterns), strict=True)
    terminal.write("\n".join([row % cells for cells in rows]))


def _footnotes(head: Fields, moved: dict[str, list[Any]]) -> Iterator[str]:
    for name, patterns in moved.items():
        if patterns:
            more = len(patterns) - MOST_MOVED_SHOWN
            shown = "; ".join(map(pattern_text, patterns[:MOST_MOVED_SHOWN]))
            yield f"{name}: {shown}" + (f"; and {more:,} more" if more > 0 else "")
    if unweighted := head.get("unweighted_items"):
        yield f"left out: {counted(unweighted, 'item')} with no weight"
