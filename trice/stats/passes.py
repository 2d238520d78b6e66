"""The interval for the difference between two pass rates, over clusters.

Resampling can't see a loss that no sampled cluster shows. So each side imagines one more cluster,
wholly broken for the lower bound and wholly mended for the upper, and takes a quantile of the
clusters' mean under weights that are uniform on the simplex. This is Gaffke's bound for the mean of
a bounded variable. Where clusters are either unharmed or wholly broken, it is Clopper-Pearson's.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from trice.stats.intervals import TAIL, Bounds

_STEP = 0.04
"""Of the logarithmic grid on which a characteristic function is integrated."""


def pass_difference(clusters: Sequence[tuple[int, int]], tail: float = TAIL) -> Bounds:
    """From each cluster's improvements less its regressions, and its number of pairs."""
    estimate = sum(net for net, _ in clusters) / sum(pairs for _, pairs in clusters)
    if len(clusters) < 2:
        return Bounds(estimate)
    mirrored = [(-net, pairs) for net, pairs in clusters]
    return Bounds(estimate, _low(clusters, tail), -_low(mirrored, tail))


def unseen_loss(clusters: int, tail: float = TAIL) -> float:
    """How far the interval reaches below zero when no pair of equal clusters disagrees."""
    return 1 - math.pow(tail, 1 / clusters)


def _low(clusters: Sequence[tuple[int, int]], tail: float) -> float:
    """A loss hides neither in one large cluster nor in many small ones: both weightings count."""
    usual = sum(pairs for _, pairs in clusters) / len(clusters)
    alike = Counter((net / pairs, 1.0) for net, pairs in clusters)
    by_size = Counter((net / pairs, pairs / usual) for net, pairs in clusters)
    return min(_quantile(frozenset(counts.items()), tail) for counts in (alike, by_size))


@lru_cache(maxsize=256)
def _quantile(clusters: frozenset[tuple[tuple[float, float], int]], tail: float) -> float:
    """`clusters` counts those with each difference and size.

    The weighted mean is below `t` when a sum of exponential variables, each times its cluster's
    size * (difference - t), is below zero. Gil-Pelaez's inversion gives that chance with no
    sampling, and bisection finds `t`.
    """
    import numpy as np

    kinds = sorted((Counter(dict(clusters)) + Counter([(-1.0, 1.0)])).items())
    differences, sizes, counts = np.array([(*kind, count) for kind, count in kinds]).T
    grid = np.exp(np.arange(-24, 2 + 24 / min(counts.sum(), 12), _STEP))
    low, high = -1.0, float(np.average(differences, weights=sizes * counts))
    while high - low > 1e-10:
        middle = (low + high) / 2
        factors = sizes * (differences - middle)
        norm = math.sqrt((counts * factors**2).sum())
        # Far out in the tail the integrand swings faster than the grid, and the answer is plain.
        chance = 0.0
        if (counts * factors).sum() < 7 * norm:
            scaled = grid[:, None] * (factors / norm)
            phase = (np.arctan(scaled) * counts).sum(1)
            size = np.exp(-0.5 * (np.log1p(scaled**2) * counts).sum(1))
            chance = 0.5 - float((np.sin(phase) * size).sum()) * _STEP / math.pi
        low, high = (middle, high) if chance < tail else (low, middle)
    return low
