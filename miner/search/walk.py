"""The depth-first walk over patterns, on an explicit stack."""

from miner.jit.compiling import inlined, kernel
from miner.jit.vectors import LANES, copy_items, insert_item
from miner.search.bounds import is_promising, least_count
from miner.search.from_tid_lists import open_from_tid_lists
from miner.search.from_vectors import open_from_vectors
from miner.search.maximal import settle_maximal, take_all
from miner.search.state import BY_COUNT, BY_NAME, NO_ROOM, OPENED, Record, Root, Walker, weight_with

_EFFORT_OF_A_VISIT = 15


@kernel
def advance(root: Root, walker: Walker) -> int:
    """Walk until done (the depth is then -1), or until it is time to report or to grow.

    Returns the shallowest depth with a branch to spare for another walker, or -1.
    """
    goal, progress = root.goal[0], walker.progress[0]
    depth, progress.effort = progress.depth, 0
    most_items = len(walker.frames) + LANES
    while depth >= 0 and progress.effort < goal.pause_after:
        frame = walker.frames[depth]
        if not _seek_branch(root, walker, frame):
            depth -= 1
            continue
        progress.candidates = frame.end + len(root.items) + 1
        progress.patterns = frame.pattern + 2 * most_items
        if (
            progress.candidates > len(walker.candidates)
            or progress.patterns > len(walker.patterns)
            or progress.found == len(walker.found)
            or progress.found_items + most_items > len(walker.found_items)
        ):
            break
        outcome = _open_branch(root, walker, depth)
        if outcome == NO_ROOM:
            break
        frame.next += frame.step
        if outcome == OPENED and _enter(root, walker, depth + 1):
            depth += 1
    progress.depth = depth
    return _depth_to_share(root, walker, depth)


@inlined
def _depth_to_share(root: Root, walker: Walker, depth: int) -> int:
    for shallow in range(depth + 1):
        frame = walker.frames[shallow]
        has_branch = _seek_branch(root, walker, frame)
        if has_branch and (shallow < depth or frame.first <= frame.next + frame.step < frame.stop):
            return shallow
    return -1


@inlined
def _seek_branch(root: Root, walker: Walker, frame: Record) -> bool:
    """Move `next` to a promising candidate, if one is left."""
    while frame.first <= frame.next < frame.stop:
        if is_promising(root, walker.candidates, frame, frame.next):
            return True
        frame.next += frame.step
    return False


@inlined
def _open_branch(root: Root, walker: Walker, depth: int) -> int:
    """Make the frame above `depth` its pattern with the next candidate."""
    goal, frame, child = root.goal[0], walker.frames[depth], walker.frames[depth + 1]
    frame.current = frame.next
    chosen = walker.candidates[frame.current]
    item = root.items[chosen.item]
    child.count, child.length = chosen.count, frame.length + 1
    child.weight = weight_with(root, frame, chosen.item)
    child.first = child.stop = child.end = frame.end
    child.words_end, child.tids_end = frame.words_end, frame.tids_end
    child.pattern = frame.pattern + (frame.length + LANES - 1) // LANES * LANES
    insert_item(walker.patterns, frame.pattern, frame.length, item.name, child.pattern)
    others = walker.candidates[frame.first : frame.current]
    walker.progress[0].effort += _EFFORT_OF_A_VISIT + len(others) * (goal.order == BY_NAME)
    if not goal.is_closed and (not len(others) or child.length == goal.longest):
        return OPENED
    least = least_count(root, others, child)
    if frame.blocks:
        return open_from_vectors(root, walker, depth, least)
    return open_from_tid_lists(root, walker, depth, least)


@inlined
def _enter(root: Root, walker: Walker, depth: int) -> bool:
    """Report a newly opened frame if it qualifies. Returns whether it has branches."""
    goal, frame = root.goal[0], walker.frames[depth]
    width = frame.stop - frame.first
    if frame.length + width < goal.shortest:
        return False
    needs_all = frame.length + width == goal.shortest and width > 1 and not goal.is_closed
    if needs_all and frame.blocks and not take_all(root, walker, frame):
        return False
    if not goal.is_maximal or settle_maximal(root, walker, depth):
        report(root, walker, frame)
    return begin_branches(root, frame)


@inlined
def begin_branches(root: Root, frame: Record) -> bool:
    """Returns whether the frame has any."""
    goal = root.goal[0]
    frame.next, frame.step = (frame.first, 1) if goal.order == BY_COUNT else (frame.stop - 1, -1)
    return bool(frame.stop > frame.first and frame.length < goal.longest)


@inlined
def report(root: Root, walker: Walker, frame: Record) -> None:
    goal, progress = root.goal[0], walker.progress[0]
    score = float(frame.count)
    if goal.is_weighted:
        score = score * frame.weight / (1 if goal.is_by_heaviest else frame.length)
    if score >= goal.floor and goal.shortest <= frame.length <= goal.longest:
        found = walker.found[progress.found]
        found.length, found.count, found.score = frame.length, frame.count, score
        at = progress.found_items
        copy_items(walker.patterns, frame.pattern, frame.length, walker.found_items, at)
        progress.found, progress.found_items = progress.found + 1, at + frame.length
