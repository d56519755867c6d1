"""A query asked after every slide of a long window, against the slide and a fresh search."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import mean
from typing import Any

from benchmarks import streams
from benchmarks.datasets import Basket
from benchmarks.mining.races import AnswersDiffer
from benchmarks.timing import markdown_table, milliseconds, timed
from miner import Query, Weights, WindowTree

PANES, PANE_BASKETS, SLIDES, SLIDES_A_CHECK = 200, 5000, 100, 20
_TOP = {"top_k": 1000, "min_length": 2}
_RULES = {"top_k": 1000, "min_confidence": 0.5, "max_length": 5}


def _drifting(baskets: int) -> list[Basket]:
    """Over the timed slides, a shop with other habits takes over, and then comes a burst."""
    panes = streams.cut(streams.shop(baskets), PANES + SLIDES)
    others = streams.cut(streams.shop(SLIDES * PANE_BASKETS, seed=1), SLIDES)
    for slide, (pane, other) in enumerate(zip(panes[PANES:], others, strict=True)):
        pane[: slide * PANE_BASKETS // SLIDES // 4] = other[: slide * PANE_BASKETS // SLIDES // 4]
        if 60 <= slide < 70:
            pane[::5] = [[*basket, "gift", "card", "ribbon"] for basket in pane[::5]]
    return [basket for pane in panes for basket in pane]


_STREAMS: dict[str, tuple[Callable[[int], list[Basket]], float]] = {
    "shop": (streams.shop, 0.002),
    "shop, drifting": (_drifting, 0.002),
    "logs": (partial(streams.logs, fields=12), 0.05),
}


def table() -> str:
    header = [
        "stream",
        "query",
        "slide, ms",
        "answer, ms",
        "both / slide",
        "afresh, ms",
        "kept, MB",
    ]
    return markdown_table(header, [row for name in _STREAMS for row in _rows(name)])


def _rows(name: str) -> Iterator[list[object]]:
    """Means over all the timed slides, so that they include learning the patterns."""
    generate, support = _STREAMS[name]
    baskets = timed(generate, (PANES + SLIDES) * PANE_BASKETS)[1]
    panes = streams.cut(baskets, PANES + SLIDES)
    weights = Weights(streams.log_normal_weights(baskets))
    kinds: dict[Any, dict[str, Any]] = {"closed": _TOP, "weighted": _TOP}
    for kind, fields in (kinds | {"rules": _RULES | {"min_support": support}}).items():
        tree, query = WindowTree(PANES), Query(kind=kind, **fields)
        for pane in panes[:PANES]:
            tree.slide(pane)
        tree.mine(query, weights)
        slides, answers, afresh = [], [], []
        for number, pane in enumerate(panes[PANES:]):
            slides.append(timed(tree.slide, pane)[0])
            seconds, result = timed(tree.mine, query, weights)
            answers.append(seconds)
            if number % SLIDES_A_CHECK == SLIDES_A_CHECK - 1:
                # Another query, to the window. Its second run starts from its own first.
                twin = query.model_copy(update={"timeout_seconds": 100 + number})
                tree.mine(twin, weights)
                seconds, expected = timed(tree.mine, twin, weights)
                afresh.append(seconds)
                if list(result) != list(expected):
                    raise AnswersDiffer(f"standing {kind} on {name}")
        slide, answer = mean(slides), mean(answers)
        times = [milliseconds(slide), milliseconds(answer), f"{1 + answer / slide:.1f}x"]
        yield [name, kind, *times, milliseconds(mean(afresh)), f"{tree.kept_bytes / 1e6:.1f}"]
