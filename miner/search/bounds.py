"""When a branch cannot hold a pattern worth reporting.

Weights are floats here. The floor is set a little low, and what lands near it is settled exactly
after the search.
"""

import math

from miner.jit.compiling import Array, inlined
from miner.search.state import BY_WEIGHT, Record, Root, weight_with

_UNREACHABLE_COUNT = 2.0**31


@inlined
def is_promising(root: Root, candidates: Array, frame: Record, index: int) -> bool:
    """Whether the branch of this candidate could reach the floor and the least length."""
    goal, candidate = root.goal[0], candidates[index]
    if frame.length + 1 + index - frame.first < goal.shortest:
        return False
    if not goal.is_weighted:
        return bool(candidate.count >= goal.floor)
    weight = weight_with(root, frame, candidate.item)
    if goal.is_by_heaviest:
        return bool(candidate.count * weight >= goal.floor)
    others = candidates[frame.first : index]
    return _can_weigh(root, others, weight, frame.length + 1, goal.floor / candidate.count)


@inlined
def _can_weigh(root: Root, others: Array, weight: float, length: int, mean: float) -> bool:
    """Whether a pattern of this total weight could reach the mean, by adding some of `others`.

    It does when its items' surpluses over that mean add up to zero or more.
    """
    goal = root.goal[0]
    surplus, missing = weight - mean * length, goal.shortest - length
    if surplus >= 0 and missing <= 0:
        return True
    gain, best_gain, least_loss, room = 0.0, 0.0, mean, goal.longest - length
    for read in range(len(others)):
        change = root.items[others[len(others) - 1 - read].item].weight - mean
        if change >= 0:
            best_gain, missing = max(best_gain, change), missing - 1
            gain += change
        else:
            least_loss = min(least_loss, -change)
        if goal.order == BY_WEIGHT and (change < 0 or read >= room):
            break  # the rest are lighter
        if (missing <= 0 and surplus + min(gain, best_gain * room) >= 0) or read > goal.scan_limit:
            return True  # or it would take too long to rule out
    return bool(surplus + min(gain, best_gain * room) - max(missing, 0) * least_loss >= 0)


@inlined
def least_count(root: Root, others: Array, frame: Record) -> int:
    """The count below which extending the frame's pattern with any of `others` is no use."""
    goal = root.goal[0]
    if goal.is_maximal or goal.floor <= 0:
        return int(goal.least)
    needed = goal.floor
    if goal.is_by_heaviest:
        needed /= frame.weight  # the others are lighter
    elif goal.is_weighted:
        needed = min(needed / _greatest_mean(root, others, frame), _UNREACHABLE_COUNT)
    return max(int(goal.least), math.ceil(needed))


@inlined
def _greatest_mean(root: Root, others: Array, frame: Record) -> float:
    """A bound on the mean weight of every proper extension of the frame's pattern."""
    goal, heaviest = root.goal[0], 0.0
    for other in others[max(0, len(others) - 1) if goal.order == BY_WEIGHT else 0 :]:
        heaviest = max(heaviest, root.items[other.item].weight)
    if heaviest * frame.length > frame.weight:
        added = min(len(others), goal.longest - frame.length)
    else:
        added = max(1, goal.shortest - frame.length)
    return float((frame.weight + added * heaviest) / (frame.length + added))
