"""`run_receipt.json`, which holds a trial's verdict, and `attempt.json`, which holds none."""

from typing import Literal

from pydantic import Field

from trice.formats.adapters import AgentReceipt, Network
from trice.formats.base import (
    BASELINE,
    DEFAULT_VARIANT,
    ConditionName,
    Count,
    Document,
    Model,
    Sha256,
    TaskId,
)
from trice.formats.context import ContextEnvelope, Replayed
from trice.formats.metering import Metering
from trice.formats.plan import Confinement, GradedBy, TrialKey

ATTEMPTS_PER_RUN = 3
"""How often one run tries a trial that ends with no verdict."""
FAILED_TEST_CODES = (1, 101)
"""When a test fails Cargo exits with 101, and other runners with 1. Other codes are breakdowns."""

Outcome = Literal["passed", "failed", "agent_error", "timeout", "over_budget"]
TokenSource = Literal["metered", "agent_reported", "context", "table"]
Interruption = Literal["user", "limit", "account", "refused", "crash"]


class AgentRun(Model):
    adapter: str
    command_sha256: Sha256 | None = Field(description="Of the command, with its placeholders.")
    profile_sha256: Sha256 | None = Field(description="Of the profile or patch spec file.")
    scripts: dict[str, Sha256]
    exit_code: int | None = Field(description="Null where no command ran, or it was stopped.")
    receipt: AgentReceipt | None = Field(description="What the agent said of itself.")


class VerifierRun(Model):
    command_sha256: Sha256
    graded_by: GradedBy
    exit_code: int | None = Field(description="Null where it ran out of time.")
    tests: dict[Literal["passed", "failed", "skipped"], Count] = {}


class Machine(Model):
    sandbox: Confinement
    network: Network = Field(description="What the agent could reach.")
    cores: Count


class Record(Model):
    """What receipts and attempts share."""

    task_id: TaskId
    condition: ConditionName
    replicate: int = Field(ge=1)
    reason: str | None = Field(description="Why it did not pass.")
    metering: Metering | None
    files: dict[str, Sha256] = Field(description="The files beside this one, by name.")
    seconds: float = Field(ge=0)

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.task_id, self.condition, self.replicate)

    @property
    def spent(self) -> float:
        return self.metering.spent if self.metering else 0


class Receipt(Record, Document):
    schema_name = "run-receipt"

    schema_version: Literal["trice-run-receipt/v1"] = "trice-run-receipt/v1"
    outcome: Outcome
    rehearsal: bool
    protocol_sha256: Sha256 | None
    agent: AgentRun
    verifier: VerifierRun | None = Field(description="Null where the agent ended badly.")
    machine: Machine
    workspace_before: Sha256
    workspace_after: Sha256 | None = Field(description="Null where the tree was too large to read.")
    changed_files: tuple[str, ...] = Field(description="Every change, discarded or not.")
    discarded_files: tuple[str, ...] = Field(description="Changes that the verifier never saw.")
    context: ContextEnvelope
    replayed: Replayed | None = Field(description="In baseline trials, for the variant `trice`.")
    replayed_for: dict[ConditionName, Replayed] = Field({}, description="And for each other one.")
    token_source: TokenSource = Field(description="The best source that this trial has.")
    input_tokens: Count = Field(description="By that source.")
    warnings: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    def replay_of(self, variant: str) -> Replayed | None:
        """None for a variant that was added after this trial."""
        return self.replayed if variant == DEFAULT_VARIANT else self.replayed_for.get(variant)


class Attempt(Record, Document):
    """A try at a trial that the machine or the provider spoiled, or that was cut off."""

    schema_name = "attempt"

    schema_version: Literal["trice-attempt/v1"] = "trice-attempt/v1"
    outcome: Literal["infra_error"] = "infra_error"
    fatal: bool = Field(False, description="No retry can help, as with a refused key.")
    interrupted: Interruption | None = Field(
        None,
        description="What stopped the run under it: a signal, --max-cost, the provider's refusal "
        "of the account or of every first call, or the death of a process.",
    )


def count_input(
    condition: str,
    metering: Metering | None,
    reported: AgentReceipt | None,
    context: ContextEnvelope,
) -> tuple[TokenSource, int]:
    """A trial's input tokens, from its best source. An unknown call counts against the claim."""
    if metering:
        unknown = metering.unknown_input_tokens if condition != BASELINE else 0
        return "metered", metering.usage.input_tokens + unknown
    if reported and reported.reported_input_tokens is not None:
        return "agent_reported", reported.reported_input_tokens
    return "context", context.tokens
