"""The one axis on which all variants' bills stand, in the page and in the chart for a paper.

It is logarithmic, so that half and double are equally far from no change. The cheaper end is on
the left. It holds every estimate, but no interval may stretch it by more than a factor of two:
those of a run that stops early can reach a hundred times the bill.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from trice.formats.decision import Interval

CLIPPED = "An arrowhead means that the interval goes on past the edge. The figures give its ends."
_REACH = math.log(2)
_FURTHEST = math.log(30)
_LEAST_GAP = 0.19
_TICKS = (0, 0.5, -1, 0.75, -3, 0.9, -9, 0.25, -0.5, -0.25, 0.1, -0.1)
"""Savings, with the roundest first."""


class Mark(NamedTuple):
    """One interval. Every place is a share of the axis's length, from its left end."""

    estimate: float
    left: float | None
    right: float | None
    runs_off_left: bool
    runs_off_right: bool


class Axis(NamedTuple):
    ticks: list[tuple[float, str, str]]
    """Each has its place and two lines of words. The first is no change."""
    worth_adopting: float
    marks: list[Mark | None]
    note: str
    """It says so if an interval was clipped."""


def axis_for(savings: Sequence[Interval | None], min_saving: float, less: str) -> Axis:
    known = [each for each in savings if each]
    held = [_log(value) for value in (0, min_saving, *(each.estimate for each in known))]
    least, most = max(min(held), -_FURTHEST), min(max(held), _FURTHEST)
    ends = [_log(end) for each in known for end in (each.low, each.high) if end is not None]
    low, high = max(min([least, *ends]), least - _REACH), min(max([most, *ends]), most + _REACH)
    room = (high - low) * 0.03 + 0.02

    def exact(saving: float) -> float:
        return (_log(saving) - low + room) / (high - low + 2 * room)

    def place(saving: float) -> float:
        return round(min(max(exact(saving), 0), 1), 4)

    def mark(saving: Interval) -> Mark:
        if saving.low is None or saving.high is None:
            estimate = saving.estimate
            return Mark(place(estimate), None, None, exact(estimate) < 0, exact(estimate) > 1)
        left, right = saving.high, saving.low
        runs_off = exact(left) < 0, exact(right) > 1
        return Mark(place(saving.estimate), place(left), place(right), *runs_off)

    ticks: list[tuple[float, str, str]] = []
    for saving in _TICKS:
        at = exact(saving)
        if 0 <= at <= 1 and all(abs(at - taken) >= _LEAST_GAP for taken, *_ in ticks):
            words = f"{abs(saving):.0%}", "more" if saving < 0 else less
            ticks.append((place(saving), *(words if saving else ("no", "change"))))
    marks = [mark(each) if each else None for each in savings]
    is_clipped = any(each and (each.runs_off_left or each.runs_off_right) for each in marks)
    return Axis(ticks, place(min_saving), marks, CLIPPED * is_clipped)


def _log(saving: float) -> float:
    return math.log(max(1 - saving, 1e-12))
