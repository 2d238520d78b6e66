"""Five dimensions of a run's health, each 100 less its penalties, and the flags behind them."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import get_args

from trice.audit.signal import SignalResult, weighted_mean
from trice.audit.steps import Run
from trice.formats.audit import Flag, Health, Outcome, Severity
from trice.formats.trace import EventKind, Trace

WEIGHTS: dict[str, float] = {
    "reliability": 0.35,
    "efficiency": 0.20,
    "retrieval": 0.20,
    "tool_discipline": 0.15,
    "context": 0.10,
}

_FLAGS: dict[str, tuple[Severity, str, str]] = {
    "run_failed": ("critical", "the run failed", "Read its last steps, and the failed calls"),
    "run_partial": ("high", "the run stopped short", "Raise its limits, or narrow the task"),
    "model_errors": ("high", "model calls failed", "Check rate limits, and retry with a wait"),
    "failed_calls": ("medium", "tool calls failed", "Check those tools' schemas and messages"),
    "many_tokens": ("medium", "over a million tokens were used", "Try a history policy"),
    "high_cost": ("medium", "the run cost over $5", "Try a history policy, and check the cache"),
    "dense_calls": ("low", "one reply made over 20 tool calls", "Batch them in one tool"),
    "no_entry_point": ("high", "the retrieval entry point went unused", "Name it in the prompt"),
    "deprecated_file": ("critical", "a deprecated file was used", "Remove it, or forbid it"),
    "fallback_search": ("high", "retrieval fell back on search", "Index what it looked for"),
    "timeouts": ("high", "calls timed out", "Shorten the work, or raise the time limit"),
    "loop": ("high", "the agent went round in a loop", "Tell it when to stop trying"),
    "retries": ("low", "calls needed a second try", "Make the tool's description exact"),
    "redundant_calls": ("low", "steps were repeated", "Tell it to reuse earlier results"),
    "context_full": ("critical", "the context was over 90% full", "Shorten prompts and outputs"),
    "context_high": ("medium", "the context was over 70% full", "Shorten prompts and outputs"),
    "context_warning": ("medium", "the harness warned of its context", "Shorten outputs"),
    "compaction": ("medium", "the conversation was compacted", "Shorten outputs as they arrive"),
}


def outcome_of(trace: Trace) -> Outcome | None:
    """Return a grader's verdict if there is one, and otherwise the way that the run ended."""
    return trace.ending if trace.passed is None else "passed" if trace.passed else "failed"


def health_of(
    run: Run, results: Mapping[str, SignalResult], tokens: int, weights: Mapping[str, float]
) -> Health:
    """Score each dimension, weigh them into one score, and list the flags, the worst first."""
    check = _HealthCheck(run, results)
    scores = {
        "reliability": check.reliability(),
        "efficiency": check.efficiency(tokens),
        "retrieval": check.retrieval(),
        "tool_discipline": check.tool_discipline(),
        "context": check.context(),
    }
    floored = {name: None if score is None else max(0, score) for name, score in scores.items()}
    score, dimensions = weighted_mean(floored, WEIGHTS | dict(weights))
    flags = sorted(check.flags, key=lambda flag: get_args(Severity).index(flag.severity))
    return Health(score=score, dimensions=dimensions, flags=tuple(flags))


class _HealthCheck:
    """Scores the dimensions of one run, and collects the flags that they raise.

    A dimension is None if the trace records nothing that bears on it.
    """

    def __init__(self, run: Run, results: Mapping[str, SignalResult]) -> None:
        self.flags: list[Flag] = []
        self._run, self._results = run, results
        self._starts = [step.index for step in run.steps]
        self._calls = sum(step.action is not None for step in run.steps)

    def reliability(self) -> float | None:
        """Take off points for failures.

        A failed run loses 50 and a partial one 25. The share of tool calls that failed loses up to
        40, and each failed model call 10.
        """
        outcome, last = outcome_of(self._run.trace), [len(self._run.steps)]
        failed = self._flag("reliability", "run_failed", last * (outcome in ("failed", "error")))
        partial = self._flag("reliability", "run_partial", last * (outcome == "partial"))
        errors = self._flag("reliability", "model_errors", self._event_steps("model_error"))
        mistakes = self._flag("reliability", "failed_calls", self._finding_steps("tool_accuracy"))
        if outcome is None and not errors and self._results["tool_accuracy"].score is None:
            return None
        return 100 - 50 * failed - 25 * partial - 10 * errors - 40 * self._share_of_calls(mistakes)

    def efficiency(self, tokens: int) -> float | None:
        """Take off points for size.

        Each tenfold of tokens above 10,000, or of recorded cost above 10 cents, loses about 20,
        whichever is worse. A reply with over 20 tool calls loses 10.
        """
        trace, last = self._run.trace, [len(self._run.steps)]
        cost = trace.cost or 0
        crowded = [
            s.number for s in self._run.steps if len(trace.messages[s.index].tool_calls) > 20
        ]
        dense = self._flag("efficiency", "dense_calls", crowded)
        self._flag("efficiency", "many_tokens", last * (tokens > 10**6))
        self._flag("efficiency", "high_cost", last * (cost > 5))
        if not tokens and not cost:
            return None
        return 100 - 20 * math.log10(1 + max(tokens / 10_000, cost / 0.1)) - 10 * bool(dense)

    def retrieval(self) -> float | None:
        """Take off points for poor retrieval, where it was recorded.

        Not using the entry point loses 50, a deprecated file 30, and a fallback search 20.
        """
        deprecated = self._flag(
            "retrieval", "deprecated_file", self._event_steps("deprecated_file")
        )
        fallback = self._flag(
            "retrieval", "fallback_search", searches := self._event_steps("fallback_search")
        )
        if not (deprecated or fallback or self._event_steps("retrieval")):
            return None
        instead = (
            []
            if self._event_steps("retrieval")
            else searches or self._event_steps("deprecated_file")
        )
        unused = self._flag("retrieval", "no_entry_point", instead)
        return 100 - 50 * bool(unused) - 30 * bool(deprecated) - 20 * bool(fallback)

    def tool_discipline(self) -> float | None:
        """Take off points for repeated calls.

        The share of calls that were repeats loses up to 100, and that of corrections up to 50. Each
        timeout loses 10.
        """
        timeouts = self._flag("tool_discipline", "timeouts", self._event_steps("timeout"))
        looped = self._flag("tool_discipline", "loop", self._finding_steps("loops"))
        retries = self._flag("tool_discipline", "retries", self._finding_steps("decisions"))
        repeats = self._flag(
            "tool_discipline", "redundant_calls", self._finding_steps("redundancy")
        )
        if not self._calls:
            return None
        return 100 - 100 * self._share_of_calls(looped + repeats + retries / 2) - 10 * timeouts

    def context(self) -> float | None:
        """Take off points for a full context window, where that was recorded.

        Each percentage point of use above 50% loses 1, each warning 10, and each compaction 15.
        """
        events = self._run.trace.events
        peak = max((e.value or 0 for e in events if e.kind == "context_pressure"), default=None)
        if peak and peak > 70:
            name, above = ("context_full", 90) if peak > 90 else ("context_high", 70)
            self._flag("context", name, self._event_steps("context_pressure", above))
        warnings = self._flag("context", "context_warning", self._event_steps("context_warning"))
        compactions = self._flag("context", "compaction", self._event_steps("compaction"))
        if peak is None and not (warnings or compactions):
            return None
        return 100 - max(0, (peak or 0) - 50) - 10 * warnings - 15 * compactions

    def _flag(self, dimension: str, name: str, steps: Sequence[int]) -> int:
        """Raise the flag if there are any `steps`, and return their number."""
        if steps:
            severity, detail, suggestion = _FLAGS[name]
            flag = Flag(
                id=name,
                severity=severity,
                dimension=dimension,
                steps=tuple(dict.fromkeys(steps)),
                detail=detail,
                suggestion=suggestion,
            )
            self.flags.append(flag)
        return len(steps)

    def _event_steps(self, kind: EventKind, above: float = -1) -> list[int]:
        """List the steps at which events of this kind were recorded."""
        return [
            max(1, bisect_left(self._starts, event.after))
            for event in self._run.trace.events
            if event.kind == kind and (event.value or 0) > above
        ]

    def _finding_steps(self, signal: str) -> list[int]:
        """List the steps in which a signal found something."""
        return [each.step.number for each in self._results[signal].occurrences]

    def _share_of_calls(self, count: float) -> float:
        """Return a count as a share of the run's tool calls."""
        return min(1, count / max(1, self._calls))
