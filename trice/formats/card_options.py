"""The options that a card about an experiment records, so that it can be made again."""

from typing import Literal

from pydantic import Field

from trice.formats.base import Model
from trice.formats.suite import MAX_REPLICATES, MinSaving


class PlanOptions(Model):
    """Those of `trice suite` that shape a plan."""

    replicates: int | None = Field(None, ge=1, le=MAX_REPLICATES)
    user_feedback: str | None = None
    adapter_profile: str | None = Field(None, description="A bundled one; a file is an input.")
    model: str | None = None
    upstream: str | None = None
    rehearse: bool = False
    stop_early: bool = False
    sandbox: Literal["auto", "none", "bwrap", "container"] = "auto"
    label: str | None = Field(None, description="Names the card, and changes nothing else.")


class Thresholds(Model):
    target: float | None = Field(None, gt=0, lt=1)
    margin: float | None = Field(None, gt=0, le=0.1)
    min_saving: MinSaving | None = None


class Choice(Model):
    variant: str | None = Field(None, description="By default the recommended one, else the first.")
