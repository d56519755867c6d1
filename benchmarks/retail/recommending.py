"""`complete` against EASE, on later baskets; and `partners` against SciPy's sparse product."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from statistics import median

import numpy as np
from scipy import linalg, sparse

from benchmarks.datasets import Basket
from benchmarks.timing import milliseconds, timed
from miner import Query, WindowTree
from miner.jit.compiling import Array

PANES = 20
CARTS = 3000
CART_ITEMS = 5
EASE_PENALTIES = (50, 200, 1000)
EASE_ITEMS = 5000  # the commonest; its cost is the cube of this

Trial = tuple[str, Basket]
"""A hidden item, and some others of its basket."""

COMPLETE_HEADER = ("data", "popular", "EASE", "complete", "of EASE's", "ms", "ms after a slide")
PARTNERS_HEADER = ("data", "rows", "SciPy ms", "ms", "faster", "on one thread", "most lists led")


def window_of(baskets: Sequence[Basket]) -> WindowTree:
    window = WindowTree(panes=PANES)
    for pane in range(PANES):
        window.slide(baskets[len(baskets) * pane // PANES : len(baskets) * (pane + 1) // PANES])
    return window


def complete_row(name: str, baskets: Sequence[Basket]) -> list[str]:
    """The first four fifths of the baskets are the window, and the rest give the trials."""
    earlier, later = baskets[: len(baskets) * 4 // 5], baskets[len(baskets) * 4 // 5 :]
    counts = Counter(item for basket in earlier for item in basket)
    trials, window = _trials(later, counts), window_of(earlier)
    hits, seconds, after_slides = 0, [], []
    for hidden, cart in trials:
        took, items = timed(_completed, window, cart)
        hits += hidden in items
        seconds.append(took)
    for pane, (_, cart) in enumerate(trials[:PANES]):
        window.slide(earlier[pane::PANES])
        after_slides.append(timed(_completed, window, cart)[0])
    top = [item for item, _ in counts.most_common(10 + CART_ITEMS)]
    popular = sum(hidden in [i for i in top if i not in cart][:10] for hidden, cart in trials)
    ease = _ease_hits(earlier, counts, trials)
    rates = [f"{each / len(trials):.3f}" for each in (popular, ease, hits)]
    times = [milliseconds(median(each)) for each in (seconds, after_slides)]
    return [name, *rates, f"{hits / ease:.1%}", *times]


def partners_row(name: str, baskets: Sequence[Basket]) -> list[str]:
    window, query = window_of(baskets), Query(kind="partners")
    items = dict.fromkeys(item for basket in baskets for item in basket)
    matrix = _matrix(baskets, {item: place for place, item in enumerate(items)})
    result = window.mine(query)
    peer = min(timed(_scipy_partners, matrix)[0] for _ in range(3))
    ours, alone = (
        min(timed(window.mine, query, threads=n)[0] for _ in range(5)) for n in (None, 1)
    )
    leaders = Counter({row.item: row.partner for row in result[::-1]}.values())
    return [
        *(name, f"{len(result):,}", milliseconds(peer), milliseconds(ours)),
        *(f"{peer / ours:.1f}x", f"{peer / alone:.1f}x"),
        f"{max(leaders.values()) / leaders.total():.0%}",
    ]


def _completed(window: WindowTree, cart: Basket) -> list[str]:
    return [row.item for row in window.mine(Query(kind="complete", basket=tuple(cart)))]


def _trials(later: Sequence[Basket], known: Counter[str]) -> list[Trial]:
    random = Random(0)
    baskets = [kept for each in later if len(kept := [i for i in each if i in known]) > 1]
    orders = (random.sample(basket, len(basket)) for basket in random.choices(baskets, k=CARTS))
    return [(hidden, others[:CART_ITEMS]) for hidden, *others in orders]


def _matrix(baskets: Sequence[Basket], places: dict[str, int]) -> sparse.csr_array:
    rows = [[places[item] for item in basket if item in places] for basket in baskets]
    columns = np.array([place for row in rows for place in row], np.int32)
    bounds = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, bounds))


def _ease_hits(baskets: Sequence[Basket], counts: Counter[str], trials: list[Trial]) -> int:
    """Steck's EASE (2019), with whichever penalty does best on these very trials."""
    places = {item: place for place, (item, _) in enumerate(counts.most_common(EASE_ITEMS))}
    matrix, best = _matrix(baskets, places), 0
    gram = (matrix.T @ matrix).toarray()
    for penalty in EASE_PENALTIES:
        inverse = linalg.inv(gram + penalty * np.eye(len(gram), dtype=np.float32))
        weights, hits = np.ascontiguousarray(-inverse / np.diag(inverse)), 0
        for hidden, cart in trials:
            given = [places[item] for item in cart if item in places]
            scores = weights[given].sum(axis=0)
            scores[given] = -np.inf
            if hidden in places:  # the commoner item wins a tie
                place = places[hidden]
                ahead = (scores[:place] >= scores[place]).sum() + (
                    scores[place:] > scores[place]
                ).sum()
                hits += ahead < 10
        best = max(best, hits)
    return best


def _scipy_partners(matrix: sparse.csr_array) -> list[Array]:
    """Only the five highest counts of each item, unsorted: less than `partners` gives."""
    pairs = matrix.T.tocsr() @ matrix
    best = []
    for item in range(pairs.shape[0]):
        row = slice(pairs.indptr[item], pairs.indptr[item + 1])
        others, counts = pairs.indices[row], pairs.data[row]
        best.append(others[np.argpartition(counts, -6)[-6:]] if len(others) > 6 else others)
    return best
