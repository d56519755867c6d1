"""Finds the baskets that meet a condition, a column at a time.

Each test gets a bit, which is set on the items that meet it. A basket's bits are the OR of its
items' bits, so one pass over the baskets decides 64 tests.
"""

from collections.abc import Callable
from decimal import Decimal
from functools import reduce

import numpy as np

from miner.conditions.matching import Matcher
from miner.conditions.syntax import And, Node, Not, Or, SizeTest, tests_in
from miner.jit.compiling import Array
from miner.panes.numbering import numbered
from miner.panes.vocabulary import Vocabulary

_TESTS_A_PASS = 64
_FILLER = b"\0\t"  # packed text has this byte only escaped


def evaluate(
    root: Node, matcher: Matcher, union: Callable[[Array], Array], sizes: Callable[[], Array]
) -> Array:
    """A boolean for each basket.

    `union` takes an int64 for each item, and gives each basket's OR of them. `sizes` gives each
    basket's number of items.
    """
    tests = [test for test in dict.fromkeys(tests_in(root)) if not isinstance(test, SizeTest)]
    decided: dict[Node, tuple[Array, np.int64]] = {}
    for first in range(0, len(tests), _TESTS_A_PASS):
        some = tests[first : first + _TESTS_A_PASS]
        bits = {test: np.int64(1) << place for place, test in enumerate(some)}
        of_items = np.zeros(matcher.size, np.int64)
        for test, bit in bits.items():
            of_items[matcher.meeting(test)] |= bit
        of_baskets = union(of_items)
        decided |= {test: (of_baskets, bit) for test, bit in bits.items()}

    def truth(node: Node) -> Array:
        match node:
            case Not(operand):
                return ~truth(operand)
            case And(operands):
                return reduce(np.logical_and, map(truth, operands))
            case Or(operands):
                return reduce(np.logical_or, map(truth, operands))
            case SizeTest():
                return _with_size(node, sizes())
            case _:
                return np.bitwise_and(*decided[node]).astype(bool)  # type: ignore[no-any-return]

    return truth(root)


def evaluate_lines(root: Node, lines: bytes) -> Array:
    """The same for packed baskets, each followed by a newline."""
    if not lines:
        return np.zeros(0, bool)
    # Numbering takes no empty basket, so each gets an item that no test can meet.
    baskets = numbered(lines.replace(b"\n", _FILLER + b"\n"))
    vocabulary, distinct = Vocabulary(), len(baskets.counts)
    vocabulary.admit(baskets.packed_names(np.arange(distinct, dtype=np.uint32)), distinct)
    starts = baskets.lengths.cumsum(dtype=np.int64) - baskets.lengths
    return evaluate(
        root,
        Matcher(vocabulary, distinct),
        lambda bits: np.bitwise_or.reduceat(bits.take(baskets.items), starts),
        lambda: baskets.lengths - 1,
    )


def _with_size(test: SizeTest, sizes: Array) -> Array:
    is_met = np.bincount(sizes).astype(bool)
    present = np.flatnonzero(is_met)
    is_met[present] = [test.comparison.accepts(Decimal(size)) for size in present.tolist()]
    return is_met.take(sizes)
