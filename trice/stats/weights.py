"""Bounds on a ratio of two sums that stay sound far out in the tail, where early looks need them.

As for the pass rate, the clusters get weights that are uniform on the simplex, and one more cluster
is imagined. Bills have no limit, so it is as extreme as the sample suggests: it adds to one side
alone as much as the most extreme cluster stands out. The chance of a weighted ratio comes from a
saddlepoint approximation, so nothing is sampled.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtri

_WORST_BLOW_UP = 20
"""Times the usual ratio. A blow-up beyond this is taken for one of this size."""
_WORST_NOISE = 6
"""Times the usual ratio. Noise beyond this would hide blow-ups, and is no excuse."""
_FEW_CLUSTERS = 300
"""Past these, the sample itself begins to show what blow-ups cost, so the imagined one shrinks."""
_TINY = 0.1
"""The share of amounts that are too small for a ratio to them to mean much."""
_NO_SPREAD = 1e-9

Floats = NDArray[np.float64]


def log_ratio_reach(
    sums: Sequence[tuple[float, float]], tail: float, most: float
) -> tuple[float, float]:
    """How far below and above its estimate the log of first sums over second sums may be.

    Neither is more than `most`.
    """
    tops, bottoms = np.array(sorted(sums)).T
    tops, bottoms = tops / tops.mean(), bottoms / bottoms.mean()
    extreme = float(np.abs(tops - bottoms).max())
    if extreme < _NO_SPREAD:
        return 0, 0
    blow_up = _blow_up(tops, bottoms)
    return (
        _reach(bottoms, tops, extreme, tail, most),
        _reach(tops, bottoms, max(extreme, blow_up), tail, most),
    )


def _blow_up(tops: Floats, bottoms: Floats) -> float:
    """What the worst blow-up that was seen would add if it struck a cluster where the money is.

    It may have struck only small ones so far. Noise alone makes ratios as extreme in one direction
    as in the other, so only what goes beyond the other direction counts.
    """

    def worst(these: Floats, those: Floats) -> float:
        return float((these / np.maximum(those, np.quantile(those, _TINY))).max())

    usual = float(np.median(tops / bottoms))
    noise = min(worst(bottoms, tops) * usual, _WORST_NOISE)
    beyond_noise = min(worst(tops, bottoms) / usual, _WORST_BLOW_UP) - noise
    size_by_money = float(bottoms @ bottoms) / len(bottoms)
    return beyond_noise * size_by_money * min(1, _FEW_CLUSTERS / len(bottoms))


def _reach(tops: Floats, bottoms: Floats, imagined: float, tail: float, most: float) -> float:
    """The log ratio that the weighted sums pass with a chance of `tail`. Both average one."""
    tops, bottoms, wanted = np.append(tops, imagined), np.append(bottoms, 0), -ndtri(tail)

    def surplus(log_ratio: float) -> float:
        return float(_deviate(tops - math.exp(log_ratio) * bottoms) - wanted)

    low, high = 0.0, min(wanted * float(np.linalg.norm(tops - bottoms)) / len(tops), most)
    while surplus(high) < 0:
        if high == most:
            return most
        low, high = high, min(2 * high, most)
    return float(brentq(surplus, low, high, xtol=1e-12))


def _deviate(factors: Floats) -> float:
    """The normal deviate of the chance that exponential variables times `factors` sum to over zero.

    This is Barndorff-Nielsen's r*. It is zero where that chance is about a half or more.
    """
    factors = factors / factors.max()
    if factors.sum() > -0.1 * math.sqrt(factors @ factors):
        return 0
    saddle = brentq(lambda s: (factors / (1 - s * factors)).sum(), 0, 1 - 0.5 / len(factors))
    tilted = factors / (1 - saddle * factors)
    root = math.sqrt(2 * np.log1p(-saddle * factors).sum())
    return root + math.log(saddle * math.sqrt(tilted @ tilted) / root) / root
