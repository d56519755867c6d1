"""Finds a few whole baskets for each row of an answer, from the newest panes."""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

from miner.jit.compiling import Array, inlined, kernel
from miner.jit.instructions import array_at, trailing_zeros
from miner.panes.baskets import names_in
from miner.panes.paths import PATH, STRETCH_PATHS, lengths_of
from miner.results.patterns import Examples
from miner.search.narrowing import repeats
from miner.search.paths import follow, paths_of
from miner.search.scope import Scope
from miner.sorting import Sequences

_WORDS = STRETCH_PATHS // 64
_NONE = -1
_BYTES_AN_ITEM = 40


def examples_of(
    patterns: Sequence[Sequence[str]], scope: Scope, original: Scope, most: int
) -> list[Examples]:
    """For each pattern, up to `most` baskets in scope that hold it, read from `original`.

    The two scopes must have the same paths.
    """
    if not patterns:
        return []
    scope.budget.check_memory(len(patterns) * most * _BYTES_AN_ITEM)
    names, items = np.unique(np.array(list(chain(*patterns)), object), return_inverse=True)
    places = np.full(len(scope.counts), len(names), np.uint32)  # others share a spare vector
    places[scope.vocabulary.numbers(names)] = np.arange(len(names))
    wanted = Sequences.end_to_end(items, np.array(list(map(len, patterns))))
    found, pending = np.full((len(patterns), most), _NONE), np.arange(len(patterns))
    stretches, path = scope.forest.stretches, np.empty(scope.forest.longest + 1, np.uint32)
    firsts = stretches["path_count"].cumsum() - stretches["path_count"]
    vectors = np.empty((len(names) + 1, _WORDS), np.int64)
    for number in reversed(range(len(stretches))):
        scope.budget.check_time()
        stretch = stretches[number : number + 1]
        _fill_vectors(stretch, places, path, vectors)
        pending = pending[: _find(stretch, firsts[number], vectors, *wanted, pending, found)]
        if not len(pending):
            break
    basket_at = _baskets_at(original, np.unique(found[found != _NONE]))
    return [tuple(basket_at[each] for each in row if each != _NONE) for row in found.tolist()]


def whole_baskets(original: Scope, is_wanted: Array, most: int) -> Examples:
    """Up to `most` of the scope's baskets, on the last paths that are wanted."""
    copies = np.minimum(repeats(original) * is_wanted, most)
    paths = np.flatnonzero(copies)[-most:]
    basket_at = _baskets_at(original, paths)
    return tuple(basket_at[path] for path in paths.repeat(copies[paths])[::-1][:most].tolist())


def _baskets_at(scope: Scope, paths: Array) -> dict[int, tuple[str, ...]]:
    """The items of each of these ascending paths, in order."""
    stretches = scope.forest.stretches
    bounds = np.append(0, lengths_of(paths_of(stretches)[paths]).cumsum(dtype=np.int64))
    scope.budget.check_memory(int(bounds[-1]) * _BYTES_AN_ITEM)
    items, path = np.empty(bounds[-1], np.int64), np.empty(scope.forest.longest + 1, np.uint32)
    _copy_items(stretches, paths, path, items)
    names = names_in(scope.vocabulary.packed(items))
    baskets = (tuple(sorted(names[start:end])) for start, end in pairwise(bounds.tolist()))
    return dict(zip(paths.tolist(), baskets, strict=True))


@kernel
def _fill_vectors(stretches: Array, places: Array, path: Array, vectors: Array) -> None:
    """Give each item a bit for each path of the one stretch that has it, and has baskets."""
    stretch, at = stretches[0], 0
    vectors[:] = 0
    for number, step in enumerate(array_at(stretch.paths, stretch.path_count, PATH)):
        at = follow(stretch, step, at, path)
        for item in path[: step.shared + step.fresh if step.baskets else 0]:
            vectors[places[item], number >> 6] |= 1 << (number & 63)


@kernel
def _find(
    stretches: Array,
    first_path: int,
    vectors: Array,
    items: Array,
    starts: Array,
    lengths: Array,
    pending: Array,
    found: Array,
) -> int:
    """Add the one stretch's paths to `found`. Returns how many patterns are still pending."""
    steps, left = array_at(stretches[0].paths, stretches[0].path_count, PATH), 0
    for pattern in pending:
        own = found[pattern]
        for word in range((len(steps) + 63) >> 6):
            bits = -1
            for item in items[starts[pattern] :][: lengths[pattern]]:
                bits &= vectors[item, word]
            while bits and own[len(own) - 1] == _NONE:
                number = 64 * word + trailing_zeros(bits)
                _add(own, first_path + number, steps[number].baskets + 0)
                bits ^= 1 << (number & 63)
        pending[left] = pattern
        left += own[len(own) - 1] == _NONE
    return left


@inlined
def _add(own: Array, path: int, copies: int) -> None:
    for place in range(len(own)):
        if own[place] == _NONE and copies:
            own[place], copies = path, copies - 1


@kernel
def _copy_items(stretches: Array, wanted: Array, path: Array, out: Array) -> None:
    """Write the items of the `wanted` paths, which ascend, end to end."""
    first, done, size = 0, 0, 0
    for stretch in stretches:
        at, stop = 0, first + stretch.path_count
        for number, step in enumerate(array_at(stretch.paths, stretch.path_count, PATH)):
            if done == len(wanted) or wanted[done] >= stop:
                break
            at = follow(stretch, step, at, path)
            if wanted[done] == first + number:
                for item in path[: step.shared + step.fresh]:
                    out[size] = item
                    size += 1
                done += 1
        first = stop
