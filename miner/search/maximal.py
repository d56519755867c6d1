"""Tells whether a branch comes down to one pattern, and whether that is maximal."""

from miner.jit.compiling import inlined
from miner.jit.vectors import BLOCK_WORDS, LANES, intersect
from miner.search.state import Record, Root, Walker, absorb


@inlined
def settle_maximal(root: Root, walker: Walker, depth: int) -> bool:
    """Whether the frame at `depth` is now a maximal pattern.

    If it is frequent with all its candidates at once, nothing less in its branch is maximal, so
    it takes them all.
    """
    frame = walker.frames[depth]
    if frame.stop > frame.first:
        if not frame.blocks or not take_all(root, walker, frame):
            return False
        return not _has_frequent_excluded(root, walker, depth, frame.words_end)
    if not frame.inherited:
        return bool(frame.end == frame.stop)
    own = walker.candidates[walker.frames[depth - 1].current].at
    return not _has_frequent_excluded(root, walker, depth, own)


@inlined
def take_all(root: Root, walker: Walker, frame: Record) -> bool:
    """Add all its candidates to the pattern, if that is frequent.

    The frame's new vector is then at its `words_end`.
    """
    words, candidates = walker.words, walker.candidates[frame.first : frame.stop]
    count, at = 0, candidates[len(candidates) - 1].at
    for index in range(max(0, len(candidates) - 2), -1, -1):  # the rarest fail soonest
        count = intersect(
            words, at, words, candidates[index].at, frame.blocks, words, frame.words_end
        )
        at = frame.words_end
        if count < root.goal[0].least:
            return False
    for candidate in candidates:
        absorb(root, walker, frame, candidate.item)
    walker.progress[0].effort += len(candidates) * (frame.blocks + frame.length // LANES)
    frame.count, frame.first = count, frame.stop
    return True


@inlined
def _has_frequent_excluded(root: Root, walker: Walker, depth: int, vector: int) -> bool:
    frame, words = walker.frames[depth], walker.words
    spare = frame.words_end + frame.blocks * BLOCK_WORDS
    frame.current = frame.stop - 1
    while True:
        below, others = walker.frames[depth], walker.words if depth else root.words
        for other in walker.candidates[below.current + 1 : below.end]:
            count = intersect(words, vector, others, other.at, frame.blocks, words, spare)
            if count >= root.goal[0].least:
                return True
        if not below.inherited:
            return False
        depth -= 1
