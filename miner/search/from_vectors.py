"""Opens a branch by intersecting bit vectors. This suits narrow or dense frames."""

from miner.jit.compiling import Array, inlined
from miner.jit.instructions import count_ones, cpu_has, extract_bits
from miner.jit.vectors import BLOCK_WORDS, block_is_within, intersect
from miner.search.closure import vector_shares_unindexed_item
from miner.search.indexes import blocks_for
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

_CAN_SHORTEN = cpu_has("bmi2")
_ALL_BUT_THE_TOP_BIT = 2**63 - 1

# With this many candidates, a frame has enough branches to repay some work up front.
_WORTH_SIFTING = 4
_WORTH_SHORTENING = 8


@inlined
def open_from_vectors(root: Root, walker: Walker, depth: int, least: int) -> int:
    """Give the frame above `depth` its candidates, each with its vector."""
    goal, progress = root.goal[0], walker.progress[0]
    frame, child = walker.frames[depth], walker.frames[depth + 1]
    vectors = frame.end - frame.first + frame.inherited
    progress.words = frame.words_end + 2 * vectors * frame.blocks * BLOCK_WORDS
    if progress.words > len(walker.words):
        return NO_ROOM
    words = walker.words if depth else root.words
    chosen = walker.candidates[frame.current]
    progress.effort += vectors // 2 + (frame.current - frame.first) * (2 + frame.blocks // 3)
    if goal.is_closed and _is_in_excluded(root, walker, words, depth, chosen):
        return NOT_CLOSED
    if frame.first_unindexed and vector_shares_unindexed_item(root, walker, frame, chosen):
        return NOT_CLOSED
    child.blocks, child.bit_rows = frame.blocks, frame.bit_rows
    child.first_unindexed, child.own_unindexed = frame.first_unindexed, frame.own_unindexed
    _intersect_candidates(root, walker, words, depth, least)
    width = child.stop - child.first
    if goal.order == BY_COUNT and width > 1:
        sort_candidates(walker.candidates[child.first : child.stop], True)
    child.inherited = (frame.inherited + frame.end - frame.current - 1) * goal.is_closed
    is_sparse = 2 * blocks_for(child.count) <= child.blocks
    may_shorten = (
        _CAN_SHORTEN and is_sparse and width >= _WORTH_SHORTENING and not child.first_unindexed
    )
    must_sift = may_shorten or (goal.is_maximal and not depth)
    if child.inherited and (must_sift or width >= _WORTH_SIFTING + child.blocks // 4):
        _sift_excluded(root, walker, words, depth, least)
    if may_shorten and width * width >= _WORTH_SHORTENING * (child.end - child.first):
        _shorten(walker, child, words[chosen.at : chosen.at + frame.blocks * BLOCK_WORDS])
    return OPENED


@inlined
def _intersect_candidates(root: Root, walker: Walker, words: Array, depth: int, least: int) -> None:
    frame, child = walker.frames[depth], walker.frames[depth + 1]
    chosen, is_closed = walker.candidates[frame.current], root.goal[0].is_closed
    blocks, stop, free = frame.blocks, child.first, child.words_end
    # An item in all the frame's baskets changes no vector, so the one in hand can be shared.
    everywhere = frame.count if depth else -1
    for index in range(frame.first, frame.current):
        other = walker.candidates[index]
        if other.count < least:
            continue
        if other.count == everywhere:
            count, at = int(chosen.count), chosen.at
        elif chosen.count == everywhere:
            count, at = int(other.count), other.at
        else:
            count, at = (
                intersect(words, chosen.at, words, other.at, blocks, walker.words, free),
                free,
            )
        if is_closed and count == chosen.count:
            absorb(root, walker, child, other.item)
        else:
            put(walker.candidates[stop], other.item, count, at)
            stop += count >= least
            free += blocks * BLOCK_WORDS * ((count >= least) & (at == free))
    child.stop = child.end = stop
    child.words_end = free


@inlined
def _is_in_excluded(root: Root, walker: Walker, words: Array, depth: int, chosen: Record) -> bool:
    """Whether an excluded item is in all the chosen candidate's baskets."""
    size, first = walker.frames[depth].blocks * BLOCK_WORDS, 0
    while not words[chosen.at + first]:  # empty blocks would rule nothing out
        first += 1
    while True:
        below, others = walker.frames[depth], walker.words if depth else root.words
        for other in walker.candidates[below.current + 1 : below.end]:
            if other.count >= chosen.count:
                word = first - first % BLOCK_WORDS
                while block_is_within(words, chosen.at + word, others, other.at + word):
                    word += BLOCK_WORDS
                    if word == size:
                        return True
        if not below.inherited:
            return False
        depth -= 1


@inlined
def _sift_excluded(root: Root, walker: Walker, words: Array, depth: int, least: int) -> None:
    """Give the child its own excluded items: only those that are still frequent."""
    child, chosen = walker.frames[depth + 1], walker.candidates[walker.frames[depth].current]
    blocks, end, free = child.blocks, child.end, child.words_end
    while True:
        below, others = walker.frames[depth], walker.words if depth else root.words
        for other in walker.candidates[below.current + 1 : below.end]:
            if other.count >= least:
                count = intersect(words, chosen.at, others, other.at, blocks, walker.words, free)
                put(walker.candidates[end], other.item, count, free)
                end += count >= least
                free += blocks * BLOCK_WORDS * (count >= least)
        if not below.inherited:
            break
        depth -= 1
    child.end, child.words_end, child.inherited = end, free, 0


@inlined
def _shorten(walker: Walker, child: Record, own: Array) -> None:
    """Rewrite the child's vectors with a bit for each of its own baskets, the ones in `own`."""
    child.blocks = blocks_for(child.count)
    words = walker.words
    for candidate in walker.candidates[child.first : child.end]:
        at, word, used = child.words_end, 0, 0
        for index in range(len(own)):
            bits = extract_bits(words[candidate.at + index], own[index])
            words[at] = word = word | bits << used
            total = used + count_ones(own[index])
            overflow = (bits >> 1 & _ALL_BUT_THE_TOP_BIT) >> (63 - used)
            at, word, used = at + (total >> 6), overflow if total >= 64 else word, total & 63
        candidate.at = child.words_end
        child.words_end += child.blocks * BLOCK_WORDS
        for rest in range(at, child.words_end):
            words[rest], word = word, 0
