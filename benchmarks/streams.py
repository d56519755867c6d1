"""Seeded streams of baskets, and weights for their items."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import Basket

Numbers = NDArray[np.int64]


def shop(baskets: int, seed: int = 0, products: int = 5000) -> list[Basket]:
    """Sparse baskets of about 9 items: a long tail of products, and bundles bought in part."""
    random = np.random.default_rng(seed)
    bundles = _long_tail(random, products, 1000 * 8).reshape(-1, 8)
    chance = random.uniform(0.6, 0.95, (len(bundles), 1)) * (
        np.arange(8) < random.integers(2, 9, (len(bundles), 1))
    )
    buyers = np.repeat(np.arange(baskets), random.poisson(1.2, baskets))
    bought = _long_tail(random, len(bundles), len(buyers))
    purchase, place = np.nonzero(random.random((len(buyers), 8), np.float32) < chance[bought])
    browsers = np.repeat(np.arange(baskets), random.geometric(0.22, baskets))
    return _gather(
        np.concatenate([buyers[purchase], browsers]),
        np.concatenate(
            [bundles[bought[purchase], place], _long_tail(random, products, len(browsers))]
        ),
        [f"p{number}" for number in random.permutation(products)],
    )


def logs(baskets: int, seed: int = 0, fields: int = 24) -> list[Basket]:
    """Dense baskets of `field=value` items, which depend on the service that wrote the line."""
    random = np.random.default_rng(seed)
    services, values = 12, 8
    usual = np.minimum(random.geometric(0.7, (services, fields)), values) - 1
    strays = random.random((baskets, fields)) < random.uniform(0.02, 0.4, fields)
    value = np.where(
        strays,
        random.integers(0, values, (baskets, fields)),
        usual[_long_tail(random, services, baskets)],
    )
    return _gather(
        np.repeat(np.arange(baskets), fields),
        (value + np.arange(fields) * values).ravel(),
        [f"f{field}={value}" for field in range(fields) for value in range(values)],
    )


def log_normal_weights(baskets: Iterable[Basket], seed: int = 0) -> dict[str, float]:
    """A weight of three decimals for each item: from 0.1 to 0.9, and most of them low."""
    items = sorted(set().union(*baskets))
    draws = np.random.default_rng(seed).lognormal(np.log(0.35), 0.4, 2 * len(items) + 20)
    kept = draws[(draws >= 0.1) & (draws <= 0.9)].round(3).tolist()
    return dict(zip(items, kept[: len(items)], strict=True))


def cut(baskets: list[Basket], panes: int) -> list[list[Basket]]:
    """That many panes of equal size."""
    size = len(baskets) // panes
    return [baskets[pane * size : (pane + 1) * size] for pane in range(panes)]


def _long_tail(random: np.random.Generator, choices: int, draws: int) -> Numbers:
    popularity = 1 / np.arange(5, choices + 5)
    return random.choice(choices, draws, p=popularity / popularity.sum())


def _gather(basket_numbers: Numbers, item_numbers: Numbers, names: list[str]) -> list[Basket]:
    pairs = np.sort(basket_numbers * len(names) + item_numbers)
    owners, numbers = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(names))
    items = np.array(names, dtype=object)[numbers].tolist()
    starts = [0, *np.cumsum(np.bincount(owners)).tolist()]
    return [items[start:end] for start, end in pairwise(starts)]
