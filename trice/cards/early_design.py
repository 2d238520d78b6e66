"""The part of the design card that prices a run with --stop-early: likely, and at the most."""

import math
from dataclasses import replace
from typing import NamedTuple

from trice.claims.schedule import Schedule
from trice.claims.settling import (
    Outlook,
    chance_of_adopting,
    chance_of_rejecting,
    chances_of_waves,
    outlook_of,
)
from trice.claims.setup import Setup
from trice.claims.wording import about_dollars, counting
from trice.formats.decision import Size
from trice.formats.summary import Summary
from trice.stats.power import POWER

_STEP = 1.1
_MOST_STEPS = 8


class EarlyDesign(NamedTuple):
    tasks: int
    expected: float
    greatest: float
    measure: str

    def in_words(self) -> str:
        def amount(value: float) -> str:
            is_priced = self.measure == "cost"
            return (
                about_dollars(value) if is_priced else f"about {round(value, -3):,.0f} input tokens"
            )

        return (
            f"With --stop-early on {counting(self.tasks, 'task')}, expect {amount(self.expected)}, "
            f"and {amount(self.greatest)} at the most."
        )


def tasks_with_looks(outlook: Outlook, setup: Setup, size: Size) -> int:
    """Looks spend some of the error, so the same power takes more tasks than a fixed `size`."""
    chance, tasks = (
        chance_of_adopting if size.decision == "adopt" else chance_of_rejecting,
        size.tasks,
    )
    for _ in range(_MOST_STEPS):
        schedule = Schedule.of(tasks := math.ceil(tasks * _STEP), tasks)
        at_end = replace(setup, look=schedule.look(len(schedule.sizes)))
        if chance(outlook, at_end, round(size.units * tasks / size.tasks)) >= POWER:
            break
    return tasks


def early_design(summary: Summary, setup: Setup, tasks: int, replicates: float) -> EarlyDesign:
    """For the variants of the pilot that have a bill, or else for those with a token count."""
    found = [(c, c.grounds) for c in summary.comparisons.values() if c.grounds and c.grounds.saving]
    found = [each for each in found if each[1].measure == "cost"] or found
    schedule = Schedule.of(tasks, round(tasks * replicates))
    chances, expected, greatest = [], 0.0, 0.0
    for comparison, grounds in found:
        outlook = outlook_of(comparison)
        assert outlook
        chances.append(chances_of_waves(outlook, comparison.pairs, setup, schedule))
        price = grounds.amounts["trice"] / comparison.pairs
        expected += price * schedule.likely_pairs(chances[-1])
        greatest += price * schedule.sizes[-1]
    baseline = max(grounds.amounts["baseline"] / each.pairs for each, grounds in found)
    expected += baseline * schedule.likely_pairs(*chances)
    greatest += baseline * schedule.sizes[-1]
    return EarlyDesign(tasks, round(expected, 4), round(greatest, 4), found[0][1].measure)
