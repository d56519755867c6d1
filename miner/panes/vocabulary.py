"""The names of a window's items, and the number that the window gives each."""

from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.panes.baskets import TAB, pack, unpack
from miner.panes.names import PADDING, SEED, key_and_size, mixed, same_long_name
from miner.sorting import Sequences, sorted_order
from miner.weights import Weights

_UNKNOWN = 2**32 - 1
_ALWAYS_SORTED = 512  # up to this many names, sorting them all once beats sorting some each time
_BACKSLASH, _U = b"\\u"
_HEX = np.array([int(chr(byte), 16) if byte in b"0123456789abcdef" else 0 for byte in range(256)])
_UNESCAPED = np.frombuffer(bytes.maketrans(b"bfnrt", b"\b\f\n\r\t"), np.uint8)


class _Table(NamedTuple):
    """Name n is packed in `text[starts[n] : starts[n + 1]]`. A slot holds its number plus one."""

    text: Array
    starts: Array
    slots: Array
    seed: int


class Vocabulary:
    """It only grows, so snapshots share it without a lock. Names stay packed until needed."""

    def __init__(self) -> None:
        self.size = 0
        self._table = _empty_table(0, 0)
        self._all_by_name: Array = np.zeros(0, np.int64)
        self._weighed: tuple[object, Array] = (None, np.zeros(0))

    @property
    def nbytes(self) -> int:
        text, starts, slots, _ = self._table
        return sum(a.nbytes for a in (text, starts, slots, self._all_by_name, self._weighed[1]))

    @property
    def names(self) -> tuple[Array, Array]:
        """The packed names as bytes, and where each starts. Both go on past those in use."""
        table = self._table
        return table.text, table.starts

    def admit(self, names: bytes, count: int) -> Array:
        """The numbers of `count` distinct packed names. New ones get the next numbers."""
        used = int(self._table.starts[self.size])
        is_short = used + len(names) + len(PADDING) > len(self._table.text)
        if is_short or self.size + count >= len(self._table.starts):
            table = _empty_table(self.size * 3 // 2 + count, used * 3 // 2 + len(names))
            _numbered(self._table.text[:used].tobytes(), self.size, table, 0, may_add=True)
            self._table = table
        numbers, self.size = _numbered(names, count, self._table, self.size, may_add=True)
        return numbers

    def numbers(self, names: Iterable[str]) -> Array:
        """The numbers of these names. One that is unknown gets a number beyond any in use."""
        packed = [name for name in pack([[name] for name in names]).baskets if name]
        numbers, _ = _numbered(b"".join(packed), len(packed), self._table, 0, may_add=False)
        return numbers.astype(np.int64)

    def packed(self, numbers: Array) -> bytes:
        """The names of these items, as one packed basket."""
        starts = self._table.starts
        out = np.empty((starts[numbers + 1] - starts[numbers]).sum(), np.uint8)
        _copy_names(self._table, numbers, out)
        return out.tobytes()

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
            text, starts, _, _ = self._table
            names = unpack(text[starts[len(known)] : starts[size]].tobytes())
            default = np.nan if weights.default is None else weights.default
            found = map(weights.by_item.get, names, repeat(default))
            known = np.concatenate((known, np.fromiter(found, np.float64, len(names))))
            self._weighed = (weights.identity, known)
        return known[:size]


def _empty_table(names: int, text_bytes: int) -> _Table:
    text = np.zeros(text_bytes + len(PADDING), np.uint8)
    slots = np.zeros(1 << (names * 3 // 2).bit_length(), np.uint32)
    return _Table(text, np.zeros(names + 1, np.int64), slots, SEED)


def _numbered(
    names: bytes, count: int, table: _Table, size: int, may_add: bool
) -> tuple[Array, int]:
    numbers = np.empty(count, np.uint32)
    return numbers, _number(np.frombuffer(names + PADDING, np.uint8), table, size, may_add, numbers)


@kernel
def _number(names: Array, table: _Table, size: int, may_add: bool, numbers: Array) -> int:
    """Returns how many names the table then has."""
    at = 0
    for place in range(len(numbers)):
        key, length = key_and_size(names, at, table.seed)
        slot = _find_slot(table, names, at, key, length)
        if may_add and not table.slots[slot]:
            start = table.starts[size]
            for offset in range(length + 1):
                table.text[start + offset] = names[at + offset]
            size += 1
            table.starts[size], table.slots[slot] = start + length + 1, size
        numbers[place] = table.slots[slot] - 1 if table.slots[slot] else _UNKNOWN
        at += length + 1
    return size


@inlined
def _find_slot(table: _Table, names: Array, at: int, key: int, length: int) -> int:
    slot = mixed(key ^ table.seed) & (len(table.slots) - 1)
    while table.slots[slot]:
        start = table.starts[table.slots[slot] - 1]
        if table.starts[table.slots[slot]] - start == length + 1:
            if key < 0 and same_long_name(names, at, table.text, start, length):
                break
            if key >= 0 and key_and_size(table.text, start, table.seed)[0] == key:
                break
        slot = (slot + 1) & (len(table.slots) - 1)
    return slot


@kernel
def _copy_names(table: _Table, numbers: Array, out: Array) -> None:
    size = 0
    for number in numbers:
        for byte in table.text[table.starts[number] : table.starts[number + 1]]:
            out[size] = byte
            size += 1


@kernel
def _spell(table: _Table, numbers: Array, letters: Array, starts: Array, lengths: Array) -> None:
    """Write each name's bytes, undoing JSON's escapes, which only ASCII has."""
    text, size = table.text, 0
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
