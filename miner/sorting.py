"""Sorts sequences of items: the baskets of a pane, and the patterns of a result.

A sequence is read as a string of bits: its scores, then its items. Each round packs the next
bits of the sequences that still tie into one word each, and lets numpy's vector sort order those.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, kernel

_KEY_BITS = 63
_NO_SCORE = np.zeros(0, np.int64)


class Sequences(NamedTuple):
    """Sequence n is `items[starts[n] : starts[n] + lengths[n]]`. All three are uint32."""

    items: Array
    starts: Array
    lengths: Array

    @classmethod
    def end_to_end(cls, items: Array, lengths: Array) -> "Sequences":
        lengths = lengths.astype(np.uint32)
        return cls(items.astype(np.uint32), lengths.cumsum(dtype=np.uint32) - lengths, lengths)

    def flat(self) -> Array:
        """The items of all the sequences, end to end."""
        ends = self.lengths.cumsum(dtype=np.int64)
        offsets = np.repeat(self.starts - (ends - self.lengths), self.lengths)
        items: Array = self.items.take(offsets + np.arange(len(offsets)))
        return items

    def take(self, chosen: Array) -> "Sequences":
        return Sequences(self.items, self.starts.take(chosen), self.lengths.take(chosen))


def renumbered(
    items: Array, lengths: Array, counts: Array, order: Array
) -> tuple[Sequences, Array]:
    """Give item `order[n]` the number n, in place, and sort each sequence. They lie end to end.

    Also returns the items' tid-lists, end to end: the sequences that hold each new number.
    """
    ordered, places = counts.take(order), np.empty(len(order), np.int64)
    places[order] = ordered.cumsum() - ordered
    starts, tids = np.empty(len(lengths), np.uint32), np.empty(ordered.sum(), np.uint32)
    deal_in_order(items, starts, lengths, places, order, tids)
    return Sequences(items, starts, lengths), tids


def sorted_order(
    sequences: Sequences,
    distinct: int,
    scores: Sequence[Array] = (),
    among: Array | None = None,
    check: Callable[[], None] = lambda: None,
) -> Array:
    """The numbers of the sequences (or those `among` them): by descending scores, then by items.

    Items are below `distinct`. Scores are int64 columns, most significant first. Equal
    sequences keep their order. `check` is called before each round, and may raise.
    """
    keys = np.arange(len(sequences.starts)) if among is None else among.copy()
    order = np.zeros(len(keys), np.uint32)
    places = np.arange(len(keys), dtype=np.uint32)
    number_bits, item_bits = len(sequences.starts).bit_length(), distinct.bit_length()
    columns = _varying_bits(scores)
    score, best, score_bits = next(columns, (_NO_SCORE, 0, 0))
    ties, bits_read = 1, 0
    while len(keys):
        check()
        room = min(_KEY_BITS - number_bits - (ties - 1).bit_length(), _KEY_BITS - item_bits)
        taken = min(room, score_bits)
        score_bits -= taken
        _append_score(keys, number_bits, score, best, score_bits, taken)
        if not score_bits:
            score, best, score_bits = next(columns, (_NO_SCORE, 0, 0))
        if not score_bits:
            _append_items(keys, number_bits, *sequences, item_bits, bits_read, room - taken)
            bits_read += room - taken
        keys.sort()
        items_read = bits_read // item_bits
        tied, ties = _place(keys, number_bits, places, order, sequences.lengths, items_read)
        keys = keys[:tied]
    return order


def _varying_bits(scores: Sequence[Array]) -> Iterator[tuple[Array, int, int]]:
    """Each column that orders anything, with its best value and the bits that its range needs."""
    for score in scores:
        worst, best = _range_of(score)
        if bits := (best - worst).bit_length():
            yield score, best, bits


@kernel
def deal_in_order(
    items: Array, starts: Array, lengths: Array, ends: Array, order: Array, tids: Array
) -> None:
    """Listing each item's baskets, then dealing the items back in order, sorts every basket."""
    at = 0
    for basket in range(len(lengths)):
        starts[basket] = at
        for item in items[at : at + lengths[basket]]:
            tids[ends[item]] = basket
            ends[item] += 1
        at += lengths[basket]
    at = 0
    for number in range(len(order)):
        end = ends[order[number]]
        for basket in tids[at:end]:
            items[starts[basket]] = number
            starts[basket] += 1
        at = end
    for basket in range(len(lengths)):
        starts[basket] -= lengths[basket]


@kernel
def _range_of(score: Array) -> tuple[int, int]:
    worst = best = score[0]
    for at in range(len(score)):
        worst, best = min(worst, score[at]), max(best, score[at])
    return worst, best


@kernel
def _append_score(
    keys: Array, number_bits: int, score: Array, best: int, shift: int, width: int
) -> None:
    """A key is what has been read of its sequence, above the sequence's number."""
    for at in range(len(keys) if width else 0):
        number = keys[at] & ((1 << number_bits) - 1)
        bits = (best - score[number]) >> shift & ((1 << width) - 1)
        keys[at] = (keys[at] >> number_bits << width | bits) << number_bits | number


@kernel
def _append_items(
    keys: Array,
    number_bits: int,
    items: Array,
    starts: Array,
    lengths: Array,
    item_bits: int,
    bits_read: int,
    width: int,
) -> None:
    """Items are read plus one, and zero past the end, so that a prefix comes first."""
    first, stop = bits_read // item_bits, -(-(bits_read + width) // item_bits)
    surplus = stop * item_bits - bits_read - width
    for at in range(len(keys)):
        number = keys[at] & ((1 << number_bits) - 1)
        start, last = starts[number], lengths[number] - 1
        bits = 0
        for place in range(first, stop):
            item = items[np.uint64(start + min(place, last))]
            bits = bits << item_bits | (item + 1) * (place <= last)
        bits = bits >> surplus & ((1 << width) - 1)
        keys[at] = (keys[at] >> number_bits << width | bits) << number_bits | number


@kernel
def _place(
    keys: Array, number_bits: int, places: Array, order: Array, lengths: Array, items_read: int
) -> tuple[int, int]:
    """Write sorted keys to their places, and keep those that tie and have more to read.

    The kept keys are rewritten as the number of their tie. Returns how many keys and ties remain.
    """
    kept, ties, before = 0, 0, -1
    for at in range(len(keys)):
        read, number = keys[at] >> number_bits, keys[at] & ((1 << number_bits) - 1)
        after = keys[at + 1] >> number_bits if at + 1 < len(keys) else -1
        order[places[at]] = number
        is_tied = ((read == before) | (read == after)) & (lengths[number] >= items_read)
        ties += is_tied & (read != before)
        keys[kept] = (ties - 1) << number_bits | number
        places[kept] = places[at]
        kept += is_tied
        before = read
    return kept, ties
