"""Makes, grows, empties and splits walkers. The kernels never allocate."""

import numpy as np

from miner.budget import Budget
from miner.machine.compiling import Array
from miner.machine.vectors import LANES, empty_words
from miner.search.found import Batch
from miner.search.state import BY_COUNT, CANDIDATE, FOUND, FRAME, PROGRESS, Root, Walker

_FIRST_WORDS = 1 << 16
_FIRST_HOLDERS = 1 << 12
_ITEMS_A_PATTERN = 12


def first_walker(
    root: Root, frame: dict[str, float], pattern: Array, candidates: Array, longest: int
) -> Walker:
    """A walker whose bottom frame has these fields, this pattern and these candidates."""
    walker = _blank(root, longest + 2, 4 * len(root.items) + 1024, 64 * (longest + LANES))
    is_ascending = root.goal[0]["order"] == BY_COUNT
    frame = frame | {
        "length": len(pattern),
        "stop": len(candidates),
        "end": len(candidates),
        "next": 0 if is_ascending else len(candidates) - 1,
        "step": 1 if is_ascending else -1,
        "holders_end": 1,  # place 0 takes what `list_holders` throws away
    }
    walker.frames[0] = tuple(frame.get(field, 0) for field in FRAME.names or ())
    walker.patterns[: len(pattern)] = pattern
    _copy(candidates, walker.candidates, len(candidates))
    return walker


def split(root: Root, walker: Walker, depth: int) -> Walker:
    """A new walker that takes every other remaining branch of the frame at `depth`."""
    other = _blank(root, len(walker.frames), len(walker.candidates), len(walker.patterns))
    other = other._replace(
        words=empty_words(len(walker.words)), holders=np.empty_like(walker.holders)
    )
    frame = walker.frames[depth]
    _copy(walker.frames, other.frames, depth + 1)
    _copy(walker.candidates, other.candidates, frame["end"])
    _copy(walker.patterns, other.patterns, frame["pattern"] + frame["length"])
    _copy(walker.words, other.words, frame["words_end"])
    _copy(walker.holders, other.holders, frame["holders_end"])
    other.progress["depth"] = depth
    other.frames["next"][:depth] = -1
    frame["next"] += frame["step"]
    frame["step"] = other.frames[depth]["step"] = 2 * frame["step"]
    return other


def grown(root: Root, walker: Walker, budget: Budget) -> Walker:
    """The walker, with the room that it has asked for."""
    progress = walker.progress[0]
    for name in ("candidates", "patterns", "words", "holders"):
        old, wanted = getattr(walker, name), int(progress[name])
        if wanted > len(old):
            budget.check_memory(wanted * old.itemsize - 4 * root.rows.nbytes)
            new = empty_words(2 * wanted) if name == "words" else np.empty(2 * wanted, old.dtype)
            _copy(old, new, len(old))
            walker = walker._replace(**{name: new})
    return walker


def with_room_for(walker: Walker, patterns: int) -> Walker:
    """The walker, with a new and empty output."""
    items = patterns * _ITEMS_A_PATTERN + 16 * (len(walker.frames) + LANES)
    progress = walker.progress[0]
    progress["found"] = progress["found_items"] = 0
    return walker._replace(found=np.empty(patterns, FOUND), found_items=np.empty(items, np.uint32))


def output(walker: Walker) -> Batch:
    progress = walker.progress[0]
    items = walker.found_items[: progress["found_items"] + LANES]
    return Batch(walker.found[: progress["found"]], items)


def _blank(root: Root, frames: int, candidates: int, patterns: int) -> Walker:
    return Walker(
        progress=np.zeros(1, PROGRESS),
        frames=np.empty(frames, FRAME),
        candidates=np.empty(candidates, CANDIDATE),
        patterns=np.empty(patterns, np.uint32),
        words=empty_words(_FIRST_WORDS),
        holders=np.empty(_FIRST_HOLDERS, np.uint32),
        gathered=np.empty(len(root.rows) if len(root.holders) else 0, np.uint32),
        counts=np.zeros(len(root.items) + 1, np.uint32),
        masks=np.empty(len(root.items) + 1, np.int64),
        found=np.empty(0, FOUND),
        found_items=np.empty(0, np.uint32),
    )


def _copy(source: Array, target: Array, size: int) -> None:
    """As bytes: numpy copies records a field at a time."""
    target[:size].view(np.uint8)[:] = source[:size].view(np.uint8)
