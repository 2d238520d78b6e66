"""How many tasks an adoption takes. That grows with the number of variants."""

import math

from trice.claims.schedule import Schedule
from trice.claims.setup import Look, Setup
from trice.formats.suite import Suite
from trice.stats.power import fewest_without_loss

_USUAL_MARGIN: float = Suite.model_fields["margin"].default


def fewest_tasks(variants: int, margin: float = _USUAL_MARGIN) -> int:
    """With fewer, not even a variant that never loses a task can be adopted."""
    setup = _setup(variants, margin)
    return max(setup.fewest_tasks, fewest_without_loss(margin, setup.pass_tail))


def default_tasks(variants: int) -> int:
    """Real agents disagree. So many leave room for a variant to win two tasks and lose two."""
    return math.ceil(fewest_tasks(variants) * 5 / 3)


def pairs_to_adopt(suite: Suite) -> int | None:
    """The trials that each condition runs before a variant can be adopted. None if none can be."""
    variants, tasks = len(suite.variants), len(suite.tasks)
    if tasks < (fewest := fewest_tasks(variants, suite.margin)):
        return None
    schedule = Schedule.of(tasks, pairs := pairs_of(suite))
    for number, size in enumerate(schedule.sizes if suite.stop_early else (), 1):
        if size >= max(fewest, _setup(variants, suite.margin, schedule.look(number)).fewest_tasks):
            return size
    return pairs


def pairs_of(suite: Suite) -> int:
    return sum(task.over(suite).replicates for task in suite.tasks)


def _setup(variants: int, margin: float, look: Look | None = None) -> Setup:
    """Only these three bear on the number of tasks."""
    return Setup(0, 0, "metered", target=0, margin=margin, chances=variants, look=look)
