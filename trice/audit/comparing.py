"""Compare two traces: their scores, flags and tokens, and where they diverge."""

from collections.abc import Mapping

from trice.audit.divergence import divergence, outcome_change
from trice.audit.scoring import audit_run
from trice.audit.steps import Run, run_of
from trice.formats.audit import Change, Comparison, Measure, Settings
from trice.formats.trace import Trace


def compare(first: Trace, second: Trace, settings: Settings | None = None) -> Comparison:
    """Say how the second run differs from the first. Raises `InputError` if one is empty."""
    runs = run_of(first), run_of(second)
    diverged = divergence(*runs)
    settings = settings or Settings()
    floor = settings.min_steps
    # Both or neither get an efficiency score, so that the two totals are made of the same parts.
    if min(len(run.steps) for run in runs) < floor:
        floor = max(len(run.steps) for run in runs) + 1
    settings = settings.model_copy(update={"replay": False, "min_steps": floor})
    before, after = (audit_run(run, settings) for run in runs)
    recorded = _is_fully_counted(first) and _is_fully_counted(second)
    old, new = (before.tokens, after.tokens) if recorded else (r.estimated_tokens for r in runs)
    change = outcome_change(first, second)
    had, has = ([flag.id for flag in audit.health.flags] for audit in (before, after))
    return Comparison(
        score=_change(before.score, after.score),
        signals=_changes(before.efficiency.signals, after.efficiency.signals),
        dimensions=_changes(before.health.dimensions, after.health.dimensions),
        resolved=tuple(flag for flag in had if flag not in has),
        new=tuple(flag for flag in has if flag not in had),
        outcomes=(before.outcome, after.outcome),
        outcome_change=(
            "unknown"
            if change is None
            else "worse"
            if change < 0
            else "better"
            if change
            else "same"
        ),
        steps=_change(before.steps, after.steps),
        tokens=_change(old, new),
        token_source="recorded" if recorded else "estimated",
        saving=1 - new / old if recorded and old and change is not None and change >= 0 else None,
        divergence=diverged,
        actions=(_action_text(runs[0], diverged.t_star), _action_text(runs[1], diverged.t_star)),
    )


def _is_fully_counted(trace: Trace) -> bool:
    """Whether every reply has a count. One without would be mistaken for a saving."""
    replies = [message for message in trace.all_messages if message.role == "assistant"]
    is_counted = trace.usage is not None or all(r.total_tokens is not None for r in replies)
    return is_counted and not trace.output_is_partial


def _change(before: float | None, after: float | None) -> Change:
    change = None if before is None or after is None else round(after - before, 1)
    return Change(before=before, after=after, change=change)


def _changes(before: Mapping[str, Measure], after: Mapping[str, Measure]) -> dict[str, Change]:
    return {name: _change(measure.score, after[name].score) for name, measure in before.items()}


def _action_text(run: Run, number: int | None) -> str | None:
    """Describe the action of a step, or return None if the run has no such step."""
    if number is None or number > len(run.steps):
        return None
    action = run.steps[number - 1].action
    return (
        f"{action.tool} {' '.join(action.target[:160].split())}" if action else "a reply, no action"
    )
