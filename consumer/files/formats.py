"""Which format a file has, and whether the options make sense for it."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from consumer.errors import BadSettings
from consumer.files.options import ReadOptions
from consumer.files.paths import FORMAT_OF_SUFFIX
from consumer.files.source import Block, File

LOOKED_AT = 64 * 1024
JSON_START = re.compile(r"\s*[\[{]")
ARRAY_START = re.compile(r"\s*\[\s*[\[{]")
OPENED_ALONE = re.compile(r"\s*[\[{] *\n")
WHOLE_LINE = re.compile(r"\s*.*[\]}] *\n")


class Opened(NamedTuple):
    format: str
    """`table`, `dat`, `jsonl`, `json` for values over several lines, or `array`."""
    pieces: Iterator[Block]
    """The whole text. A binary file has none."""
    is_empty: bool = False


def opened(file: File, options: ReadOptions, lists_are_records: bool) -> Opened:
    """With `lists_are_records`, the settings' paths start at a list, so an array is one record."""
    by_name = FORMAT_OF_SUFFIX.get(file.suffix)
    if options.sheet and file.binary != "excel":
        raise BadSettings(f"{file.name} is not a workbook, so --sheet does not apply")
    if file.binary:
        return Opened("table", iter(()))
    if by_name in ("parquet", "excel") and not options.format:
        raise file.fault(
            0, f"this is not {by_name.title()}, as its name says. If text, see --format"
        )

    pieces, start = file.pieces(), ""
    for _, text in pieces:  # no more than a line, so that a live pipe is not kept waiting
        start += text
        if len(seen := start.lstrip("\ufeff \t\n")) > LOOKED_AT or (
            "\n" in seen and seen.strip() != "["
        ):
            break
    pieces = chain([Block(1, start)], pieces)
    start = start.lstrip("\ufeff \t\n")[:LOOKED_AT]
    is_table = options.needs_columns or options.delimiter or options.header is not None
    by_content = "json" if JSON_START.match(start) else "csv" if is_table else "dat"
    format = options.format or by_name or by_content
    if format == "json" or (format == "jsonl" and not options.format and OPENED_ALONE.match(start)):
        if ARRAY_START.match(start) and not lists_are_records:
            return Opened("array", pieces)
        is_lines = WHOLE_LINE.match(start) or not JSON_START.match(start)
        return Opened("jsonl" if is_lines else "json", pieces, not start.strip())
    if format == "dat" and options.needs_columns:
        raise BadSettings(f"{file.name} is read as dat, which has no columns: see --format")
    return Opened("table" if format == "csv" else format, pieces, not start.strip())
