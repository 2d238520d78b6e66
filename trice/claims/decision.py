"""Adopt, reject or undecided. The rules are these, in this order:

1. A rehearsal, or a count of context files, decides nothing. Nor does part of a first wave.
2. Reject where the 95% interval puts the saving under `min_saving`, or the loss of pass rate past
   the margin. These use what was observed, so that no outage can reject a variant.
3. Adopt where nothing stands in the way, and the lower bounds show that the bill fell, also on the
   tasks that both solved, and that the pass rate held. These have doubt set against the variant.
4. Adoption also needs `Setup.fewest_tasks`, and the same fall with every task weighted alike.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import variance
from typing import Literal

from trice.claims.doubt import Views, evened, output_rose
from trice.claims.figures import pass_change, saving_in, unit_passes, unit_sums
from trice.claims.pairs import DIGITS, Pair, by_unit
from trice.claims.settling import Outlook, log_ratio, size_to_settle
from trice.claims.setup import Setup
from trice.formats.decision import (
    Bounds,
    Decision,
    Dominant,
    Grounds,
    Interval,
    Obstacle,
    Scope,
    estimate_of,
)
from trice.formats.suite import Measure
from trice.stats.intervals import TAIL, log_ratio_variance, narrowest_saving, t_quantile
from trice.stats.passes import may_hold

MOST_UNKNOWN = 0.05
"""Of the planned pairs that may be missing, and of one side's tokens that may lack a price."""

Bill = Literal["fell", "saves_too_little", "open"]
Passes = Literal["held", "fell", "open"]


def decision_of(grounds: Grounds | None) -> Decision:
    if grounds is None:
        return "undecided"
    if grounds.bill == "saves_too_little" or grounds.passes == "fell":
        return "reject"
    shown = grounds.bill == "fell" and grounds.passes == "held"
    return "adopt" if shown and not grounds.obstacles else "undecided"


def decide(setup: Setup, pairs: Sequence[Pair], views: Views) -> Decision:
    """`decision_of` the grounds. Most looks decide nothing, and that takes few of the figures."""
    is_possible = pairs and (_may_reject(setup, pairs, views) or may_adopt(setup, views))
    return decision_of(grounds_of(setup, pairs, views)) if is_possible else "undecided"


def may_adopt(setup: Setup, views: Views) -> bool:
    """False only where an adoption is out of the question."""
    if len(pairs := views.cautious) < setup.fewest_tasks:
        return False
    sums = unit_sums(views.measure, pairs, setup.scope)
    low = narrowest_saving(sums, setup.lower(setup.saving_tail).tail).low if sums else None
    return (low or 0) > 0 and may_hold(
        unit_passes(pairs, setup.scope), -setup.margin, setup.lower(setup.pass_tail).tail
    )


def _may_reject(setup: Setup, pairs: Sequence[Pair], views: Views) -> bool:
    sums, tail = unit_sums(views.measure, views.known, setup.scope), setup.method().upper_tail
    high = narrowest_saving(sums, tail).high if sums else None
    if high is not None and high < setup.min_saving:
        return True
    if -sum(pair.pass_difference for pair in pairs) <= setup.margin * len(pairs):
        return False
    return may_hold([(-net, n) for net, n in unit_passes(pairs, setup.scope)], setup.margin, tail)


def grounds_of(setup: Setup, pairs: Sequence[Pair], views: Views) -> Grounds:
    """There must be a pair."""
    measure, scope, method = views.measure, setup.scope, setup.method()
    saving, difference = saving_in(measure, views.known, method), pass_change(pairs, method)
    solved = saving_in(measure, [pair for pair in views.known if pair.both_solved], method)
    with_doubt = saving_in(measure, views.cautious, method)
    bounds = _bounds(setup, measure, views.cautious, views.cautious)
    missing = setup.pairs - sum(pair.measured for pair in pairs)

    obstacles = list(_obstacles(setup, views, missing, saving, solved))
    bill, passes = _bill(setup, saving, bounds), _passes(setup, difference, bounds)
    if setup.rehearsal or setup.context_only or (setup.look and not setup.look.number):
        bill = passes = "open"
    elif "unpriced" in obstacles or "other_model" in obstacles:
        bill = "open"
    elif not obstacles and views.cautious != views.known and not _clear(setup, bounds):
        obstacles += ["doubt"] if _clear(setup, _bounds(setup, measure, views.known, pairs)) else []
    tasks = len({pair.task for pair in pairs})
    is_shown = (bill, passes) == ("fell", "held")
    if is_shown and not obstacles and views.output_may_have_risen:
        obstacles.append("doubt")
    if is_shown and not obstacles and not _fell_evenly(setup, views):
        obstacles.append("uneven_replicates")
    if is_shown and not obstacles and tasks < setup.fewest_tasks:
        obstacles.append("few_tasks")

    sums, nets = unit_sums(measure, views.known, scope), unit_passes(pairs, scope)
    amounts = [round(math.fsum(each[index] for each in sums), DIGITS) for index in (0, 1)]
    outlook = Outlook(
        units=len(nets),
        tasks=tasks,
        saving=estimate_of(saving),
        both_solved_saving=estimate_of(solved),
        both_solved_share=sum(pair.both_solved for pair in pairs) / len(pairs),
        bill_variance=_bill_variance(sums, saving, method.tail),
        pass_difference=difference.estimate if difference else 0,
        pass_variance=round(variance(n / size for n, size in nets), DIGITS) if nets[1:] else None,
        cost=sum(amounts) * len(pairs) / len(views.known) if measure == "cost" and sums else None,
    )
    alone = replace(setup, chances=1, look=None)
    is_open = bill != "saves_too_little" and passes != "fell" and not (is_shown or obstacles)
    return Grounds(
        measure=measure,
        units=outlook.units,
        tasks=outlook.tasks,
        amounts={"trice": amounts[0], "baseline": amounts[1]},
        saving=saving,
        both_solved_saving=outlook.both_solved_saving,
        dearer_tasks=sum(own > other for own, other in unit_sums(measure, views.known, "tasks")),
        dominant=_dominant(views.known, sums, scope),
        bounds=bounds,
        bill=bill,
        passes=passes,
        obstacles=tuple(obstacles),
        missing_pairs=missing,
        saving_with_doubt=estimate_of(with_doubt),
        bill_variance=outlook.bill_variance,
        pass_variance=outlook.pass_variance,
        to_settle=size_to_settle(outlook, alone) if is_open or "few_tasks" in obstacles else None,
    )


def _dominant(
    known: Sequence[Pair], sums: Sequence[tuple[float, float]], scope: Scope
) -> Dominant | None:
    """Among fewer than six units, a third is no great share."""
    if len(sums) < 6:
        return None
    own, other = map(math.fsum, zip(*sums, strict=True))
    names = [
        unit[0].task if scope == "tasks" else unit[0].cluster for unit in by_unit(known, scope)
    ]
    share, name, (top, bottom) = max(
        (max(each[0] / own, each[1] / other), name, each)
        for name, each in zip(names, sums, strict=True)
    )
    if share <= 1 / 3 or bottom >= other:
        return None
    without = round(1 - (own - top) / (other - bottom), DIGITS)
    return Dominant(unit=name, share=round(share, DIGITS), saving_without=without)


def _bill_variance(
    sums: Sequence[tuple[float, float]], saving: Interval | None, tail: float
) -> float | None:
    """Where a heavy tail has widened the interval, more tasks cure only part of that."""
    if not saving or saving.low is None:
        return None
    found, count = log_ratio_variance(sums), len(sums)
    # A bootstrap of fewer units than these is wide from their fewness, which more tasks cure.
    if count >= 10:
        reach = log_ratio(saving.low) - log_ratio(saving.estimate)
        implied = count * (reach / t_quantile(count - 1, tail)) ** 2
        found = max(found, math.sqrt(found * implied))
    return round(found, DIGITS)


def _bounds(
    setup: Setup, measure: Measure, billed: Sequence[Pair], graded: Sequence[Pair]
) -> Bounds:
    solved = [pair for pair in billed if pair.both_solved]
    return Bounds(
        saving=_low(saving_in(measure, billed, setup.lower(setup.saving_tail))),
        both_solved_saving=_low(saving_in(measure, solved, setup.lower(TAIL))),
        pass_difference=_low(pass_change(graded, setup.lower(setup.pass_tail))),
    )


def _low(interval: Interval | None) -> float | None:
    return interval.low if interval else None


def _bill(setup: Setup, saving: Interval | None, bounds: Bounds) -> Bill:
    if saving and saving.high is not None and saving.high < setup.min_saving:
        return "saves_too_little"
    return "fell" if _fell(bounds) else "open"


def _passes(setup: Setup, difference: Interval | None, bounds: Bounds) -> Passes:
    if difference and difference.high is not None and difference.high < -setup.margin:
        return "fell"
    return "held" if _held(setup, bounds) else "open"


def _fell(bounds: Bounds) -> bool:
    return (bounds.saving or 0) > 0 and (bounds.both_solved_saving or 0) > 0


def _fell_evenly(setup: Setup, views: Views) -> bool:
    """The bill must fall for the tasks, and not only for those that were run most often."""
    even = evened(views.cautious)
    return even is views.cautious or _fell(_bounds(setup, views.measure, even, views.cautious))


def _held(setup: Setup, bounds: Bounds) -> bool:
    return bounds.pass_difference is not None and bounds.pass_difference >= -setup.margin


def _clear(setup: Setup, bounds: Bounds) -> bool:
    return _fell(bounds) and _held(setup, bounds)


def _obstacles(
    setup: Setup, views: Views, missing: int, saving: Interval | None, solved: Interval | None
) -> Iterator[Obstacle]:
    if setup.no_effect and setup.alike < setup.tasks:
        yield "no_effect"
    if setup.rehearsal:
        yield "rehearsal"
    if setup.context_only:
        yield "context_only"
    if setup.alike == setup.tasks:
        yield "same_as_baseline"
    if setup.model_changed:
        yield "model_changed"
    if missing > MOST_UNKNOWN * setup.pairs:
        yield "incomplete"
    if views.unpriced_share > MOST_UNKNOWN:
        yield "unpriced"
    if setup.other_model and views.measure == "input_tokens":
        yield "other_model"
    if saving and saving.estimate > 0:
        if views.measure == "input_tokens" and output_rose(views.known, with_waste=False):
            yield "output_rose"
        if solved and solved.high is not None and solved.high <= 0:
            yield "dearer_where_solved"
