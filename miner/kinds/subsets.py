"""For each item of each pattern, finds the pattern of its other items."""

import secrets
from typing import NamedTuple

import numpy as np

from miner.budget import Budget
from miner.machine.compiling import Array, inlined, kernel
from miner.machine.instructions import wrapping_add
from miner.machine.threads import even_ranges, side_by_side
from miner.search.found import Found
from miner.sorting import Sequences

_SLOT = np.dtype([("key", "i8"), ("pattern", "i8")], align=True)  # pattern + 1; 0 is empty
_NANOSECONDS_A_LOOK_UP = 8


class Splits(NamedTuple):
    """Split n takes `item[n]` out of the pattern `whole[n]`, which leaves the pattern `rest[n]`.

    `patterns` has the found ones first, and then those rests that the search left out.
    """

    patterns: Sequences
    whole: Array
    item: Array
    rest: Array


def splits(found: Found, wholes: Array, include: Array, budget: Budget) -> Splits:
    """Split the patterns `wholes`, in order.

    All their rests must have been found, but for the empty one and those that lack an item of
    `include`. So a hash that tells the found patterns apart identifies each rest for certain.
    """
    lengths = found.patterns.lengths.take(wholes)
    firsts = np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))
    budget.check_memory(12 * int(firsts[-1]))
    whole, item, rest = np.empty((3, firsts[-1]), np.uint32)
    item_keys, keys, table = _hashed(found)
    is_included = np.isin(found.numbers, include)
    absent = len(found.counts)

    def look_up(bounds: tuple[int, int]) -> None:
        first, stop = bounds
        out = tuple(column[firsts[first] :] for column in (whole, item, rest))
        _split(*found.patterns, wholes[first:stop], (item_keys, keys, table), is_included, out)

    threads = budget.threads_for(firsts[-1] * _NANOSECONDS_A_LOOK_UP)
    side_by_side(look_up, even_ranges(len(wholes), threads))
    missing = (rest == absent).nonzero()[0]
    rest[missing] += np.arange(len(missing), dtype=np.uint32)
    patterns = _with_rests(found.patterns, whole[missing], item[missing], budget)
    return Splits(patterns, whole, item, rest)


def _hashed(found: Found) -> tuple[Array, Array, Array]:
    """A key for each item; their sum for each pattern, all different; and a table of those."""
    keys = np.empty(len(found.counts), np.int64)
    while True:
        item_keys = np.frombuffer(secrets.token_bytes(8 * len(found.names)), np.int64)
        table = np.zeros(4 << len(keys).bit_length(), np.int64).view(_SLOT)
        if _enter_all(*found.patterns, item_keys, keys, table):
            return item_keys, keys, table


def _with_rests(patterns: Sequences, whole: Array, item: Array, budget: Budget) -> Sequences:
    if not len(whole):
        return patterns
    items, starts, lengths = patterns.take(whole)
    ends = np.cumsum(lengths, dtype=np.int64)
    budget.check_memory(24 * int(ends[-1]))
    copied = items[np.repeat(starts - (ends - lengths), lengths) + np.arange(ends[-1])]
    rest_starts = len(items) + ends - lengths - np.arange(len(whole))
    return Sequences(
        np.concatenate((items, copied[copied != np.repeat(item, lengths)])),
        np.concatenate((patterns.starts, rest_starts.astype(np.uint32))),
        np.concatenate((patterns.lengths, lengths - 1)),
    )


@inlined
def _slot_of(table: Array, key: int) -> int:
    place = key & (len(table) - 1)
    while table[place].key != key and table[place].pattern:
        place = (place + 1) & (len(table) - 1)
    return place


@kernel
def _enter_all(
    items: Array, starts: Array, lengths: Array, item_keys: Array, keys: Array, table: Array
) -> bool:
    """Returns False if two patterns have the same key."""
    for pattern in range(len(keys)):
        key = 0
        for item in items[starts[pattern] :][: lengths[pattern]]:
            key = wrapping_add(key, item_keys[item])
        keys[pattern] = key
    for pattern in range(len(keys)):
        slot = table[_slot_of(table, keys[pattern])]
        if slot.pattern:
            return False
        slot.key, slot.pattern = keys[pattern], pattern + 1
    return True


@kernel
def _split(
    items: Array,
    starts: Array,
    lengths: Array,
    wholes: Array,
    hashes: tuple[Array, Array, Array],
    is_included: Array,
    out: tuple[Array, Array, Array],
) -> None:
    """A rest that was not found gets the number after the last pattern's."""
    item_keys, keys, table = hashes
    whole, taken, rest = out
    at = 0
    for pattern in wholes:
        for item in items[starts[pattern] :][: lengths[pattern]]:
            whole[at], taken[at], rest[at] = pattern, item, len(keys)
            if lengths[pattern] > 1 and not is_included[item]:
                rest[at] = (
                    table[_slot_of(table, wrapping_add(keys[pattern], -item_keys[item]))].pattern
                    - 1
                )
            at += 1
