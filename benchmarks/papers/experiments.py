"""The experiments of the WFPMDS paper on our data, and the size of the FPS-tree's error.

Each gives the rows of one table, header first.
"""

from collections.abc import Iterator, Sequence
from statistics import median

from benchmarks import streams
from benchmarks.mining.cases import Stream
from benchmarks.mining.races import AnswersDiffer
from benchmarks.papers.fps_tree import FpsTree
from benchmarks.papers.wfpmds import Bound, Wfpmds
from benchmarks.timing import milliseconds, timed
from miner import Query, Weights, WindowTree

Rows = Iterator[Sequence[object]]

PANE_BASKETS = 10_000
WEIGHTED_SUPPORT = 0.002


def candidates(sparse: Sequence[Stream]) -> Rows:
    """How many patterns each bound has to test, on the first window of three panes."""
    yield "stream", "threshold", "GMAXW", "LMAXW", "mean weight", "answer"
    for stream in sparse:
        baskets = stream.baskets[: 3 * PANE_BASKETS]
        paper = Wfpmds(3, stream.weights)
        for pane in streams.cut(baskets, 3):
            paper.slide(pane)
        for support in (stream.weighted_supports.high, stream.weighted_supports.high / 4):
            threshold = support * len(baskets)
            sizes = [len(paper.candidates(threshold, bound)) for bound in Bound]
            sizes.append(len(paper.mine(threshold, Bound.MEAN)))
            yield stream.name, f"{support:.2%}", *(f"{size:,}" for size in sizes)


def phases(stream: Stream) -> Rows:
    """Time to build the first window, to slide, and to mine, as the window grows."""
    yield "window", "miner", "construction, ms", "update, ms", "mining, ms", "nodes or bytes"
    for panes, size in ((2, 10_000), (4, 10_000), (4, 20_000)):
        ring = streams.cut(stream.baskets, len(stream.baskets) // size) * 2
        threshold = WEIGHTED_SUPPORT * panes * size
        query = Query(kind="weighted", min_weighted_count=threshold)
        paper, ours = Wfpmds(panes, stream.weights), WindowTree(panes)
        weights = Weights(stream.weights)
        built = {tree: sum(timed(tree.slide, p)[0] for p in ring[:panes]) for tree in (paper, ours)}
        turns = {paper: [], ours: []}
        for pane in ring[panes : panes + 3]:
            update, (mining, expected) = timed(paper.slide, pane)[0], timed(paper.mine, threshold)
            turns[paper].append((update, mining))
            update, (mining, result) = timed(ours.slide, pane)[0], timed(ours.mine, query, weights)
            turns[ours].append((update, mining))
            if {pattern.items: pattern.count for pattern in result} != expected:
                raise AnswersDiffer(f"WFPMDS on {stream.name}, {panes} panes of {size}")
        for name, tree, held in (
            ("WFPMDS", paper, f"{sum(map(len, paper.tree.links.values())):,} nodes"),
            ("panemine", ours, f"{ours.snapshot().nbytes / 1e6:.2f} MB"),
        ):
            seconds = built[tree], *map(median, zip(*turns[tree], strict=True))
            yield f"{panes} x {size:,}", name, *map(milliseconds, seconds), held


def fps_errors(every: Sequence[Stream]) -> Rows:
    """The FPS-tree's top 100 of lengths 2 to 4 against the true one, on two panes of 1,500."""
    yield "stream", "in the true top 100", "and with the right count"
    for stream in every:
        paper, ours = FpsTree(2), WindowTree(2)
        for pane in streams.cut(stream.baskets[:3000], 2):
            paper.slide(pane)
            ours.slide(pane)
        result = ours.mine(Query(kind="closed", top_k=100, min_length=2, max_length=4))
        true = {pattern.items: pattern.count for pattern in result}
        read = dict(paper.top_k(100, 2, 4))
        yield stream.name, len(read.keys() & true.keys()), len(read.items() & true.items())
