"""Numbers as spreadsheets write them: with either decimal mark, and with thousands grouped."""

import re
from collections.abc import Collection
from decimal import Decimal

# For each decimal mark, the numbers that can be read with it. The other mark groups thousands.
NUMBERS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other} '\u00a0\u202f\u2019]\d{{3}})+|\d+)"
        rf"(\{mark}\d*)?|\{mark}\d+)([eE][+-]?\d{{1,4}})?",
        re.ASCII,
    )
    for mark, other in ((".", ","), (",", "."))
}
WHOLE = re.compile(r"^-?(0|[1-9][0-9]*)(\.0)?$")
GROUPING = {mark: re.compile(rf"[^\d{mark}eE+-]") for mark in NUMBERS}


class NumberReader:
    """Reads one column. `option` is the one that states the decimal `mark`.

    With `points_by_default`, the mark is a point for as long as no text has had a comma.
    """

    def __init__(self, mark: str | None, points_by_default: bool, option: str) -> None:
        self._stated = mark
        self._points_by_default = points_by_default
        self._option = option
        self._certain: set[str] = set()

    def learn(self, texts: Collection[str]) -> None:
        """Take the mark from the numbers that fit only one, if they agree."""
        for text in texts:
            fits = [mark for mark, number in NUMBERS.items() if number.fullmatch(text)]
            self._certain.update(fits if len(fits) == 1 else ())
            self._points_by_default &= "," not in text

    @property
    def mark(self) -> str | None:
        if self._stated or len(self._certain) == 1:
            return self._stated or min(self._certain)
        return "." if self._points_by_default else None

    def read(self, text: str) -> Decimal | None:
        """None if it is no number. Raises ValueError if it could be either of two."""
        readings = {
            Decimal(GROUPING[mark].sub("", text).replace(mark, "."))
            for mark in self.mark or NUMBERS
            if NUMBERS[mark].fullmatch(text)
        }
        if len(readings) > 1:
            low, high = (f"{float(reading):.15g}" for reading in sorted(readings))
            raise ValueError(
                f"{text} could be {low} or {high}: state the decimal mark with {self._option}"
            )
        return readings.pop() if readings else None
