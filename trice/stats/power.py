"""The chance that an interval will clear its threshold, by normal approximation."""

import math
from bisect import bisect_left
from collections.abc import Callable
from statistics import NormalDist

from trice.stats.intervals import TAIL, t_quantile
from trice.stats.passes import unseen_loss

POWER = 0.8
MOST_CLUSTERS = 10_000


def chance_of_estimate(gap: float, variance: float, clusters: int) -> float:
    """That a mean whose true value is `gap` above a threshold comes out above it."""
    if variance <= 0:
        return float(gap >= 0)
    return NormalDist().cdf(gap / math.sqrt(variance / clusters))


def chance_of_bound(gap: float, variance: float, clusters: int, tail: float = TAIL) -> float:
    """That its lower bound does too."""
    reach = t_quantile(clusters - 1, tail) * math.sqrt(variance / clusters)
    return chance_of_estimate(gap - reach, variance, clusters)


def chance_of_pass_bound(gap: float, variance: float, clusters: int, tail: float = TAIL) -> float:
    """The imagined broken cluster moves the mean, and adds to its spread."""
    shift = 1 / (clusters + 1)
    sampled = NormalDist().inv_cdf(1 - tail) * math.sqrt(variance / clusters)
    spread = math.hypot(sampled, unseen_loss(clusters, tail) - shift)
    return chance_of_estimate(gap - shift - spread, variance, clusters)


def fewest_without_loss(margin: float, tail: float) -> int:
    """The equal clusters that rule out a loss of `margin` when no pair disagrees."""
    return math.ceil(math.log(tail) / math.log(1 - margin))


def clusters_needed(chance: Callable[[int], float], fewest: int) -> int | None:
    """None where even `MOST_CLUSTERS` would not give enough power."""
    counts = range(fewest, MOST_CLUSTERS + 1)
    index = bisect_left(counts, True, key=lambda clusters: chance(clusters) >= POWER)
    return counts[index] if index < len(counts) else None
