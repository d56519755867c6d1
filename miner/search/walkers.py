"""Makes, grows, empties and splits walkers. The kernels never allocate."""

import numpy as np

from miner.budget import Budget
from miner.jit.compiling import Array
from miner.jit.vectors import LANES, empty_words
from miner.search.found import PatternBlock
from miner.search.state import CANDIDATE, FOUND, FRAME, PROGRESS, Root, Walker

_FIRST_WORDS = 1 << 16
_FIRST_TIDS = 1 << 16
_ITEMS_A_PATTERN = 12


def first(root: Root, longest: int, patterns: int) -> Walker:
    """A walker for patterns of up to `longest` items, with room to report this many."""
    return _blank(root, longest + 2, 4 * len(root.items) + 1024, 64 * (longest + LANES), patterns)


def split(root: Root, walker: Walker, depth: int, patterns: int) -> Walker:
    """A new walker that takes every other remaining branch of the frame at `depth`."""
    other = _blank(root, len(walker.frames), len(walker.candidates), len(walker.patterns), patterns)
    other = other._replace(words=empty_words(len(walker.words)), tids=np.empty_like(walker.tids))
    frame = walker.frames[depth]
    _copy(walker.frames, other.frames, depth + 1)
    _copy(walker.candidates, other.candidates, frame["end"])
    _copy(walker.patterns, other.patterns, frame["pattern"] + frame["length"])
    _copy(walker.words, other.words, frame["words_end"])
    _copy(walker.tids, other.tids, frame["tids_end"])
    other.progress["depth"] = depth
    other.frames["next"][:depth] = -1
    frame["next"] += frame["step"]
    frame["step"] = other.frames[depth]["step"] = 2 * frame["step"]
    return other


def grown(root: Root, walker: Walker, budget: Budget) -> Walker:
    """The walker, with the room that it has asked for."""
    progress = walker.progress[0]
    for name in ("candidates", "patterns", "words", "tids"):
        old, wanted = getattr(walker, name), int(progress[name])
        if wanted > len(old):
            budget.check_memory(wanted * old.itemsize - 4 * root.rows.nbytes)
            new = empty_words(2 * wanted) if name == "words" else np.empty(2 * wanted, old.dtype)
            _copy(old, new, len(old))
            walker = walker._replace(**{name: new})
    return walker


def with_room_for(walker: Walker, patterns: int) -> Walker:
    """The walker, with an empty output: what is left of its last, or a new one of this size."""
    progress = walker.progress[0]
    found, items = walker.found[progress["found"] :], walker.found_items[progress["found_items"] :]
    progress["found"] = progress["found_items"] = 0
    if not len(found) or len(items) < len(walker.frames) + LANES:
        found, items = _output_for(patterns, len(walker.frames))
    return walker._replace(found=found, found_items=items)


def output(walker: Walker) -> PatternBlock:
    progress = walker.progress[0]
    items = walker.found_items[: progress["found_items"] + LANES]
    return PatternBlock(walker.found[: progress["found"]], items)


def _blank(root: Root, frames: int, candidates: int, patterns: int, reported: int) -> Walker:
    found, found_items = _output_for(reported, frames)
    return Walker(
        progress=np.zeros(5, PROGRESS)[2:3],  # on cache lines that no other thread uses
        frames=np.zeros(frames + 2, FRAME)[1:-1],
        candidates=np.empty(candidates, CANDIDATE),
        patterns=np.empty(patterns, np.uint32),
        words=empty_words(_FIRST_WORDS),
        tids=np.empty(_FIRST_TIDS, np.uint32),
        gathered=np.empty(len(root.rows), np.uint32),
        counts=np.zeros(len(root.items) + LANES, np.uint32),
        masks=np.empty(len(root.items) + 1, np.int64),
        suspects=np.empty(frames + 2 * LANES, np.uint32),
        found=found,
        found_items=found_items,
    )


def _output_for(patterns: int, frames: int) -> tuple[Array, Array]:
    items = patterns * _ITEMS_A_PATTERN + 16 * (frames + LANES)
    return np.empty(patterns, FOUND), np.empty(items, np.uint32)


def _copy(source: Array, target: Array, size: int) -> None:
    """As bytes: numpy copies records a field at a time."""
    target[:size].view(np.uint8)[:] = source[:size].view(np.uint8)
