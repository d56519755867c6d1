"""An answer in columns."""

from typing import NamedTuple

from miner.jit.compiling import Array
from miner.panes.vocabulary import Vocabulary
from miner.sorting import Sequences


class Table(NamedTuple):
    """The answer is rows `order` of the other fields, which may hold more rows than that.

    Items are places in `numbers`. For rules, `patterns` holds the antecedents.
    """

    vocabulary: Vocabulary
    numbers: Array
    patterns: Sequences
    columns: dict[str, Array]  # the numeric fields, in the order of the JSON; NaN is null
    order: Array
    consequents: Array | None = None
    unweighted_items: int | None = None

    def packed_names(self) -> bytes:
        return self.vocabulary.packed(self.numbers)
