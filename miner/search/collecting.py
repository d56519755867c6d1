"""What is kept of the patterns that a walk reports, and how that raises its floor."""

import math

import numpy as np

from miner.budget import Budget
from miner.jit.vectors import LANES
from miner.search.found import PatternBlock, as_block, merged

_SMALLEST_BLOCK, _FIRST_BLOCK, _LARGEST_BLOCK = 128, 1 << 14, 1 << 17
_TIES_TOLERATED = 4096
_BELOW_ANY_WEIGHT = 1e-200

# The least JSON that a pattern takes: {"items":[],"count":1,"support":1.0}, and "a", an item.
_PATTERN_BYTES, _ITEM_BYTES = 36, 4


class Collector:
    """Keeps every pattern."""

    _growth = 1  # how many times its own size the memory that a pattern leads to is

    def __init__(self, floor: float, budget: Budget) -> None:
        self.floor = floor
        self.blocks: list[PatternBlock] = []
        self.patterns = 0
        self._budget = budget
        self._bytes = 0

    def block_size(self) -> int:
        return min(max(self.patterns, _FIRST_BLOCK), _LARGEST_BLOCK)

    def add(self, block: PatternBlock) -> None:
        if len(block.records):
            self.blocks.append(block)
            self.patterns += len(block.records)
            self._bytes += block.nbytes
            self._budget.check_memory(self._bytes * self._growth)

    def has_enough(self) -> bool:
        return False


class EvidenceCollector(Collector):
    """Keeps every pattern, for the further counts and tests that rules and contrasts need.

    It has enough once it holds more than `most`.
    """

    _growth = 3

    def __init__(self, floor: float, budget: Budget, most: float = math.inf) -> None:
        super().__init__(floor, budget)
        self._most = most

    def has_enough(self) -> bool:
        return self.patterns > self._most


class AnswerCollector(Collector):
    """Keeps every pattern, and gives up once those that score `certain` are too many."""

    def __init__(self, floor: float, certain: float, budget: Budget) -> None:
        super().__init__(floor, budget)
        self._certain, self._counted, self._json_bytes = certain, 0, 0

    def add(self, block: PatternBlock) -> None:
        records = block.records
        if self._certain == self.floor:
            patterns, items = len(records), len(block.items) - LANES
        else:
            lengths = records["length"][records["score"] >= self._certain]
            patterns, items = len(lengths), int(lengths.sum())
        self._counted += patterns
        self._json_bytes += patterns * _PATTERN_BYTES + items * _ITEM_BYTES
        self._budget.check_answer(self._counted, self._json_bytes)
        super().add(block)


class FirstK(Collector):
    """Keeps the first k patterns, or a few more."""

    def __init__(self, floor: float, k: int, budget: Budget) -> None:
        super().__init__(floor, budget)
        self._k = k

    def block_size(self) -> int:
        return min(self._k, _LARGEST_BLOCK)

    def has_enough(self) -> bool:
        return self.patterns >= self._k


class TopK(Collector):
    """Keeps the k best patterns, and all that are within `slack` of the kth.

    Those ties can be astronomically many. With `may_drop_ties`, the floor then moves just past
    them, and `dropped_at` is their score.
    """

    def __init__(
        self, floor: float, k: int, slack: float, may_drop_ties: bool, budget: Budget
    ) -> None:
        super().__init__(floor, budget)
        self.kth_score: float | None = None
        self.dropped_at: float | None = None
        self._k, self._slack, self._may_drop_ties = k, slack, may_drop_ties
        self._best_scores = np.zeros(0)
        self._prune_at = 4 * k + _TIES_TOLERATED

    def block_size(self) -> int:
        wanted = self._k if self.kth_score is None else self._k // 2
        return min(max(wanted, _SMALLEST_BLOCK), _LARGEST_BLOCK)

    def add(self, block: PatternBlock) -> None:
        super().add(block)
        if not len(block.records):
            return
        scores = np.concatenate((self._best_scores, block.records["score"]))
        if len(scores) >= self._k:
            scores.partition(len(scores) - self._k)
            scores = scores[-self._k :]
            self.kth_score = float(scores[0])
            self.floor = max(self.floor, self.kth_score * (1 - self._slack))
            if self.patterns >= self._prune_at:
                self._prune(self.kth_score)
        self._best_scores = scores

    def _prune(self, kth_score: float) -> None:
        kept = as_block(*merged(self.blocks, kth_score * (1 - self._slack)))
        self.blocks, self.patterns, self._bytes = [kept], len(kept.records), kept.nbytes
        self._prune_at = max(self._prune_at, 2 * self.patterns)
        if self._may_drop_ties and self.patterns > 2 * self._k + _TIES_TOLERATED // 2:
            self.dropped_at = kth_score
            self.floor = just_above(kth_score, self._slack)


def just_above(score: float, slack: float) -> float:
    """A floor that no rounding of this score reaches."""
    return max(math.nextafter(score * (1 + 2 * slack), math.inf), _BELOW_ANY_WEIGHT)
