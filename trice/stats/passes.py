"""The interval for the difference between two pass rates, over clusters.

Resampling can't see a loss that no sampled cluster shows. So each side imagines one more cluster,
wholly broken for the lower bound and wholly mended for the upper, and takes a quantile of the
clusters' mean under weights that are uniform on the simplex. This is Gaffke's bound for the mean of
a bounded variable. Where clusters are either unharmed or wholly broken, it is Clopper-Pearson's.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

from trice.stats.intervals import TAIL, Bounds

_STEP = 0.04
"""Of the logarithmic grid on which a characteristic function is integrated."""
_ROUNDING = 1e-6

_Counts = frozenset[tuple[tuple[float, float], int]]
"""How many clusters have each difference and size."""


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


def may_hold(clusters: Sequence[tuple[int, int]], least: float, tail: float) -> bool:
    """False only where the interval surely reaches below `least`. It is far quicker to tell."""
    return all(_chance_below(each)(least - _ROUNDING) <= tail for each in _weightings(clusters))


def _low(clusters: Sequence[tuple[int, int]], tail: float) -> float:
    return min(_quantile(each, tail) for each in _weightings(clusters))


def _weightings(clusters: Sequence[tuple[int, int]]) -> set[_Counts]:
    """A loss hides neither in one large cluster nor in many small ones: both weightings count."""
    usual = sum(pairs for _, pairs in clusters) / len(clusters)
    alike = Counter((net / pairs, 1.0) for net, pairs in clusters)
    by_size = Counter((net / pairs, pairs / usual) for net, pairs in clusters)
    return {frozenset(alike.items()), frozenset(by_size.items())}


@lru_cache(maxsize=1024)
def _quantile(clusters: _Counts, tail: float) -> float:
    """By bisection, since the chance is flat far out in the tail."""
    kinds = _with_broken(clusters)
    weights = math.fsum(size * count for _, size, count in kinds)
    low, high = -1.0, math.fsum(math.prod(kind) for kind in kinds) / weights
    chance_below = _chance_below(clusters)
    while high - low > 1e-10:
        middle = (low + high) / 2
        low, high = (middle, high) if chance_below(middle) < tail else (low, middle)
    return low


def _with_broken(clusters: _Counts) -> list[tuple[float, float, int]]:
    counts = Counter(dict(clusters)) + Counter([(-1.0, 1.0)])
    return [(*kind, count) for kind, count in sorted(counts.items())]


def _chance_below(clusters: _Counts) -> Callable[[float], float]:
    """The chance that the weighted mean is below a value `t`.

    It is when a sum of exponential variables, each times its cluster's size * (difference - t), is
    below zero. Gil-Pelaez's inversion gives that chance with no sampling.
    """
    import numpy as np

    differences, sizes, counts = np.array(_with_broken(clusters)).T
    grid = np.exp(np.arange(-24, 2 + 24 / min(counts.sum(), 12), _STEP))

    def chance(value: float) -> float:
        factors = sizes * (differences - value)
        mean, norm = (counts * factors).sum(), math.sqrt((counts * factors**2).sum())
        # Far out in a tail the integrand swings faster than the grid, and the answer is plain.
        if abs(mean) >= 7 * norm:
            return float(mean < 0)
        scaled = grid[:, None] * (factors / norm)
        phase = (np.arctan(scaled) * counts).sum(1)
        size = np.exp(-0.5 * (np.log1p(scaled**2) * counts).sum(1))
        return 0.5 - float((np.sin(phase) * size).sum()) * _STEP / math.pi

    return chance
