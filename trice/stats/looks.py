"""How an error is spread over the looks of a run that may stop early.

Each look may spend the share of the error that its new pairs are of all the pairs (Lan and DeMets's
linear spending). Later looks see the earlier pairs again, so each can use a wider tail than its own
share. That tail comes from following a normal random walk through the looks.
"""

import math
from functools import lru_cache

_CELLS = 300
_UNSAVED = 0.02
_DIGITS = 4
"""A tail is rounded to so many significant digits, so that all processors agree on it."""


@lru_cache(maxsize=256)
def tails_at(sizes: tuple[int, ...], error: float, from_size: int = 0) -> tuple[float, ...]:
    """For each look, the tail of a one-sided bound such that, over all the looks, any of those
    bounds misses the truth with a chance of `error`. `sizes` has the pairs seen by each look.

    Looks before `from_size` keep nearly all their shares for the first look that reaches it.
    """
    import numpy as np
    from scipy.optimize import brentq
    from scipy.special import ndtr

    # Where the walks that have not yet crossed a bound stand, and the chance of each place.
    places, chances = np.zeros(1), np.ones(1)

    def spent_by(size: int) -> float:
        return error * size / sizes[-1] * (1 if size >= from_size else _UNSAVED)

    def overspent(bound: float, share: float, allowed: float) -> float:
        return float(chances @ ndtr((places - bound) / math.sqrt(share))) - allowed

    tails = []
    for before, size in zip((0, *sizes), sizes, strict=False):
        share, spread = (size - before) / sizes[-1], math.sqrt(size / sizes[-1])
        bound = brentq(overspent, 0, 10, args=(share, spent_by(size) - spent_by(before)))
        tails.append(float(f"{ndtr(-bound / spread):.{_DIGITS}g}"))
        edges = np.linspace(-5 * spread, bound, _CELLS + 1)
        chances = np.diff(ndtr((edges[:, None] - places) / math.sqrt(share)) @ chances)
        places = (edges[1:] + edges[:-1]) / 2
    return tuple(tails)
