"""What a signal returns, and the arithmetic that all signals share."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from trice.audit.steps import Step
from trice.formats.audit import Measure

ZERO_AT = 0.5
"""A signal scores 0 when this share of what it looks at is waste."""

Part = Literal["call", "prose", "result"]
"""The part of a step that tokens were spent on. Each part is billed at other rates."""


class Occurrence(NamedTuple):
    """One step in which a signal found waste, and the tokens that this cost."""

    step: Step
    tokens: int
    detail: str
    earlier: Step | None = None
    part: Part = "call"


class SignalResult(NamedTuple):
    """A signal's score from 0 to 100, which is None if the trace gave it nothing to look at."""

    score: float | None
    occurrences: list[Occurrence]


UNSCORED = SignalResult(None, [])


def score_waste(waste: float, whole: float, found: list[Occurrence]) -> SignalResult:
    """Score `waste` as a share of `whole`: none of it gives 100, and half or more gives 0."""
    return SignalResult(100 * max(0, 1 - waste / whole / ZERO_AT), found) if whole else UNSCORED


def wasted_prose(step: Step, share: float, detail: str) -> Occurrence:
    """Count a share of a step's prose as waste: once as output, and again in each later request."""
    tokens = round(share * len(step.prose) / 4) * (1 + step.later_calls)
    return Occurrence(step, tokens, detail, part="prose")


def weighted_mean(
    scores: Mapping[str, float | None], weights: Mapping[str, float]
) -> tuple[float | None, dict[str, Measure]]:
    """Return the weighted mean of the scores, and each score with its share of that mean.

    A score that is None gives its weight to the others, in proportion to theirs.
    """
    known = {name: score for name, score in scores.items() if score is not None}
    total = sum(weights[name] for name in known)
    measures = {
        name: Measure(
            score=None if score is None else round(score, 1),
            weight=round(weights[name] / total, 4) if total and name in known else 0,
        )
        for name, score in scores.items()
    }
    if not total:
        return None, measures
    return round(sum(score * weights[name] for name, score in known.items()) / total, 1), measures
