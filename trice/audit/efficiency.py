"""The list of signals, and the efficiency score. The default weights were chosen, not fitted."""

from collections.abc import Mapping

from trice.audit import prose, waste
from trice.audit.signal import SignalResult, weighted_mean
from trice.audit.steps import Run
from trice.formats.audit import Efficiency

WEIGHTS: dict[str, float] = {
    "redundancy": 0.17,
    "loops": 0.13,
    "tool_accuracy": 0.13,
    "reasoning_depth": 0.10,
    "novelty": 0.10,
    "context_reuse": 0.10,
    "observation_share": 0.06,
    "compression": 0.03,
    # Diagnostics. They give findings, and count only where a weights file says so.
    "utilisation": 0,
    "decisions": 0,
    "goal_advancement": 0,
    "drift": 0,
    "verbosity": 0,
    "hedging": 0,
    "restating": 0,
    "focus": 0,
    "grounding": 0,
}


def read_signals(run: Run) -> tuple[dict[str, SignalResult], float | None]:
    """Run every signal. Return their results by name, and the path entropy."""
    novelty, context_reuse = waste.output_signals(run)
    goal_advancement, focus, entropy = prose.goal_signals(run)
    return {
        "redundancy": waste.redundancy(run),
        "loops": waste.loops(run),
        "tool_accuracy": waste.tool_accuracy(run),
        "reasoning_depth": prose.reasoning_depth(run),
        "novelty": novelty,
        "context_reuse": context_reuse,
        "observation_share": waste.observation_share(run),
        "compression": prose.compression(run),
        "utilisation": waste.utilisation(run),
        "decisions": waste.decisions(run),
        "goal_advancement": goal_advancement,
        "drift": prose.drift(run),
        "verbosity": prose.verbosity(run),
        "hedging": prose.hedging(run),
        "restating": prose.restating(run),
        "focus": focus,
        "grounding": waste.grounding(run),
    }, entropy


def efficiency_of(
    results: Mapping[str, SignalResult],
    entropy: float | None,
    weights: Mapping[str, float],
    long_enough: bool,
) -> Efficiency:
    """Weigh the signals into one score.

    A share of two or three steps says little, so a run that is not `long_enough` gets no scores.
    """
    scores = {name: result.score if long_enough else None for name, result in results.items()}
    score, signals = weighted_mean(scores, WEIGHTS | dict(weights))
    return Efficiency(score=score, signals=signals, path_entropy=entropy)
