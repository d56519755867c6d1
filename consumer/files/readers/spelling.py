"""Items and ids that a spreadsheet, pandas or a word processor has spelt differently."""

import unicodedata
from collections.abc import Callable, Iterable

import polars as pl

from consumer.files.numbers import WHOLE
from consumer.files.source import File
from miner.frames.packing import joined

SAMPLE_CELLS = 10_000
WITH_POINT = r"^(-?[0-9]+)\.0$"
SHORTENED = r"^[1-9]([.,][0-9]+)?[eE]\+[0-9]{2}$"
TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


class Spelling:
    """Watches one file's items, or its ids. `whole_numbers` is as the option gives it."""

    def __init__(self, file: File, whole_numbers: bool | None) -> None:
        self._file = file
        self._stated = whole_numbers
        self._are_whole: bool | None = None

    def checked(self, texts: pl.Series, line_of: Callable[[int], int]) -> pl.Series:
        """The texts, with 12.0 as 12 where that is certain or was asked for."""
        if self._are_whole is None and len(texts):
            sample = texts.head(SAMPLE_CELLS)
            self._are_whole = self._stated or sample.str.contains(WHOLE.pattern).all()
        if self._stated is False:
            return texts
        data = joined(texts, "\t")
        if b"+" in data and len(rows := texts.str.contains(SHORTENED).arg_true()):
            raise self._file.fault(
                line_of(rows[0]),
                f"{texts[rows[0]]} is how a spreadsheet shortens a number, and may have lost "
                "digits: export that column as text, or keep it with --no-whole-numbers",
            )
        if b"." not in data or b".0\t" not in data:
            return texts
        plain = texts.str.replace(WITH_POINT, "$1")
        if self._are_whole:
            return plain
        if len(rows := ((plain != texts) & plain.is_in(texts.implode())).arg_true()):
            raise self._file.fault(
                line_of(rows[0]),
                f"the file has both {texts[rows[0]]} and {plain[rows[0]]}: pass --whole-numbers "
                "if they are the same, or --no-whole-numbers if not",
            )
        return texts


def lookalikes(items: Iterable[str]) -> tuple[str, str] | None:
    """The first two items that differ only in case, Unicode form, typography or a last period."""
    spellings: dict[str, str] = {}
    for item in items:
        plain = unicodedata.normalize("NFKC", item).translate(TYPOGRAPHY).casefold()
        if (other := spellings.setdefault(plain.strip().removesuffix("."), item)) != item:
            return other, item
    return None
