"""Chooses the set of causes: take the best pattern, set its baskets aside, and repeat."""

import numpy as np

from miner.causes.counting import Conjunction
from miner.causes.evidence import (
    LEAST_ODDS_RATIO,
    RISE,
    TRAFFIC,
    difference,
    odds_ratio,
    overall_rate,
    usual_rate,
)
from miner.causes.search import EXCESS_POWER, Candidate, Merit, Search, Trial, sharpness, wholeness
from miner.jit.compiling import Array

LEAST_GAIN = 0.15  # how much more a further row must explain

_LEAST_GAIN_APART = 0.02
_NEARLY_ALL = 0.95
_COVERED = 0.8
_MOST_STEPS = 20
_SYMPTOM_RATE = 0.5


class Explainer:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._searches: dict[frozenset[Conjunction], Search] = {}

    def explain(self) -> list[Candidate]:
        """The causes, strongest first.

        Taking the wholest pattern first suits one cause that hits unevenly. Taking the sharpest
        first suits several causes, which some broad pattern may span. If they share an item, even
        the sharpest pattern may span them, so its parts get a try too, provided that they leave
        nothing out. The best set wins.
        """
        sets = [self._take_in_turn(merit, []) for merit in (wholeness, sharpness)]
        if sets[1] and (part := self.without(frozenset()).worst_part(sets[1][0])):
            parts = self._take_in_turn(sharpness, [part])
            if _excess(parts) >= _NEARLY_ALL * _excess(sets[1]):
                sets.append(parts)
        causes = max(sets, key=_worth)
        if self._trial.question.mode == TRAFFIC:
            causes = [cause for cause in causes if self._moved_as_a_whole(cause, causes)]
        return self._without_covered(causes)

    def background_rate(self, causes: list[Candidate]) -> float:
        """The target's rate among the baskets examined that hold none of the causes."""
        hits, size, _, _ = self.without(frozenset(cause.pattern for cause in causes)).whole
        return hits / size

    def is_in(self, patterns: frozenset[Conjunction]) -> Array:
        """For each row, whether it holds any of the patterns."""
        counter = self._trial.counter
        holds = np.zeros(len(counter.rows.heads), bool)
        for pattern in patterns:
            holds[counter.tids(pattern)] = True
        return holds

    def without(self, patterns: frozenset[Conjunction]) -> Search:
        if patterns not in self._searches:
            is_removed = self.is_in(patterns) if patterns else None
            self._searches[patterns] = Search(self._trial, is_removed)
        return self._searches[patterns]

    def _take_in_turn(self, merit: Merit, causes: list[Candidate]) -> list[Candidate]:
        removed = frozenset(cause.pattern for cause in causes)
        for _ in range(_MOST_STEPS):
            search = self.without(removed)
            if not (best := search.best(merit)):
                break
            if always_bad := self._always_bad_part(search, best):
                removed |= {always_bad}
            elif _worth([*causes, best]) > _worth(causes):
                causes.append(best)
                removed |= {best.pattern}
            else:
                break
        return causes

    def _always_bad_part(self, search: Search, best: Candidate) -> Conjunction | None:
        """An item whose usual rate accounts for the pattern's rise, if there is one.

        So it is when a flaky endpoint gets more of a service's traffic, or moves to a new pod.
        An item that was mostly in the target is taken for a symptom, which accounts for nothing.
        """
        if self._trial.question.mode != RISE:
            return None
        hits, size, old_hits, old_size = best.tally
        overall = overall_rate(*search.whole[2:])
        alone, within = search.tallies(()), search.tallies(best.pattern)
        items = slice(self._trial.counter.terms.items)
        rates = alone[2, items] / (alone[3, items] + 1)
        most, culprit = 0.0, 0
        is_bad = (rates > LEAST_ODDS_RATIO * overall) & (rates < _SYMPTOM_RATE)
        for item in np.flatnonzero(is_bad & (within[0, items] >= hits / 4)).tolist():
            _, part, old_part_hits, old_part = within[:, item]
            expected = part * usual_rate(old_part_hits, old_part, rates[item])
            rest = usual_rate(old_hits - old_part_hits, old_size - old_part, overall)
            most, culprit = max((most, culprit), (expected + (size - part) * rest, item))
        if not most:
            return None
        history = size * search.whole[3] / search.whole[1]
        rise = difference(hits, size, most / size * history, history) / self._trial.dispersion
        stands = rise > best.cost and odds_ratio(hits, size, most / size) >= LEAST_ODDS_RATIO
        return None if stands else (culprit,)

    def _moved_as_a_whole(self, cause: Candidate, causes: list[Candidate]) -> bool:
        """When a pod's requests turn into errors, the rest of them fall. The pod has not."""
        rate = self.background_rate(causes)
        hits, size = self._trial.counter.tallies(cause.pattern)[:2, -1]
        part = cause.tally[0] - cause.tally[1] * rate
        return bool((hits - size * rate) / part >= 0.5) if part else False

    def _without_covered(self, causes: list[Candidate]) -> list[Candidate]:
        """A cause that lies almost wholly within a later one was only the worst part of that."""
        counter = self._trial.counter

        def is_covered(cause: Candidate, later: Candidate) -> bool:
            both = tuple(sorted({*cause.pattern, *later.pattern}))
            shared, own = (counter.tallies(each)[1, -1] for each in (both, cause.pattern))
            return bool(shared >= _COVERED * own)

        return [
            cause
            for place, cause in enumerate(causes)
            if not any(is_covered(cause, later) for later in causes[place + 1 :])
        ]


def _worth(causes: list[Candidate]) -> float:
    """The wholeness of the set. Each row has a price, so that a cause's fringes get none."""
    worth = wholeness(sum(c.evidence for c in causes), _excess(causes))
    for place, cause in enumerate(causes):
        if not place or not all(_are_apart(cause, earlier) for earlier in causes[:place]):
            worth /= (1 + LEAST_GAIN) ** (1 + EXCESS_POWER)
        else:
            worth /= (1 + _LEAST_GAIN_APART) ** (1 + EXCESS_POWER)
    return worth


def _excess(causes: list[Candidate]) -> float:
    return sum(cause.excess for cause in causes)


def _are_apart(cause: Candidate, earlier: Candidate) -> bool:
    """Whether it has terms all its own, and hits its baskets at least half as hard."""
    is_hard = 2 * cause.excess / cause.tally[1] >= earlier.excess / earlier.tally[1]
    return is_hard and not set(cause.pattern) & set(earlier.pattern)
