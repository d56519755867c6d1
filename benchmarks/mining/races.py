"""Two sides take turns on the same sliding windows, and their answers are compared each time.

Every case has a window tree of its own, and mines each window once, straight after the slide.
"""

from collections import defaultdict, deque
from dataclasses import dataclass
from operator import itemgetter
from statistics import median

import orjson

from benchmarks import streams
from benchmarks.datasets import Basket
from benchmarks.mining.cases import WINDOW_PANES, Case, Stream
from benchmarks.mining.peers import PYFIM_ALGORITHMS, Pyfim, Rusket, least_count
from benchmarks.timing import timed
from miner import Query, Result, Weights, WindowTree

REPLAY_PANES = 10
MAX_PATTERNS = 20_000_000


class AnswersDiffer(Exception):
    """A timing means nothing when the two sides disagree."""


@dataclass(frozen=True)
class Race:
    """Seconds on each side, to the answer and (against pyfim) on to finished JSON."""

    group: str
    stream: str
    case: str
    patterns: int
    ours: float
    peer: float
    peer_name: str
    ours_json: float | None = None
    peer_json: float | None = None

    @property
    def ratio(self) -> float:
        return self.peer / self.ours


def against_pyfim(stream: Stream, case: Case, windows: int) -> Race:
    tree, query, weights = _entrant(stream, case)
    seconds = defaultdict(list)
    for pane, window in stream.slides(windows):
        tree.slide(pane)
        if window:
            ours, result = timed(tree.mine, query, weights)
            for name, taken in _pyfim_turn(stream, case, window, result).items():
                seconds[name].append(taken)
            seconds["ours"].append(ours)
    typical = {name: median(taken) for name, taken in seconds.items()}
    best = min(PYFIM_ALGORITHMS, key=typical.__getitem__)
    ours, peer = typical["ours"], typical[best]
    to_json = ours + typical["our JSON"], peer + typical["peer JSON"]
    return Race(case.group, stream.name, case.label, len(result), ours, peer, best, *to_json)


def replay(stream: Stream, case: Case) -> Race:
    """Total time to slide in the whole stream and mine each full window. pyfim slides for free."""
    tree, query, weights = _entrant(stream, case)
    seconds: dict[str, float] = defaultdict(float)
    held: deque[list[Basket]] = deque(maxlen=WINDOW_PANES)
    for pane in streams.cut(stream.baskets, REPLAY_PANES):
        held.append(pane)
        seconds["ours"] += timed(tree.slide, pane)[0]
        if len(held) == WINDOW_PANES:
            ours, result = timed(tree.mine, query, weights)
            seconds["ours"] += ours
            window = [basket for pane in held for basket in pane]
            for name, taken in _pyfim_turn(stream, case, window, result).items():
                seconds[name] += taken
    best = min(PYFIM_ALGORITHMS, key=seconds.__getitem__)
    label = f"{case.group} {case.label}"
    return Race("replay", stream.name, label, len(result), seconds["ours"], seconds[best], best)


def against_rusket(stream: Stream, support: float, windows: int) -> Race:
    """A weighted query with every weight 1 is a frequent one, which is all that rusket does."""
    tree, weights = WindowTree(WINDOW_PANES), Weights({}, default=1.0)
    query = Query(kind="weighted", min_weighted_support=support, max_patterns=MAX_PATTERNS)
    turns = []
    for pane, window in stream.slides(windows):
        tree.slide(pane)
        if window:
            rusket = Rusket(window)
            ours, result = timed(_mine_on, 1, tree, query, weights)
            peer, found = timed(rusket.search, least_count(support, len(window)))
            if rusket.counts(found) != {pattern.items: pattern.count for pattern in result}:
                raise AnswersDiffer(f"rusket on {stream.name} at {support}")
            turns.append((ours, peer))
    ours, peer = map(median, zip(*turns, strict=True))
    return Race("rusket", stream.name, f"{support:.3%}", len(result), ours, peer, "rusket")


def against_one_thread(stream: Stream, case: Case, windows: int) -> Race:
    tree, query, weights = _entrant(stream, case)
    twin = WindowTree(WINDOW_PANES)
    turns = []
    for pane, window in stream.slides(windows):
        tree.slide(pane)
        twin.slide(pane)
        if window:
            two, result = timed(_mine_on, 2, tree, query, weights)
            one, expected = timed(_mine_on, 1, twin, query, weights)
            if _to_json(result) != _to_json(expected):
                raise AnswersDiffer(f"one thread and two on {stream.name}: {case.fields}")
            turns.append((two, one))
    two, one = map(median, zip(*turns, strict=True))
    label = f"{case.group} {case.label}"
    return Race("threads", stream.name, label, len(result), two, one, "one thread")


def _entrant(stream: Stream, case: Case) -> tuple[WindowTree, Query, Weights | None]:
    weights = Weights(stream.weights) if case.group == "weighted" else None
    return WindowTree(WINDOW_PANES), Query(**case.fields, max_patterns=MAX_PATTERNS), weights


def _mine_on(threads: int, tree: WindowTree, query: Query, weights: Weights | None) -> Result:
    return tree.snapshot().mine(query, weights, threads=threads)


def _to_json(result: Result) -> list[bytes]:
    return list(result.json_chunks(1_000_000))


def _pyfim_turn(
    stream: Stream, case: Case, window: list[Basket], result: Result
) -> dict[str, float]:
    """Seconds for each of pyfim's algorithms, and for each side to turn its answer into JSON."""
    filled = len(result) == case.fields.get("top_k")
    pyfim = Pyfim(window, case.fields, stream.weights, result[-1].count if filled else 1)
    seconds, sizes = {}, set()
    for name, algorithm in PYFIM_ALGORITHMS.items():
        seconds[name], found = timed(pyfim.search, algorithm)
        sizes.add(len(found))
    seconds["our JSON"], chunks = timed(_to_json, result)
    seconds["peer JSON"], theirs = timed(pyfim.finish, found)
    if len(sizes) > 1 or not timed(_same_answer, chunks, theirs, case.group == "rules")[1]:
        raise AnswersDiffer(f"pyfim on {stream.name}: {case.fields}")
    return seconds


def _same_answer(chunks: list[bytes], theirs: bytes, rules: bool) -> bool:
    key = itemgetter("antecedent", "consequent", "count") if rules else itemgetter("items", "count")
    ours = [key(pattern) for chunk in chunks for pattern in orjson.loads(chunk)]
    return ours == list(map(key, orjson.loads(theirs)))
