"""Finds the baskets that meet a condition, a column at a time.

Each test gets a bit, which is set on the items that meet it. A basket's bits are the OR of its
items' bits, so one pass over the baskets decides 64 tests.
"""

from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from typing import NamedTuple

import numpy as np

from miner.conditions.matching import Matcher
from miner.conditions.syntax import And, FieldTest, Has, ItemTest, Node, Not, Or, SizeTest, tests_in
from miner.jit.compiling import Array
from miner.panes.baskets import without_amounts
from miner.panes.numbering import numbered
from miner.panes.vocabulary import Vocabulary

_TESTS_A_PASS = 64
_FILLER = b"\0\t"  # packed text has this byte only escaped


class Baskets(NamedTuple):
    """What a condition needs to know of some baskets."""

    matcher: Matcher
    union: Callable[[Array], Array]  # from an int64 for each item, each basket's OR of them
    sizes: Callable[[], Array]  # each basket's number of items


def evaluate(root: Node, baskets: Baskets, fields: Baskets | None = None) -> Array:
    """A boolean for each basket. Fields are looked up in `fields`, if they are kept apart."""
    tests = dict.fromkeys(tests_in(root))
    on_items: list[ItemTest] = [test for test in tests if isinstance(test, Has)]
    on_fields: list[ItemTest] = [test for test in tests if isinstance(test, FieldTest)]
    if fields is None:
        decided = _decide(on_items + on_fields, baskets)
    else:
        decided = _decide(on_items, baskets) | _decide(on_fields, fields)

    def truth(node: Node) -> Array:
        match node:
            case Not(operand):
                return ~truth(operand)
            case And(operands):
                return reduce(np.logical_and, map(truth, operands))
            case Or(operands):
                return reduce(np.logical_or, map(truth, operands))
            case SizeTest():
                return _with_size(node, baskets.sizes())
            case _:
                return np.bitwise_and(*decided[node]).astype(bool)

    return truth(root)


def evaluate_lines(root: Node, lines: bytes, fields: bytes | None) -> Array:
    """The same for packed baskets, each followed by a newline."""
    if not lines:
        return np.zeros(0, bool)
    return evaluate(root, _read(lines), None if fields is None else _read(fields))


def _read(lines: bytes) -> Baskets:
    # Numbering takes no empty basket, so each gets an item that no test can meet.
    baskets = numbered(without_amounts(lines).replace(b"\n", _FILLER + b"\n"))
    vocabulary, distinct = Vocabulary(), len(baskets.counts)
    vocabulary.admit(baskets.packed_names(np.arange(distinct, dtype=np.uint32)), distinct)
    starts = baskets.lengths.cumsum(dtype=np.int64) - baskets.lengths
    return Baskets(
        Matcher(vocabulary, distinct),
        lambda bits: np.bitwise_or.reduceat(bits.take(baskets.items), starts),
        lambda: baskets.lengths - 1,
    )


def _decide(tests: list[ItemTest], baskets: Baskets) -> dict[ItemTest, tuple[Array, np.int64]]:
    """For each test, a word for each basket, and the bit of it that says whether the test holds."""
    decided: dict[ItemTest, tuple[Array, np.int64]] = {}
    for first in range(0, len(tests), _TESTS_A_PASS):
        some = tests[first : first + _TESTS_A_PASS]
        bits = {test: np.int64(1) << place for place, test in enumerate(some)}
        of_items = np.zeros(baskets.matcher.size, np.int64)
        for test, bit in bits.items():
            of_items[baskets.matcher.meeting(test)] |= bit
        of_baskets = baskets.union(of_items)
        decided |= {test: (of_baskets, bit) for test, bit in bits.items()}
    return decided


def _with_size(test: SizeTest, sizes: Array) -> Array:
    is_met = np.bincount(sizes).astype(bool)
    present = np.flatnonzero(is_met)
    is_met[present] = [test.comparison.accepts(Decimal(size)) for size in present.tolist()]
    return is_met.take(sizes)
