"""What `trice optimize` reports. It holds sizes and no saving, which only an experiment shows."""

from typing import Literal

from pydantic import Field

from trice.formats.audit import FixKind
from trice.formats.base import ConditionName, Count, Document, Model
from trice.formats.metering import Dollars


class Candidate(Model):
    """A shorter version of the file, which is one variant of the suite."""

    name: ConditionName
    file: str
    tokens: Count = Field(description="Estimated, as bytes over four.")
    dropped: tuple[str, ...] = Field(description="Code spans that only the original has.")
    added: tuple[str, ...] = Field(description="Code spans that the original does not have.")


class Optimization(Document):
    """The candidates that a model wrote, and the suite that compares them with the original."""

    schema_name = "optimization"

    schema_version: Literal["trice-optimization/v1"] = "trice-optimization/v1"
    model: str
    cost: Dollars | None = Field(description="Of writing the candidates. Null if it is unknown.")
    original_tokens: Count
    findings: tuple[FixKind, ...] = Field(description="The fixes that the model was asked for.")
    candidates: tuple[Candidate, ...]
    discarded: tuple[str, ...] = Field(description="Why each other answer was not used.")
    suite: str | None = Field(description="The new suite. Null if no answer could be used.")
