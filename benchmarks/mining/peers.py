"""The peers, each used as well as we know how.

pyfim is given interned items and, for top-k, the true threshold. Its search time includes no
ordering, although ours does. rusket is given a ready matrix and returns bare arrays.
"""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

import fim
import numpy as np
import orjson

from benchmarks.datasets import Basket

Found = list[tuple[Any, ...]]

PYFIM_ALGORITHMS = {"eclat": fim.eclat, "fpgrowth": fim.fpgrowth}
_TARGETS = {"weighted": "s", "frequent": "s", "closed": "c", "maximal": "m"}


def least_count(support: float, baskets: int) -> int:
    return math.ceil(Fraction(str(support)) * baskets)


@dataclass
class Pyfim:
    """One query on one window."""

    window: list[Basket]
    fields: dict[str, Any]
    weights: dict[str, float]
    top_k_count: int

    def __post_init__(self) -> None:
        self.size = len(self.window)
        # pyfim drops the patterns that are in every basket, unless there is an empty one.
        self.baskets = [*self.window, []]
        if self.fields["kind"] == "weighted":
            self.thousandths = {item: round(weight * 1000) for item, weight in self.weights.items()}
            support = Fraction(str(self.fields["min_weighted_support"]))
            self.threshold = support * self.size * 1000
            heaviest = max(self.thousandths[item] for item in set().union(*self.window))
            self.least = math.ceil(self.threshold / heaviest)
        elif "top_k" in self.fields:
            self.least = self.top_k_count
        elif "min_count" in self.fields:
            self.least = self.fields["min_count"]
        else:
            self.least = least_count(self.fields["min_support"], self.size)

    def search(self, algorithm: Callable[..., Found]) -> Found:
        kind = self.fields["kind"]
        options = {"supp": -self.least, "zmin": self.fields.get("min_length", 1)}
        if "max_length" in self.fields:
            options["zmax"] = self.fields["max_length"]
        if kind == "rules":
            options |= {"zmin": 2, "conf": 100 * self.fields["min_confidence"]}
            return algorithm(self.baskets, target="r", report="abh", mode="o", **options)
        found = algorithm(self.baskets, target=_TARGETS[kind], report="a", **options)
        if kind != "weighted":
            return found
        weight = self.thousandths.__getitem__
        above, below = self.threshold.as_integer_ratio()
        return [
            (items, count)
            for items, count in found
            if count * below * sum(map(weight, items)) >= above * len(items)
        ]

    def finish(self, found: Found) -> bytes:
        """What was found, in the order and the JSON of a result message."""
        if self.fields["kind"] == "rules":
            return orjson.dumps(self._rules(found))
        if self.fields["kind"] == "weighted":
            return orjson.dumps(self._weighted(found))
        ordered = sorted([(-count, sorted(items)) for items, count in found])
        return orjson.dumps(
            [
                {"items": items, "count": -count, "support": -count / self.size}
                for count, items in ordered[: self.fields.get("top_k")]
            ]
        )

    def _weighted(self, found: Found) -> list[dict[str, Any]]:
        weight = self.thousandths.__getitem__
        scored = [
            (-count * sum(map(weight, items)) / (1000 * len(items)), sorted(items), count)
            for items, count in found
        ]
        return [
            {
                "items": items,
                "count": count,
                "support": count / self.size,
                "weight": -score / count,
                "weighted_count": -score,
            }
            for score, items, count in sorted(scored)
        ]

    def _rules(self, found: Found) -> list[dict[str, Any]]:
        scored = [
            (-count * self.size / (body * head), -count, sorted(antecedent), consequent, body)
            for consequent, antecedent, count, body, head in found
        ]
        return [
            {
                "antecedent": antecedent,
                "consequent": consequent,
                "count": -count,
                "support": -count / self.size,
                "confidence": -count / body,
                "lift": -lift,
            }
            for lift, count, antecedent, consequent, body in sorted(scored)
        ]


class Rusket:
    """rusket's FP-growth kernel on one thread, over one window."""

    def __init__(self, window: list[Basket]) -> None:
        os.environ["RAYON_NUM_THREADS"] = "1"  # read when its pool starts
        from rusket._rusket import fpgrowth_from_csr

        self.kernel = fpgrowth_from_csr
        self.names = sorted(set().union(*window))
        column = {item: number for number, item in enumerate(self.names)}.__getitem__
        self.starts = np.cumsum([0, *map(len, window)], dtype=np.int32)
        self.columns = np.array(
            [number for basket in window for number in sorted(map(column, basket))], np.int32
        )

    def search(self, least: int) -> tuple[Any, Any, Any]:
        return self.kernel(self.starts, self.columns, len(self.names), least, None)

    def counts(self, found: tuple[Any, Any, Any]) -> dict[tuple[str, ...], int]:
        counts, starts, columns = (array.tolist() for array in found)
        items = [self.names[column] for column in columns]
        patterns = (tuple(sorted(items[start:end])) for start, end in pairwise(starts))
        return dict(zip(patterns, counts, strict=True))
