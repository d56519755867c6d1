"""Result messages for people, as a table, and for programs, as one line of JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from consumer.client import PublishedResult
from consumer.client.result import Fields
from consumer.commands import terminal
from consumer.wording import COLUMNS, as_text, cause_text, counted, pattern_text

MOST_MOVED_SHOWN = 10
# What a kind's rows are called, and the header of their items, where these aren't patterns.
WORDS = {
    "rules": ("rule", "rule"),
    "causes": ("cause", "cause"),
    "partners": ("partner", "item => partner"),
    "complete": ("suggestion", "item"),
}


def print_result(parts: Sequence[bytes], as_json: bool) -> None:
    """One result, from all of its parts."""
    result = PublishedResult.from_messages(parts)
    if as_json:
        terminal.write(result.json())
        return
    terminal.write_styled(as_text(_heading(result)), "bold")
    widths: dict[str, int] = {}
    for part in result.parts:
        if rows := part.list("patterns"):
            _print_rows(rows, result.head["query"], widths)
    for line in _footnotes(result):
        terminal.write(line)


def _heading(result: PublishedResult) -> str:
    """What was asked, of which baskets, and how it went."""
    head = result.head
    is_scheduled, is_of_file = head["trigger"] == "schedule", result.id == "mine"
    names = [str(result.id)] if is_scheduled and not is_of_file else []
    names += [] if result.key is None else [f"key {result.key}"]
    start = f"{', '.join(names)}: " if names else ""
    if result.error:
        return f"{start or f'{result.id}: '}{result.error['code']}: {result.error['message']}"
    if not head["query"]:
        return f"added schedules: {', '.join(head['schedules']) or 'none'}"

    kind, window = head["query"]["kind"], head["window"]
    mined = head.get("mined") or window
    details = []
    if mined.get("target_baskets") is not None:
        details += [f"{mined['target_baskets']:,} against {mined['baseline_baskets']:,}"]
    if window["first_pane"] is None:
        details += [f"no pane is sealed yet, {window['pending']:,} pending"]
    elif mined["first_pane"] is not None and (is_scheduled or not is_of_file):
        details += [f"panes {mined['first_pane']}-{mined['last_pane']}"]
    if mined.get("start"):
        details += [f"{mined['start']} to {mined['end']}"]
    details += [f"mined in {head['timing_ms']['mining']:,.1f} ms"]
    found = counted(len(result), WORDS[kind][0] if kind in WORDS else f"{kind} pattern")
    baskets = counted(window["baskets"], "basket")
    if mined["baskets"] != window["baskets"]:
        baskets = f"{mined['baskets']:,} of {baskets}"
    return f"{start}{found} in {baskets} ({', '.join(details)})"


def _print_rows(rows: list[Fields], query: Fields, widths: dict[str, int]) -> None:
    """Numbers first and items last, so that a row of any length is whole and on one line."""
    columns = {
        name: [form(row[name]) for row in rows] for name, form in COLUMNS.items() if name in rows[0]
    }
    is_first = not widths
    for name, cells in columns.items():
        widths[name] = max(widths.get(name, len(name)), *map(len, cells))
    layout = "".join(f"%{width}s  " for width in widths.values()) + "%s"
    if is_first:
        last = WORDS[query["kind"]][1] if query["kind"] in WORDS else "items"
        terminal.write_styled(layout % (*columns, last), "dim")
    texts = list(map(pattern_text, rows))
    if query["kind"] == "causes":
        texts = [f"{text}: {cause_text(row, query)}" for text, row in zip(texts, rows, strict=True)]
    if query["kind"] == "causes" or query.get("examples"):
        indent = "\n" + " " * (sum(widths.values()) + 2 * len(widths) + 2)
        texts = [indent.join([text, *_beneath(row)]) for text, row in zip(texts, rows, strict=True)]
    lines = zip(*columns.values(), texts, strict=True)
    terminal.write("\n".join([layout % cells for cells in lines]))


def _beneath(row: Fields) -> Iterator[str]:
    if aliases := row.get("aliases"):
        yield f"the same baskets: {pattern_text(aliases)}"
    for basket in row.get("examples") or ():
        yield f"example: {pattern_text(basket)}"


def _footnotes(result: PublishedResult) -> Iterator[str]:
    for name in ("entered", "left"):
        moved: list[Any] = [row for part in result.parts for row in part.list(name)]
        if moved:
            more = len(moved) - MOST_MOVED_SHOWN
            shown = "; ".join(map(pattern_text, moved[:MOST_MOVED_SHOWN]))
            yield f"{name}: {shown}" + (f"; and {more:,} more" if more > 0 else "")
    if unweighted := result.head.get("unweighted_items"):
        yield f"left out: {counted(unweighted, 'item')} with no weight"
    for note in result.notes:
        yield f"note: {as_text(note)}"
