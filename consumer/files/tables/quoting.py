"""CSV's quotes. Polars reads only RFC 4180, and numbers no lines, so both are seen to here."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from consumer.files.source import Block, File, count_lines

NEWLINE, QUOTE = b'\n"'
LONGEST_OPEN_ROW = 1024 * 1024
UNCLOSED = "a quote is not closed, or is not doubled inside a quoted cell"


class Rows(NamedTuple):
    """Whole rows, quoted as RFC 4180 has it."""

    data: bytes
    lines: NDArray[np.int64]
    """On which each row starts."""


def strict_rows(file: File, blocks: Iterable[Block], delimiter: str) -> Iterator[Rows]:
    """Spaces around a quoted cell are dropped, and a quote inside a bare cell is a character."""
    carried = Block(1, "")  # a row whose quoted cell goes on in the next block
    for block in blocks:
        first, text = Block(carried.first, carried.text + block.text) if carried.text else block
        if '"' not in text:
            yield one_a_line(Block(first, text))
            continue
        if not _is_strict(text, delimiter):
            text = _made_strict(file, Block(first, text), delimiter)
        data = np.frombuffer(text.encode(), np.uint8)
        newlines = np.flatnonzero(data == NEWLINE)
        last_lines = np.flatnonzero(are_unquoted(data, newlines))
        starts = first + np.append(0, last_lines + 1)
        end = newlines[last_lines[-1]] + 1 if len(last_lines) else 0
        carried = Block(int(starts[-1]), data[end:].tobytes().decode())
        if end:
            yield Rows(data[:end].tobytes(), starts[:-1])
        if len(carried.text) > LONGEST_OPEN_ROW:
            break
    if carried.text:
        raise file.fault(carried.first, UNCLOSED)


def one_a_line(block: Block) -> Rows:
    data = block.text.encode()
    return Rows(data, np.arange(block.first, block.first + count_lines(data)))


def are_unquoted(data: NDArray[np.uint8], places: NDArray[np.intp]) -> NDArray[np.bool_]:
    """In strict rows, a byte is outside quotes if an even number of them come before it."""
    before = np.cumsum(data == QUOTE, dtype=np.uint8)
    return np.asarray(before[places] % 2 == 0)


def _is_strict(text: str, delimiter: str) -> bool:
    mark, opened = rf"\x{ord(delimiter):02x}", '"(?:[^"]|"")*'
    strict = rf'^(?:(?:{opened}"|[^"{mark}\n]*)[{mark}\n])*(?:{opened})?$'
    return bool(pl.Series([text]).str.contains(strict).item())


def _made_strict(file: File, block: Block, delimiter: str) -> str:
    mark, opened = rf"\x{ord(delimiter):02x}", '"(?:[^"]++|"")*+'
    cell_with_quote = re.compile(
        rf"(?<![^{mark}\n]) *+(?:"
        rf'(?P<quoted>{opened}(?:"|\Z)) *+(?![^{mark}\n])'
        rf'|(?P<bare>[^"{mark}\n]++"[^{mark}\n]*+)'
        r'|")'
    )

    def strict(cell: re.Match[str]) -> str:
        if cell["bare"]:
            return '"' + cell["bare"].replace('"', '""') + '"'
        if not cell["quoted"]:
            raise file.fault(block.first + block.text.count("\n", 0, cell.start()), UNCLOSED)
        return cell["quoted"]

    return cell_with_quote.sub(strict, block.text)
