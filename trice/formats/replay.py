"""What `trice replay` reports. Savings are fractions, and may be negative."""

from typing import Literal

from pydantic import Field

from trice.formats.base import Count, Document, Model, Share
from trice.formats.metering import Dollars


class ReplayFigures(Model):
    requests: Count
    recorded_tokens: Count = Field(
        description="The messages, summed over the requests as recorded."
    )
    replayed_tokens: Count = Field(description="The same, after the policy.")
    token_saving: float | None
    bill_saving: float | None = Field(description="On all input, by the model of the cache.")
    whole_bill_saving: float | None = Field(
        None, description="The same dollars as a share of `recorded_cost`, which includes output."
    )
    recorded_cost: Dollars | None = Field(
        None, description="The recorded usage at list prices. Null unless all of it has a price."
    )
    recorded_input_cost: Dollars | None = Field(None, description="Its part for replayed input.")
    modelled_input_cost: Dollars | None = Field(
        None, description="What the model of the cache gives for the same input, with no policy."
    )
    cache_breaks: Count = Field(description="Requests in which a cached message changed.")
    cold_cuts: Count = Field(0, description="Those that were cut while the cache was cold anyway.")
    bound_requests: Count = Field(0, description="Those whose model lets no old message change.")
    recall: Share | None = Field(description="The lower of the next two. Null if unmeasurable.")
    output_recall: Share | None = Field(description="Of needs known only from tool output.")
    own_recall: Share | None = Field(description="Of needs that the agent had written itself.")
    output_needs: Count
    own_needs: Count


class TraceReplay(ReplayFigures):
    trace: str


class PolicyReplay(ReplayFigures):
    """Counts are added up over the traces before any share is taken."""

    history: str
    traces: tuple[TraceReplay, ...]


class ReplayReport(Document):
    schema_name = "replay"

    schema_version: Literal["trice-replay/v1"] = "trice-replay/v1"
    source: Literal["replay"] = Field("replay", description="No model saw the shortened requests.")
    tokenizer: str
    model: str | None = Field(None, description="Whose rules were used, if not the recorded one's.")
    policies: tuple[PolicyReplay, ...]
    skipped: tuple[str, ...] = Field((), description="Files in a directory that hold no trace.")
