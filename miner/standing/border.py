"""Counters for a set of patterns and for its negative border.

Items are numbered by rank, and a pattern's first item is its head. With each kept pattern, all its
subsets that have its head are kept too. So any other pattern with that head contains a border
pattern: the head with one more item, or the union of two kept patterns that differ only in their
last items. A border counter starts at the most that its pattern's count can be, and then follows
that count exactly.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.jit.vectors import BLOCK_WORDS, intersect
from miner.search.indexes import HEAD
from miner.search.projection import project
from miner.search.scope import Scope
from miner.search.tally import vector_slices
from miner.sorting import Sequences

# A kept pattern's counter is its count less this, so that a maximum sees only the border.
SUNK = 1 << 30


class Trie(NamedTuple):
    """Patterns in depth-first order. Each adds its item to the last one that is one shorter."""

    items: Array
    lengths: Array
    counters: Array


class Pairs(NamedTuple):
    """A triangle of counters: that of a head and a later item is `counters[starts[head] + item]`.

    On sparse data, counting each basket's pairs is far quicker than a vector for every pair.
    """

    starts: Array  # the items that head nothing share a last, unused row
    counters: Array


class Border(NamedTuple):
    numbers: Array  # the window's number of the item of each rank
    heads: Array  # ranks, ascending
    trie: Trie
    kept_at: Array  # each kept pattern's place in the trie
    head_at: Array  # and each head's
    in_trie: Array  # the ranks that need a vector
    deepest: int  # the longest pattern in the trie
    pairs: Pairs | None  # without it, the heads' pairs are in the trie

    @property
    def nbytes(self) -> int:
        arrays = self.numbers, self.heads, self.kept_at, self.head_at, self.in_trie
        return sum(array.nbytes for array in (*arrays, *self.trie, *(self.pairs or ())))

    def counts(self) -> Array:
        """Of the kept patterns. Those of single items are not maintained."""
        counts: Array = np.add(self.trie.counters.take(self.kept_at), SUNK, dtype=np.int64)
        return counts

    def bounds(self) -> Array:
        """For each head, the most baskets that a pattern which is not kept can be in."""
        bounds = np.maximum.reduceat(self.trie.counters, self.head_at)
        if self.pairs:
            starts = self.pairs.starts.take(self.heads) + self.heads
            of_pairs = np.maximum.reduceat(self.pairs.counters[: -len(self.numbers)], starts)
            np.maximum(bounds, of_pairs, out=bounds)
        return bounds

    def copy_counters(self, older: "Border", items: Array) -> None:
        """Take its counters for the patterns that these items head, which must be the same."""
        both = zip(self._by_head(items), older._by_head(items), strict=True)
        for (counters, places), (old_counters, old_places) in both:
            counters[places] = old_counters[old_places]

    def _by_head(self, items: Array) -> Iterator[tuple[Array, Array]]:
        """Each array of counters, with a mask of those under these items."""
        is_chosen = np.isin(self.numbers.take(self.heads), items)
        sizes = np.diff(self.head_at, append=len(self.trie.counters))
        yield self.trie.counters, is_chosen.repeat(sizes)
        if self.pairs:
            ranks = len(self.numbers)
            yield self.pairs.counters[:-ranks], is_chosen.repeat(ranks - self.heads)

    def add(self, scope: Scope, sign: int) -> None:
        """Count the scope's baskets in, or with a sign of -1, out."""
        path = np.empty(self.deepest + 1, np.int64)
        for share in project(scope, self.numbers, 0, 2).shares:
            if self.pairs:
                _add_pairs(share.rows, sign, self.pairs, np.empty_like(share.rows))
            slices = vector_slices(share.rows, len(self.numbers), self.in_trie, len(path))
            for blocks, at, words in slices:
                scope.budget.check_time()
                _add_trie(self.trie, sign, blocks, at, words, path)


def border_of(
    patterns: Sequences,
    counts: Array,
    numbers: Array,
    least: Array,
    longest: int,
    has_pairs: bool,
    most: int,
) -> Border | None:
    """The border of sorted patterns, or None if the trie would have over `most` entries.

    They must be all those, of up to `longest` items, whose count is at least their head's `least`.
    """
    size = len(counts)
    trie = Trie(np.empty(most, np.uint32), np.empty(most, np.uint16), np.empty(most, np.int32))
    lasts = patterns.items.take(patterns.starts + patterns.lengths - 1)
    kept = Trie(lasts, patterns.lengths.astype(np.uint16), (counts - SUNK).astype(np.int32))
    siblings, kept_at = np.empty((2, size + 1), np.int64)
    _link_siblings(kept.lengths, np.full(int(kept.lengths.max()) + 2, size), siblings)
    entries = _lay_out(kept, siblings, least, longest, has_pairs, trie, kept_at)
    if entries < 0:
        return None
    trie, kept_at = Trie(*(column[:entries].copy() for column in trie)), kept_at[:size].copy()
    heads = lasts[kept.lengths == 1].astype(np.int64)
    pairs = _pairs_of(patterns, heads, least) if has_pairs else None
    in_trie = np.flatnonzero(np.bincount(trie.items))
    head_at, deepest = kept_at[kept.lengths == 1], int(trie.lengths.max())
    return Border(numbers, heads, trie, kept_at, head_at, in_trie, deepest, pairs)


def _pairs_of(patterns: Sequences, heads: Array, least: Array) -> Pairs:
    widths = len(least) - heads
    counters = np.append(least[heads] - 1, 0).astype(np.int32).repeat(np.append(widths, len(least)))
    starts = np.full(len(least), widths.sum())
    starts[heads] = widths.cumsum() - widths - heads
    kept = patterns.starts[patterns.lengths == 2]
    counters[starts[patterns.items[kept]] + patterns.items[kept + 1]] = -SUNK
    counters[starts[heads] + heads] = -SUNK
    return Pairs(starts, counters)


@kernel
def _link_siblings(lengths: Array, later: Array, siblings: Array) -> None:
    """Give each pattern the next one that differs only in its last item, or else `len(lengths)`."""
    for number in range(len(lengths) - 1, -1, -1):
        length = lengths[number]
        siblings[number] = later[length]
        later[length], later[length + 1] = number, len(lengths)


@kernel
def _lay_out(
    kept: Trie,
    siblings: Array,
    least: Array,
    longest: int,
    has_pairs: bool,
    trie: Trie,
    kept_at: Array,
) -> int:
    """Write each kept pattern, followed by its border. Returns the size, or -1 if it won't fit."""
    size, bound, end = 0, 0, len(kept.items)
    for number in range(end):
        item, length = kept.items[number] + 0, kept.lengths[number] + 0
        if size + len(least) >= len(trie.items):
            return -1
        bound = least[item] - 1 if length == 1 else bound
        kept_at[number], size = size, _put(trie, size, item, length, kept.counters[number])
        if length == longest or (length == 1 and has_pairs):
            continue
        # A head's siblings are all the later items, and are counted by rank.
        child = number + 1 if number + 1 < end and kept.lengths[number + 1] > length else end
        other, stop = (item + 1, len(least)) if length == 1 else (siblings[number], end)
        while other < stop:
            added = other if length == 1 else kept.items[other] + 0
            if child < end and kept.items[child] == added:
                child = siblings[child]
            else:
                size = _put(trie, size, added, length + 1, bound)
            other = other + 1 if length == 1 else siblings[other]
    return size


@inlined
def _put(trie: Trie, at: int, item: int, length: int, counter: int) -> int:
    trie.items[at], trie.lengths[at], trie.counters[at] = item, length, counter
    return at + 1


@kernel
def _add_pairs(rows: Array, sign: int, pairs: Pairs, places: Array) -> None:
    """Pair each item with the one before it, then the one before that, while its row has any.

    Going by distance, and not row by row, leaves no short loop for the CPU to mispredict.
    """
    left, distance = 0, 1
    for at in range(1, len(rows)):
        places[left] = at
        left += (rows[at] | rows[at - 1]) < HEAD
    while left:
        active, left = places[:left], 0
        for at in active:
            item, other = rows[at], rows[at - distance]
            pairs.counters[pairs.starts[min(item, other)] + max(item, other)] += sign
            places[left] = at
            left += rows[at - distance - 1] < HEAD
        distance += 1


@kernel
def _add_trie(trie: Trie, sign: int, blocks: int, at: Array, words: Array, path: Array) -> None:
    """`path[n]` is where the vector of the last pattern of n items is."""
    spare = len(words) - len(path) * blocks * BLOCK_WORDS
    for entry in range(len(trie.items)):
        own, length = at[trie.items[entry]], trie.lengths[entry]
        if length == 1:
            path[1] = own
        else:
            out = path[length] = spare + length * blocks * BLOCK_WORDS
            count = intersect(words, path[length - 1], words, own, blocks, words, out)
            trie.counters[entry] += sign * count
