"""For each item of each pattern, finds the pattern of its other items."""

import secrets
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from miner.budget import Budget
from miner.jit.compiling import Array, inlined, kernel
from miner.jit.instructions import wrapping_add
from miner.jit.threads import even_ranges, side_by_side
from miner.search.found import Found
from miner.sorting import Sequences

Value = TypeVar("Value")

_NANOSECONDS_A_SPLIT = 15
_SPLITS_AT_A_TIME = 1 << 18
_PATTERNS_AT_A_TIME = 1 << 20


class Splits(NamedTuple):
    """Split n takes `item[n]` out of the pattern `whole[n]`, which leaves the pattern `rest[n]`."""

    whole: Array
    item: Array
    rest: Array

    def take(self, chosen: Array) -> "Splits":
        return Splits(*(column.take(chosen) for column in self))


class _Index(NamedTuple):
    item_keys: Array
    keys: Array  # for each found pattern, the sum of its items' keys; no two are equal
    slots: Array  # a pattern's number plus one
    is_included: Array


class Splitter:
    """Splits the found patterns that have `shortest` items or more.

    `patterns` has the found ones, then the empty one, then the rests that lack an item of
    `include`. As the hash tells all the found patterns apart, it identifies a rest that was found
    for certain. Any other is given as the empty one, unless its 64 random bits match.
    """

    def __init__(self, found: Found, shortest: int, include: Array, budget: Budget) -> None:
        self._budget, self._found, self._included = budget, len(found.counts), len(include)
        self.wholes = (found.patterns.lengths >= shortest).nonzero()[0]
        is_included = np.zeros(len(found.numbers), bool)
        if len(include):
            is_included = np.isin(found.numbers, include)
        self.patterns = self._with_rests(found.patterns, is_included)
        while not (index := self._indexed(found, is_included)):
            pass
        self._index = index

    @property
    def unmet(self) -> Sequences:
        """The patterns that the search did not count."""
        items, starts, lengths = self.patterns
        return Sequences(items, starts[self._found :], lengths[self._found :])

    def each(self, use: Callable[[Splits], Value], counts: Array, least: float) -> list[Value]:
        """Use the splits a slice at a time, on any thread. A slice has whole patterns.

        Splits whose whole has under `least` times the count of their rest are left out.
        """
        lengths = self.patterns.lengths.take(self.wholes)
        total = int(lengths.sum())
        threads = self._budget.threads_for(total * _NANOSECONDS_A_SPLIT)
        slices = even_ranges(len(lengths), threads * (total // _SPLITS_AT_A_TIME // threads + 1))

        def use_slice(first: int, stop: int) -> Value:
            self._budget.check_time()
            out = np.empty((3, lengths[first:stop].sum()), np.uint32)
            lacking = self._found + 1 + first * self._included
            wholes = self.wholes[first:stop]
            size = _split(*self.patterns, wholes, lacking, self._index, counts, least, out)
            return use(Splits(*out[:, :size]))

        def use_share(thread: int) -> list[Value]:
            return [use_slice(*bounds) for bounds in slices[thread::threads]]

        return [value for share in side_by_side(use_share, range(threads)) for value in share]

    def _with_rests(self, found: Sequences, is_included: Array) -> Sequences:
        """After the found patterns comes the empty one, then each whole less each included item."""
        shorter = found.lengths.take(self.wholes if self._included else self.wholes[:0]) - 1
        size = int(shorter.sum()) * self._included
        self._budget.check_memory(4 * size)
        items = np.concatenate((found.items, np.empty(size, np.uint32))) if size else found.items
        _write_rests(*found, self.wholes[: len(shorter)], is_included, items[len(found.items) :])
        lengths = np.zeros(1 + len(shorter) * self._included, np.uint32)
        lengths[1:] = shorter.repeat(self._included)
        starts = lengths.cumsum(dtype=np.uint32) - lengths + len(found.items)
        return Sequences(
            items, np.concatenate((found.starts, starts)), np.concatenate((found.lengths, lengths))
        )

    def _indexed(self, found: Found, is_included: Array) -> _Index | None:
        """None if two patterns happen to get one key."""
        item_keys = np.frombuffer(secrets.token_bytes(8 * len(found.numbers)), np.int64)
        slots = np.zeros(4 << self._found.bit_length(), np.uint32)
        index = _Index(item_keys, np.empty(self._found, np.int64), slots, is_included)
        for first in range(0, self._found, _PATTERNS_AT_A_TIME):
            self._budget.check_time()
            stop = min(self._found, first + _PATTERNS_AT_A_TIME)
            if not _enter(*found.patterns, first, stop, index):
                return None
        return index


@kernel
def _write_rests(
    items: Array, starts: Array, lengths: Array, wholes: Array, is_included: Array, out: Array
) -> None:
    size = 0
    for whole in wholes:
        pattern = items[starts[whole] :][: lengths[whole]]
        for taken in pattern:
            for item in pattern[: len(pattern) if is_included[taken] else 0]:
                if item != taken:
                    out[size] = item
                    size += 1


@inlined
def _slot_of(index: _Index, key: int) -> int:
    place = key & (len(index.slots) - 1)
    while index.slots[place] and index.keys[index.slots[place] - 1] != key:
        place = (place + 1) & (len(index.slots) - 1)
    return place


@kernel
def _enter(
    items: Array, starts: Array, lengths: Array, first: int, stop: int, index: _Index
) -> bool:
    for pattern in range(first, stop):
        key = 0
        for item in items[starts[pattern] :][: lengths[pattern]]:
            key = wrapping_add(key, index.item_keys[item])
        index.keys[pattern] = key
    for pattern in range(first, stop):
        slot = _slot_of(index, index.keys[pattern])
        if index.slots[slot]:
            return False
        index.slots[slot] = pattern + 1
    return True


@kernel
def _split(
    items: Array,
    starts: Array,
    lengths: Array,
    wholes: Array,
    lacking: int,
    index: _Index,
    counts: Array,
    least: float,
    out: Array,
) -> int:
    """`lacking` is the number of the first rest here that lacks an included item."""
    size = 0
    for whole in wholes:
        for item in items[starts[whole] :][: lengths[whole]]:
            if index.is_included[item]:
                rest, lacking = lacking, lacking + 1
            elif lengths[whole] == 1:
                rest = len(index.keys)
            else:
                key = wrapping_add(index.keys[whole], -index.item_keys[item])
                slot = index.slots[_slot_of(index, key)] + 0
                rest = slot - 1 if slot else len(index.keys)
            out[0, size], out[1, size], out[2, size] = whole, item, rest
            size += counts[whole] >= least * counts[rest]
    return size
