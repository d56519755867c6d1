"""Weighs one pattern against the baskets outside it. Evidence is a log-likelihood ratio.

A tally is four counts: the baskets examined that are in the target, all of those examined, and the
same two for the earlier panes. With recent panes alone, to be recent is to be in the target.
"""

import math
from typing import NamedTuple

from miner.jit.compiling import Array, inlined, kernel

TARGET_ONLY, RISE, TRAFFIC = range(3)
LEAST_ODDS_RATIO = 1.5  # in enough baskets, even the slightest difference is significant

_STEADY = math.log(1.2)
_SOME_EVIDENCE = 2

Tally = tuple[float, float, float, float]


class Question(NamedTuple):
    mode: int
    least_excess: float
    recent_share: float  # of the panes
    step_share: float  # how far a rise is ranked as a step in the rate, rather than as a factor


class Weight(NamedTuple):
    evidence: float  # ranks patterns
    contrast: float  # the evidence least swayed by a short history: it decides between near equals
    proof: float  # the evidence of the weakest test that a cause must pass; 0 if it is ruled out
    excess: float  # in baskets


@kernel
def weigh(tallies: Array, whole: Tally, question: Question, out: Array) -> None:
    """Write each tally's `Weight` in its column of `out`."""
    for place in range(tallies.shape[1]):
        inside = tallies[0, place], tallies[1, place], tallies[2, place], tallies[3, place]
        weight, is_part = Weight(0.0, 0.0, 0.0, 0.0), 0 < inside[1] < whole[1]
        if is_part and question.mode == TRAFFIC:
            weight = _weigh_traffic(inside, whole, question.recent_share)
        elif is_part and inside[0] and question.mode == TARGET_ONLY:
            weight = _weigh_target(inside, whole)
        elif is_part and inside[0]:
            weight = _weigh_rise(inside, whole, question.step_share)
        for field in range(len(weight)):
            out[field, place] = max(weight[field], 0)
        out[2, place] *= weight.excess >= question.least_excess


@kernel
def difference(hits: float, size: float, other_hits: float, other_size: float) -> float:
    """The evidence that two rates differ, which is half of G. Negative if the first is lower."""
    rate = (hits + other_hits) / (size + other_size)
    evidence = _surprise(hits, size, rate) + _surprise(other_hits, other_size, rate)
    return evidence if hits * other_size > other_hits * size else -evidence


@kernel
def usual_rate(hits: float, size: float, overall: float) -> float:
    """The rate that a history predicts. A good one counts for less the shorter it is."""
    return max(hits / (size + 1), (hits + 1) / (size + 1 / overall))


@kernel
def overall_rate(hits: float, size: float) -> float:
    """Never 0 or 1."""
    return (hits + 0.5) / (size + 1)


@kernel
def odds_ratio(hits: float, size: float, rate: float) -> float:
    return hits * (1 - rate) / ((size - hits) * rate)


@inlined
def _weigh_target(inside: Tally, whole: Tally) -> Weight:
    hits, size, _, _ = inside
    other_hits, other_size = whole[0] - hits, whole[1] - size
    evidence, rate = difference(hits, size, other_hits, other_size), other_hits / other_size
    is_large = odds_ratio(hits, size, rate) >= LEAST_ODDS_RATIO
    return Weight(evidence, evidence, evidence * is_large, hits - size * rate)


@inlined
def _weigh_rise(inside: Tally, whole: Tally, step_share: float) -> Weight:
    """The pattern must be worse than it was, and have risen more than the baskets outside it.

    Everything may rise at once, by a step or by a factor. The step must be refuted, and so must
    the factor if the rest rose at all: where little else fails, no factor could be.
    """
    hits, size, old_hits, old_size = inside
    other_hits, other_size = whole[0] - hits, whole[1] - size
    overall = overall_rate(whole[2], whole[3])
    usual = usual_rate(old_hits, old_size, overall)
    expected = size * usual
    other_expected = other_size * usual_rate(whole[2] - old_hits, whole[3] - old_size, overall)
    if hits <= expected or hits * other_expected <= other_hits * expected:
        return Weight(0.0, 0.0, 0.0, 0.0)
    total = expected + other_expected
    by_step = difference(
        min(hits - expected + size * total / whole[1], size),
        size,
        min(max(other_hits - other_expected + other_size * total / whole[1], 0), other_size),
        other_size,
    )
    # What is new, such as a release, lacks history. It is taken to have been like the rest.
    missing = max(size * whole[3] / whole[1] - old_size, 0)
    rise = difference(hits, size, old_hits + missing * max(usual, overall), old_size + missing)
    proof = min(by_step, rise) * (odds_ratio(hits, size, usual) >= LEAST_ODDS_RATIO)
    if (
        difference(other_hits, other_size, whole[2] - old_hits, whole[3] - old_size)
        > _SOME_EVIDENCE
    ):
        proof = min(proof, _surprise(hits, whole[0], expected / total))
    share = size * _smoothed(old_hits, old_size, overall) / total
    by_factor = _surprise(hits, whole[0], share) if share * whole[0] < hits else 0.0
    return Weight(by_factor + step_share * (by_step - by_factor), by_step, proof, hits - expected)


@inlined
def _smoothed(hits: float, size: float, overall: float) -> float:
    """The rate, moved toward the overall one by up to a standard error. Never 0."""
    gap, error = hits - size * overall, math.sqrt(size * overall)
    return overall + math.copysign(abs(gap) - error, gap) / size if abs(gap) > error else overall


@inlined
def _weigh_traffic(inside: Tally, whole: Tally, recent_share: float) -> Weight:
    """That a pattern's share rose is also that the rest's fell. Volumes tell which one moved."""
    hits, size, _, _ = inside
    other_hits, other_size = whole[0] - hits, whole[1] - size
    moved = math.log(odds_ratio(hits + 0.5, size + 1, recent_share))
    other_moved = math.log(odds_ratio(other_hits + 0.5, other_size + 1, recent_share))
    is_bystander = abs(moved) < abs(other_moved) and (size > other_size or abs(moved) < _STEADY)
    evidence = abs(difference(hits, size, other_hits, other_size)) * (not is_bystander)
    is_large = abs(moved - other_moved) >= math.log(LEAST_ODDS_RATIO)
    proof = (evidence - math.log(2)) * is_large  # either direction had its chance
    return Weight(evidence, evidence, proof, abs(hits - size * whole[0] / whole[1]))


@inlined
def _surprise(hits: float, size: float, rate: float) -> float:
    return _term(hits, size * rate) + _term(size - hits, size * (1 - rate))


@inlined
def _term(observed: float, expected: float) -> float:
    return observed * math.log(observed / expected) if observed > 0 and expected > 0 else 0.0
