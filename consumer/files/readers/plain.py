"""Files with a basket on each line and no named columns: .dat, and ragged CSV or sheets."""

import re
from collections.abc import Iterable, Iterator

import polars as pl

from consumer.batches.batch import Batch
from consumer.batches.texts import Texts
from consumer.files.omissions import Omissions
from consumer.files.options import FileOptions
from consumer.files.readers.doubts import CODE_FENCE, refuse_other_layouts
from consumer.files.readers.spelling import Spelling
from consumer.files.source import Block, File
from consumer.files.tables.delimited import cells_of
from consumer.files.tables.quoting import one_a_line
from consumer.files.tables.table import CELL, LINE, Table
from miner.frames.items import ITEM, ROW
from miner.frames.packing import packed

SPMF_COMMENT = re.compile(r"^[^\S\n]*[@#%].*", re.MULTILINE)
SPMF_ITEM_NAME = re.compile(r"\s*@ITEM=([^=]+)=(.*\S)\s*")
SPMF_OTHER_KIND = re.compile(r" -1 +-2 *$|^[\d ]+:[\d.]+:[\d. ]+$", re.MULTILINE)
OTHER_SPACE = r"[\s\x1c-\x1f&&[^ \n]]"

CSV_OR_DAT = (
    "it has a comma or a semicolon. Pass --format csv if those separate the items, "
    "or --format dat if spaces do"
)
NOT_TRANSACTIONS = "this is one of SPMF's sequence or utility formats, not a list of items"


def dat_batches(
    file: File, blocks: Iterable[Block], is_stated: bool, omissions: Omissions
) -> Iterator[Batch]:
    """FIMI and SPMF: spaces between items. SPMF's names replace numbers.

    Unless the format `is_stated`, a comma or a semicolon is a sign that it is the wrong one.
    """
    names: dict[str, str] = {}

    def without(comment: re.Match[str]) -> str:
        if named := SPMF_ITEM_NAME.fullmatch(comment[0]):
            names[named[1]] = named[2].strip()
        omissions.skip("comment", 1)
        return ""

    for first, text in blocks:
        if any(mark in text for mark in "@#%"):
            text = SPMF_COMMENT.sub(without, text)
        text = pl.Series([text]).str.replace_all(OTHER_SPACE, " ").item()
        if not is_stated and ("," in text or ";" in text):
            _refuse(file, Block(first, text), re.compile("[,;]"), CSV_OR_DAT)
        if "-2" in text or ":" in text:
            _refuse(file, Block(first, text), SPMF_OTHER_KIND, NOT_TRANSACTIONS)
        if "`" in text:
            _refuse(file, Block(first, text), re.compile("^```", re.MULTILINE), CODE_FENCE)
        rows = one_a_line(Block(first, text))
        cells = cells_of(rows, " ", quoted=False).drop_nulls()
        items = cells[CELL].replace(names) if names else cells[CELL]
        yield _batch(file, cells[LINE], items, omissions)


def row_batches(table: Table, options: FileOptions, omissions: Omissions) -> Iterator[Batch]:
    """A basket a row, ragged or padded."""
    file = table.file
    table.require_one_delimiter()
    rows = table.sample()
    refuse_other_layouts(file, rows, options)
    spelling = Spelling(file, options.whole_numbers)
    for cells in table.cells(after=rows[0].line if options.header and rows else 0):
        cells = cells.drop_nulls()
        yield _batch(file, cells[LINE], spelling.checked(cells[CELL], cells[LINE].item), omissions)


def _batch(file: File, lines: pl.Series, items: pl.Series, omissions: Omissions) -> Batch:
    data, lengths, rows, refused = packed(pl.DataFrame({ROW: lines, ITEM: items}), lines)
    batch = Batch.of(Texts.end_to_end(data, lengths), offsets=rows)
    return omissions.without(file, batch, refused)


def _refuse(file: File, block: Block, sign: re.Pattern[str], cause: str) -> None:
    if found := sign.search(block.text):
        raise file.fault(block.first + block.text.count("\n", 0, found.start()), cause)
