"""What reached the model: in one trial (`Sent`), and in a variant against the baseline."""

from operator import not_
from typing import Annotated, Literal

from pydantic import Field

from trice.formats.base import ConditionName, Count, Model, Role, sha256

Feature = Literal["model", "settings", "tools", "instructions"]
Aspect = Literal[Feature, "texts", "history", "tool_output", "expected"]
Rewriting = Literal[
    "shortened",  # The history policy changed some message.
    "cold_cut",  # It cut old outputs while the cache was cold anyway.
    "warm_cut",  # It did so at the price of writing the rest again.
    "bound",  # It could change no old message, since the model checks what precedes its thinking.
    "server_clears",  # It did nothing, since the provider may clear what a pointer would lead to.
    "tools_left_out",
    "failed",  # The original was sent, since the policy raised an error.
    "refused",  # The original was sent, since the provider would not take the rewritten form.
]
Name = Annotated[str, Field(max_length=400)]
Features = dict[Feature, tuple[Name, ...]]

PROMPT, CONTEXT, ARGUMENTS = "the prompt", "the context", "the arguments"
"""The subjects of passages, apart from the paths of notes files."""
SERVER_TOOL = "mcp__"
"""How agents begin the name of an MCP server, and of each of its tools."""


def short_hash(text: str) -> str:
    return sha256(text.encode(errors="replace"))[:8]


class Phrases(Model):
    """Of the phrases that only one side's version of a text has."""

    sought: Count = 0
    at_start: Count = Field(0, description="Those in the agent's first request.")
    in_all: Count = Field(0, description="Those in any request, apart from the model's own words.")


class Sent(Model):
    """What one trial sent to the model, as names, hashes and counts."""

    first: Features = Field(description="Of the agent's first request that offers tools.")
    later: Features = Field({}, description="What only its other requests had.")
    tool_calls: dict[Name, Count] = {}
    tool_output: dict[Name, Count] = Field(
        {}, description="The length of each early result, by a hash of the calls up to it."
    )
    digest: Name = Field(description="Of all its requests, without paths, dates and ids.")
    passages: dict[ConditionName, dict[str, dict[Role, Phrases]]] = Field(
        {},
        description="By variant, then by the text that it changes, then by whose version. "
        "A text has no versions where the task already has it as the variant wants it.",
    )
    expected: dict[Name, bool] = Field({}, description="By the hash of each `expect` of the task.")

    def has(self, feature: Feature) -> set[str]:
        return {*self.first.get(feature, ()), *self.later.get(feature, ())}


class Difference(Model):
    pairs: Count = Field(description="In how many it was seen.")
    added: tuple[str, ...] = Field((), description="The names that only the variant has.")
    removed: tuple[str, ...] = Field((), description="Those that only the baseline has.")


class Effect(Model):
    """What differed from the baseline in what the model was sent."""

    pairs: Count = Field(description="Those in which both trials reached the model.")
    changed_pairs: Count = Field(description="Those in which something was seen to differ.")
    differences: dict[Aspect, Difference]
    absent: tuple[str, ...] = Field(description="The planned changes that never arrived.")
    unmet: dict[Role, tuple[str, ...]] = Field(description="Each `expect` that never arrived.")
    own_tool_calls: Count | None = Field(description="Null where it has no tools of its own.")
    own_tool_trials: Count | None = Field(description="The trials that called one of them.")
    rewriting: dict[Rewriting, Count] = Field(
        {}, exclude_if=not_, description="To how many of the variant's requests each applies."
    )
