"""Finds the best pattern in the baskets that no cause has taken yet: a beam search."""

import math
from collections.abc import Callable, Iterable
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from miner.causes.counting import Conjunction, TermCounter, parents
from miner.causes.evidence import Question, Tally, Weight, difference, weigh
from miner.jit.compiling import Array

EXCESS_POWER = 2.0

# Terms' costs share this chance of a false cause among all patterns, whatever the target. It is a
# loose bound: evidence e is reached by chance about a tenth as often as exp(-e).
_FALSE_ALARMS = 0.02
_WIDEST, _NARROWEST = 16, 4
_BASKETS_A_BEAM = 1_000_000  # in more baskets, a cause's single items stand out sooner


class Candidate(NamedTuple):
    """A weighed pattern. The cost of its terms is already taken off its evidence and contrast."""

    pattern: Conjunction
    tally: Tally
    evidence: float
    contrast: float
    excess: float
    cost: float
    is_proven: bool


Figure = TypeVar("Figure", float, Array)
Merit = Callable[[float, float], float]


def sharpness(evidence: float, excess: float) -> float:
    """Highest for the baskets that are hit hardest."""
    return evidence


def wholeness(evidence: Figure, excess: Figure) -> Figure:
    """Highest for a pattern that also holds most of the excess."""
    whole: Figure = evidence * excess**EXCESS_POWER
    return whole


class Trial(NamedTuple):
    """What all the searches of one query share."""

    counter: TermCounter
    question: Question
    dispersion: float
    longest: int


class Search:
    def __init__(self, trial: Trial, is_removed: Array | None) -> None:
        self._trial, self._is_removed = trial, is_removed
        self._costs = np.append(trial.counter.terms.table["cost"], 0)
        self.whole: Tally = tuple(self.tallies(())[:, -1].tolist())
        baskets = self.whole[1] + self.whole[3]
        self._width = int(np.clip(_BASKETS_A_BEAM // max(baskets, 1), _NARROWEST, _WIDEST))
        self._seen: dict[Conjunction, Candidate] = {}
        self._children: dict[Conjunction, list[Candidate]] = {}

    def tallies(self, pattern: Conjunction) -> Array:
        return self._trial.counter.tallies(pattern, self._is_removed)

    def best(self, merit: Merit) -> Candidate | None:
        """A proven pattern that no adding, dropping or swapping of one term improves.

        Each of its terms brings more evidence than it costs.
        """
        beam: list[Conjunction] = [()]
        while beam and len(beam[0]) < self._trial.longest:
            beam = self._most_promising(self._expand(beam))
        padded: set[Conjunction] = set()
        while proven := [c for c in self._seen.values() if c.is_proven and c.pattern not in padded]:
            best = min(proven, key=lambda c: (-merit(c.evidence, c.excess), c.pattern))
            neighbours = [*parents(best.pattern), best.pattern]
            if any(pattern not in self._children for pattern in neighbours):
                self._expand(neighbours)
            elif all(best.contrast > self._seen[p].contrast for p in parents(best.pattern) if p):
                return best
            else:
                padded.add(best.pattern)
        return None

    def worst_part(self, cause: Candidate) -> Candidate | None:
        """The cause with one more term, if that picks out a part that is clearly worse."""

        def gap(part: Candidate) -> float:
            hits, size = part.tally[:2]
            evidence = difference(hits, size, cause.tally[0] - hits, cause.tally[1] - size)
            return evidence / self._trial.dispersion - part.cost

        parts = [part for part in self._expand([cause.pattern]) if part.is_proven and gap(part) > 0]
        return max(parts, key=gap, default=None)

    def _most_promising(self, candidates: Iterable[Candidate]) -> list[Conjunction]:
        """Half by sharpness and half by wholeness. Aliases take one place between them."""
        distinct = list({c.tally: c for c in sorted(candidates, reverse=True)}.values())
        sharp = sorted(distinct, key=lambda c: (-c.evidence, c.pattern))
        whole = sorted(distinct, key=lambda c: (-wholeness(c.evidence + c.cost, c.excess), c))
        mixed = dict.fromkeys(c.pattern for pair in zip(sharp, whole, strict=True) for c in pair)
        return list(mixed)[: self._width]

    def _expand(self, patterns: list[Conjunction]) -> Iterable[Candidate]:
        """The patterns' best children."""
        new = [pattern for pattern in patterns if pattern not in self._children]
        self._trial.counter.prepare(new)
        for pattern in new:
            self._trial.counter.budget.check_time()
            itself, *self._children[pattern] = self._weigh_family(pattern)
            self._seen.update((c.pattern, c) for c in (itself, *self._children[pattern]))
        return chain.from_iterable(map(self._children.__getitem__, patterns))

    def _weigh_family(self, pattern: Conjunction) -> list[Candidate]:
        """The pattern itself, then its best children."""
        counter, question, dispersion, longest = self._trial
        tallies = self.tallies(pattern)
        weights = np.empty((len(Weight._fields), tallies.shape[1]))
        weigh(tallies, self.whole, question, weights)
        costs, excess = self._costs + self._costs[list(pattern)].sum(), weights[-1]
        gross = weights[0] / dispersion
        evidence, contrast, proof = weights[:-1] / dispersion - costs
        # The costs count a pattern once for each order of its terms.
        proof[:-1] += math.log(len(pattern) + 1)
        proof += math.lgamma(len(pattern) + 1)
        is_proven = (proof >= -math.log(_FALSE_ALARMS)) & (evidence > 0)

        # Of a field's nested ranges, only the likeliest in each direction goes on.
        likeliest = [run.start + int(contrast[run].argmax()) for run in counter.terms.ranges]
        terms = np.append(np.arange(counter.terms.items), np.array(likeliest, int))
        narrows = (tallies[1, terms] < tallies[1, -1]) & np.isfinite(costs[terms])
        terms = terms[narrows & (gross[terms] > 0) & (len(pattern) < longest)]

        def top(scores: Array, size: int) -> set[int]:
            return set(terms[np.argsort(-scores[terms], kind="stable")[:size]].tolist())

        def candidate(column: int, whole: Conjunction) -> Candidate:
            figures = np.array([each[column] for each in (evidence, contrast, excess, costs)])
            tally = tuple(tallies[:, column].tolist())
            return Candidate._make((whole, tally, *figures.tolist(), bool(is_proven[column])))

        proven = np.where(is_proven, evidence, 0)
        chosen = top(evidence, self._width) | top(wholeness(gross, excess), self._width)
        chosen |= top(proven, 1) | top(wholeness(proven, excess), 1)
        children = [candidate(term, tuple(sorted((*pattern, term)))) for term in sorted(chosen)]
        return [candidate(-1, pattern), *children]
