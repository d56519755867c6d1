"""Opens a branch by reading the rows that hold its pattern. This suits wide, sparse frames."""

from miner.jit.compiling import Array, inlined
from miner.jit.instructions import trailing_zeros
from miner.jit.vectors import BLOCK_WORDS, LANES, lanes_below
from miner.search.closure import are_long, count_own_unindexed, holds, rows_share_unindexed_item
from miner.search.indexes import (
    blocks_for,
    count_items,
    fill_tid_lists,
    fill_vectors,
    gather,
    place_vectors,
    prefers_vectors,
)
from miner.search.state import (
    BY_COUNT,
    NO_ROOM,
    NOT_CLOSED,
    OPENED,
    Record,
    Root,
    Walker,
    absorb,
    put,
    sort_candidates,
)

# Scanning the counts is this many times quicker, for each, than finding them through the rows.
_SCAN_ADVANTAGE = 12
_FEW_ROWS = 64


@inlined
def open_from_tid_lists(root: Root, walker: Walker, depth: int, least: int) -> int:
    """Give the frame above `depth` its candidates, indexed over its own rows only."""
    goal, progress = root.goal[0], walker.progress[0]
    chosen, child = walker.candidates[walker.frames[depth].current], walker.frames[depth + 1]
    tids = (walker.tids if depth else root.tids)[chosen.at : chosen.at + chosen.count]
    progress.tids = child.tids_end + len(tids)
    if progress.tids > len(walker.tids):
        return NO_ROOM
    indexes_excluded = goal.is_maximal or (goal.is_closed and are_long(root, walker, tids))
    limit = len(root.items) if indexes_excluded else int(chosen.item)
    child.first_unindexed = chosen.item + 1 if goal.is_closed and not indexes_excluded else 0
    child.bit_rows, fewest = child.tids_end, max(1, goal.shortest - child.length)
    if child.first_unindexed:
        count_own_unindexed(root, walker, child, tids[0])
        if rows_share_unindexed_item(root, walker, child, tids):
            return NOT_CLOSED
    bit_rows = walker.tids[child.bit_rows :]
    size, kept = gather(root.rows, tids, limit, fewest, walker.gathered, bit_rows)
    child.tids_end += kept
    rows = walker.gathered[:size]
    progress.effort += size + 4 * len(tids)
    count_items(rows, walker.counts[: len(root.items) + 1])
    frequent = _take_frequent(rows, limit, walker.counts, least, walker.candidates[child.first :])
    child.stop = child.end = child.first + frequent
    child.inherited = 0
    if goal.is_closed and not _close(root, walker, child, chosen.item, kept):
        return NOT_CLOSED
    return _index(root, walker, child, rows, kept)


@inlined
def _take_frequent(rows: Array, limit: int, counts: Array, least: int, out: Array) -> int:
    """List the items that were counted `least` times, and zero all the counts."""
    taken = 0
    if limit > _SCAN_ADVANTAGE * len(rows):
        for item in rows:
            if item < limit:
                put(out[taken], item, counts[item], 0)
                taken += counts[item] >= least
                counts[item] = 0
        return taken
    for first in range(0, limit, LANES):
        frequent = lanes_below(counts, first, least) ^ ((1 << LANES) - 1)
        while frequent:
            number = first + trailing_zeros(frequent)
            put(out[taken], number, counts[number], 0)
            taken, frequent = taken + 1, frequent & (frequent - 1)
    counts[:limit] = 0
    return taken


@inlined
def _close(root: Root, walker: Walker, child: Record, chosen: int, rows: int) -> bool:
    """Absorb the candidates that are in every row, and move the excluded items to the end.

    Returns False if an excluded item is in every row: its own branch has this closure.
    """
    candidates, stop, end = walker.candidates, child.first, child.first
    for listed in candidates[child.first : child.end]:
        item, count = listed.item, listed.count
        pattern = walker.patterns[child.pattern :][: child.length]
        if count == rows and holds(pattern, root.items[item].name):
            continue
        if count < child.count:
            put(candidates[end], item, count, 0)
            if item < chosen:
                put(candidates[end], candidates[stop].item, candidates[stop].count, 0)
                put(candidates[stop], item, count, 0)
                stop += 1
            end += 1
        elif item > chosen:
            return False
        else:
            absorb(root, walker, child, item)
    child.stop, child.end = stop, end
    return True


@inlined
def _index(root: Root, walker: Walker, child: Record, rows: Array, kept: int) -> int:
    goal, progress = root.goal[0], walker.progress[0]
    candidates = walker.candidates[child.first : child.stop]
    width, blocks, tids = len(candidates), blocks_for(kept), 0
    if not width or child.length + width < goal.shortest:
        return OPENED
    for candidate in candidates:
        tids += candidate.count
    listed = walker.candidates[child.first : child.end]
    pairs = width * (len(listed) - width / 2)
    if goal.is_closed and kept <= _FEW_ROWS:
        pairs = 0  # few rows have few closures, and vectors rule out the other branches at once
    with_vectors = prefers_vectors(pairs, len(listed), blocks, tids, len(rows) / kept)
    sort_candidates(candidates, with_vectors and goal.order == BY_COUNT)
    child.blocks = blocks if with_vectors else 0
    if not goal.is_closed and (width == 1 or child.length + 1 == goal.longest):
        return OPENED  # its branches are leaves, which need only their counts
    progress.effort += len(rows)
    if with_vectors:
        progress.words = child.words_end = place_vectors(listed, child.words_end, blocks)
        progress.words += 2 * blocks * BLOCK_WORDS  # scratch, for maximal patterns
        if progress.words > len(walker.words):
            return NO_ROOM
        fill_vectors(rows, listed, walker.masks, walker.words, 0, blocks * BLOCK_WORDS)
        return OPENED
    progress.tids = child.tids_end + tids
    if progress.tids > len(walker.tids):
        return NO_ROOM
    for candidate in candidates:
        candidate.at = walker.counts[candidate.item] = child.tids_end
        child.tids_end += candidate.count
    fill_tid_lists(rows, walker.counts[: len(root.items) + 1], walker.tids)
    for candidate in candidates:
        walker.counts[candidate.item] = 0
    return OPENED
