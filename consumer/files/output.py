"""Result messages as a CSV, Parquet or JSON file. Loads no numba, and Polars only to write."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import orjson

import miner
from consumer.errors import BadSettings, Failure
from consumer.wording import counted, pattern_text

if TYPE_CHECKING:
    import polars as pl

Message = Mapping[str, Any]

SUFFIXES = (".csv", ".parquet", ".json", ".jsonl")
WINDOW_COLUMNS = ("first_pane", "last_pane", "start", "end")

_MONTH = (
    "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(ch|il|e|y|ust|t|uary|ruary|t?ember|ober)?"
)
# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
TAKEN_FOR_ANOTHER = (
    r"(?i)^\s*[=+\-@\uff1d\uff0b\uff0d\uff20']|^[\t\r\n#]|^(true|false)$"
    r"|^[\s$€£(.]*\d([\d\s.:/%$€£)+e-]|,\d)*( ?[ap]m)?$"
    rf"|^(\d+[ /-]?{_MONTH}([ /-]?\d+)?|{_MONTH}[ /-]?\d+)$"
)
SHOWN_UNCHANGED = r"^(0|[1-9][0-9]{0,10})$"


class _Head(msgspec.Struct):
    total: int
    notes: list[str] | None = None


def check_output(path: Path, inputs: Sequence[Path | None] = ()) -> None:
    """Refuse, before any work is done, a name that can't or mustn't be written."""
    if path.suffix.lower() not in SUFFIXES:
        raise BadSettings(f"--output takes its format from the name: {', '.join(SUFFIXES)}")
    if not path.parent.is_dir():
        raise BadSettings(f"can't write {path}: there is no folder {path.parent}")
    if path.exists() and any(each and each.exists() and path.samefile(each) for each in inputs):
        raise BadSettings(f"--output would overwrite {path}, which is being read")


def write_output(path: Path, messages: Sequence[bytes], by_window: bool = False) -> list[str]:
    """Write whole result messages: one, or with `by_window` one for each window.

    The file appears whole or not at all. Returns what to tell the user, with the results' notes.
    """
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        try:
            with draft.open("xb") as file:
                match path.suffix.lower():
                    case ".jsonl":
                        file.writelines(message + b"\n" for message in messages)
                    case ".json":
                        file.write((b"[%b]\n" if by_window else b"%b\n") % b",\n".join(messages))
                    case ".csv":
                        file.write(_csv(_frame(messages, by_window, flat=True)))
                    case _:
                        _frame(messages, by_window, flat=False).write_parquet(file)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise Failure(f"can't write {path}: {error.strerror or error}") from None
    heads = [msgspec.json.decode(message, type=_Head) for message in messages]
    notes = dict.fromkeys(note for head in heads for note in head.notes or ())
    return [*notes, f"Wrote {counted(sum(head.total for head in heads), 'row')} to {path}."]


def as_csv(message: Message | bytes) -> bytes:
    """A result's rows, for a spreadsheet."""
    return _csv(_frame([message], by_window=False, flat=True))


def _frame(messages: Sequence[Message | bytes], by_window: bool, flat: bool) -> "pl.DataFrame":
    import polars as pl

    frames = []
    kind: miner.Kind = "frequent"
    for message in messages:
        result = orjson.loads(message) if isinstance(message, bytes) else message
        rows, kind = result["patterns"], result["query"]["kind"]
        if not rows:
            continue
        where = {name: [result["window"][name]] * len(rows) for name in WINDOW_COLUMNS if by_window}
        columns = where | {name: [row.get(name) for row in rows] for name in rows[0]}
        if flat:
            columns = {name: _flattened(cells) for name, cells in columns.items()}
        frames.append(pl.DataFrame(columns, strict=False, infer_schema_length=None))
    if frames:
        return pl.concat(frames, how="diagonal_relaxed")
    return pl.DataFrame(schema=[*(WINDOW_COLUMNS if by_window else ()), *_columns_of(kind)])


def _columns_of(kind: miner.Kind) -> list[str]:
    return [field.name for field in fields(miner.row_type(kind)) if field.default is MISSING]


def _flattened(cells: list[Any]) -> list[Any]:
    """A list of items as the terminal shows it, and anything deeper as JSON."""
    if not isinstance(cells[0], list | dict):
        return cells
    return [
        pattern_text(cell)
        if type(cell) is list and all(type(member) is str for member in cell)
        else orjson.dumps(cell).decode()
        for cell in cells
    ]


def _csv(frame: "pl.DataFrame") -> bytes:
    import polars as pl

    texts = pl.col(pl.String)
    is_at_risk = texts.str.contains(TAKEN_FOR_ANOTHER) & ~texts.str.contains(SHOWN_UNCHANGED)
    marked = frame.with_columns(pl.when(is_at_risk).then("'" + texts).otherwise(texts).name.keep())
    # Quoted throughout, or a spreadsheet that splits at semicolons would cut a text in two.
    text = marked.write_csv(quote_style="non_numeric")
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel needs the mark
