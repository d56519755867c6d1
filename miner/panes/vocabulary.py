"""The names of a window's items, and the number that the window gives each."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np

from miner.jit.compiling import Array, kernel
from miner.panes.baskets import TAB, pack, unpack
from miner.panes.names import PADDING, NameTable, padded
from miner.sorting import Sequences, sorted_order
from miner.weights import Weights

_ALWAYS_SORTED = 512  # up to this many names, sorting them all once beats sorting some each time
_BACKSLASH, _U = b"\\u"
_HEX = np.array([int(chr(byte), 16) if byte in b"0123456789abcdef" else 0 for byte in range(256)])
_UNESCAPED = np.frombuffer(bytes.maketrans(b"bfnrt", b"\b\f\n\r\t"), np.uint8)


class Vocabulary:
    """It only grows, so snapshots share it without a lock. Names stay packed until needed."""

    def __init__(self) -> None:
        self.size = 0
        self._table = NameTable.with_room(0, 0)
        self._all_by_name: Array = np.zeros(0, np.int64)
        self._weighed: tuple[object, Array] = (None, np.zeros(0))

    @property
    def nbytes(self) -> int:
        text, starts, slots = self._table
        return sum(a.nbytes for a in (text, starts, slots, self._all_by_name, self._weighed[1]))

    @property
    def names(self) -> tuple[Array, Array]:
        """The packed names as bytes, and where each starts. Both go on past those in use."""
        table = self._table
        return table.text, table.starts

    def admit(self, names: bytes, count: int) -> Array:
        """The numbers of `count` packed names, which may repeat. New ones get the next numbers."""
        table, used = self._table, int(self._table.starts[self.size])
        is_short = used + len(names) + len(PADDING) > len(table.text)
        if is_short or self.size + count >= len(table.starts):
            room = self.size * 3 // 2 + count, used * 3 // 2 + len(names)
            table = self._table = table.grown(self.size, *room)
        numbers = np.empty(count, np.uint32)
        self.size, _, _ = table.read(self.size, padded(names), numbers, may_add=True)
        return numbers

    def numbers(self, names: Iterable[str]) -> Array:
        """The numbers of these names. One that is unknown gets a number beyond any in use."""
        packed = [name for name in pack([[name] for name in names]).baskets if name]
        numbers = np.empty(len(packed), np.uint32)
        self._table.read(0, padded(b"".join(packed)), numbers, may_add=False)
        return numbers.astype(np.int64)

    def packed(self, numbers: Array) -> bytes:
        """The names of these items, as one packed basket."""
        table = self._table
        return table.packed(numbers, (table.starts[numbers + 1] - table.starts[numbers]).sum())

    def by_name(self, is_chosen: Array) -> Array:
        """The chosen items, in the code point order of their names."""
        if len(is_chosen) > _ALWAYS_SORTED:
            return self._sorted(is_chosen.nonzero()[0])
        order = self._all_by_name
        if len(order) != len(is_chosen):
            order = self._all_by_name = self._sorted(np.arange(len(is_chosen)))
        chosen: Array = order[is_chosen[order]]
        return chosen

    def _sorted(self, numbers: Array) -> Array:
        """UTF-8 sorts as its code points do."""
        table = self._table
        starts, lengths = np.empty((2, len(numbers)), np.uint32)
        spelt = Sequences(np.empty(len(table.text), np.uint32), starts, lengths)
        _spell(table, numbers, *spelt)
        return numbers.take(sorted_order(spelt, distinct=0xFF))

    def weights(self, weights: Weights, size: int) -> Array:
        """The weights of the first `size` items, NaN where there is none."""
        last_used, known = self._weighed
        if last_used is not weights.identity:
            known = known[:0]
        if len(known) < size:
            text, starts, _ = self._table
            names = unpack(text[starts[len(known)] : starts[size]].tobytes())
            default = np.nan if weights.default is None else weights.default
            found = map(weights.by_item.get, names, repeat(default))
            known = np.concatenate((known, np.fromiter(found, np.float64, len(names))))
            self._weighed = (weights.identity, known)
        return known[:size]


@kernel
def _spell(table: NameTable, numbers: Array, letters: Array, starts: Array, lengths: Array) -> None:
    """Write each name's bytes, undoing JSON's escapes, which only ASCII has."""
    text, size = table.text, 1  # the sort reads the letter before an empty name
    for place in range(len(numbers)):
        at, first = table.starts[numbers[place]], size
        while text[at] != TAB:
            if text[at] != _BACKSLASH:
                letters[size], at = text[at], at + 1
            elif text[at + 1] == _U:
                letters[size], at = 16 * _HEX[text[at + 4]] + _HEX[text[at + 5]], at + 6
            else:
                letters[size], at = _UNESCAPED[text[at + 1]], at + 2
            size += 1
        starts[place], lengths[place] = first, size - first
