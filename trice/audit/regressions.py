"""For one task of an experiment, find where each regression diverged from its baseline."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from trice.audit.divergence import divergence
from trice.audit.steps import Run, run_of
from trice.context.history import HistoryPolicy
from trice.context.history.replay import hidden_at
from trice.formats.audit import Divergences, HiddenPart, NoiseFloor, Regression
from trice.formats.trace import Trace

MAX_FLOOR_RUNS = 20


class Graded(NamedTuple):
    """A trial's trace and its verdict."""

    trace: Trace
    """As the agent sent it, before any history policy."""
    passed: bool


def divergences_of(
    baseline: Mapping[int, Graded], variant: Mapping[int, Graded], policy: HistoryPolicy | None
) -> Divergences:
    """Compare each regression with its baseline, and with the baselines' own spread.

    Both mappings are by replicate. A regression is a pair in which only the baseline passed.
    `policy` is the variant's history policy.
    """
    runs = {replicate: _run(trial) for replicate, trial in sorted(baseline.items())}
    floor = _floor([run for run in runs.values() if run.steps][:MAX_FLOOR_RUNS])
    regressions = [
        _regression(replicate, run, _run(variant[replicate]), floor, policy)
        for replicate, run in runs.items()
        if baseline[replicate].passed and replicate in variant and not variant[replicate].passed
    ]
    return Divergences(floor=floor, regressions=tuple(regressions))


def _run(trial: Graded) -> Run:
    return run_of(trial.trace.model_copy(update={"passed": trial.passed}))


def _floor(runs: Sequence[Run]) -> NoiseFloor | None:
    """Measure how far the baseline replicates are from each other. None for fewer than two."""
    found = [divergence(*pair) for pair in combinations(runs, 2)]
    if not found:
        return None
    return NoiseFloor(
        pairs=len(found),
        mean_d_norm=fmean(pair.d_norm for pair in found),
        max_d_norm=max(pair.d_norm for pair in found),
        earliest_t_star=min((pair.t_star for pair in found if pair.t_star), default=None),
    )


def _regression(
    replicate: int,
    baseline: Run,
    variant: Run,
    floor: NoiseFloor | None,
    policy: HistoryPolicy | None,
) -> Regression:
    if not (baseline.steps and variant.steps):
        return Regression(replicate=replicate, divergence=None, above_floor=None, hidden=())
    diverged = divergence(baseline, variant)
    # If the run has no step at the divergence, its last request is the one that mattered.
    number = min(diverged.t_star or len(variant.steps), len(variant.steps))
    return Regression(
        replicate=replicate,
        divergence=diverged,
        above_floor=floor and diverged.d_norm > floor.max_d_norm,
        hidden=_hidden(variant, number, policy) if policy else (),
    )


def _hidden(run: Run, number: int, policy: HistoryPolicy) -> tuple[HiddenPart, ...]:
    """List what the policy had shortened in the request that led to a step."""
    starts = [step.index for step in run.steps]
    answered = {step.result_index: step.number for step in run.steps}
    return tuple(
        HiddenPart(
            step=answered.get(part.index) or bisect_right(starts, part.index),
            kind=part.kind,
            size=part.size,
            shown_size=part.shown_size,
        )
        for part in hidden_at(run.trace, policy, starts[number - 1])
    )
