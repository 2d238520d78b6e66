"""What `trice audit --calibrate` reports."""

from typing import Literal

from pydantic import Field

from trice.formats.base import Count, Document, Model, Share

Target = Literal["both", "cost", "failure"]
"""Which of two runs is worse. With `both`, the one that failed, or else the one that cost more."""


class Lead(Model):
    """By how much the fitted weights' agreement exceeds a rival's, with a 95% interval."""

    estimate: float
    low: float
    high: float


class Rival(Model):
    """Another way to rank runs."""

    agreement: Share
    lead: Lead


class Calibration(Document):
    """How well fitted weights rank the runs of a task, beside two other ways to rank them.

    Agreement is the share of a task's pairs of runs that are ranked rightly, averaged over the
    tasks. A tie counts as half, so chance gives 0.5.
    """

    schema_name = "calibration"

    schema_version: Literal["trice-calibration/v1"] = "trice-calibration/v1"
    target: Target
    tasks: Count
    runs: Count
    pairs: Count
    pairs_by_failure: Count = Field(description="Those in which one run passed and one failed.")
    cost_measures: tuple[Literal["dollars", "recorded tokens", "estimated tokens"], ...]
    agreement: Share = Field(description="Of the fitted weights, on tasks left out of their fit.")
    default_weights: Rival
    counting_steps: Rival
    beats_both: bool = Field(description="Whether both leads' intervals lie above zero.")
    weights: dict[str, float] | None = Field(description="Fitted to all tasks. Null unless it won.")
    skipped: tuple[str, ...]
