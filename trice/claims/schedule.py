"""When a run that stops early looks at its results. That follows from the plan's size alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

from trice.claims.setup import Look
from trice.formats.plan import PlannedTask

FIRST_WAVE = 10
_SMALLEST_WAVE = 5
_GROWTH = 1.2
_CLOSE = 1.08
"""A look this near before one that must be taken would spend error, and spare hardly anything."""


class Schedule(NamedTuple):
    sizes: tuple[int, ...]
    """The pairs that each look has seen."""
    tasks: int

    @classmethod
    def of(cls, tasks: int, pairs: int) -> Self:
        """There is a look when every task has run once, and one at the end."""
        sizes, size = [], FIRST_WAVE
        for end in sorted({tasks, pairs}):
            while size * _CLOSE < end:
                sizes.append(size)
                size = _after(size)
            sizes.append(end)
            size = max(_after(end), FIRST_WAVE)
        return cls(tuple(sizes), tasks)

    @classmethod
    def for_tasks(cls, tasks: Sequence[PlannedTask]) -> Self:
        return cls.of(len(tasks), sum(task.replicates for task in tasks))

    def look(self, number: int) -> Look:
        return Look(self.sizes, number, self.tasks)

    def seen_by(self, number: int) -> int:
        return self.sizes[number - 1] if number else 0

    def likely_pairs(self, *chances: Sequence[float], after: int = 0) -> float:
        """The pairs to expect past the look `after`, of a condition that runs in a wave whenever
        any of several variants does. Each of those has a chance of running in each wave.
        """
        return math.fsum(
            (self.seen_by(index + 1) - self.seen_by(index)) * (1 - math.prod(1 - c for c in own))
            for index, own in enumerate(zip(*chances, strict=True))
            if index >= after
        )


def _after(size: int) -> int:
    return max(int(size * _GROWTH), size + _SMALLEST_WAVE)
