"""What a script is given and what it answers, in terms of no one API."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from trice.formats.metering import Usage
from trice.formats.trace import Message
from trice.traces.conversation import Json


@dataclass(frozen=True)
class Tool:
    name: str
    parameters: Json | None = field(default_factory=dict)
    """Its JSON schema. None for a free-form tool, which takes text."""
    description: str = ""
    namespace: str | None = None


@dataclass(frozen=True)
class Answer:
    """A text, a call of one tool, or both."""

    text: str = ""
    tool: Tool | None = None
    arguments: Json | str = field(default_factory=dict)
    usage: Usage | None = None
    """By default, a token for every four bytes of the request and the answer, cached as usual."""
    thinks: bool = False
    """In Anthropic's API, begin with a signed thinking block."""
    model: str | None = None
    breaks: Literal["error", "cut"] | None = None
    """Halfway through a stream, send that API's error event, or just stop."""

    @property
    def arguments_text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str = "the script refuses this call"
    headers: dict[str, str] = field(default_factory=dict)


Script = Callable[[Sequence[Message], Sequence[Tool]], Answer | Refusal]


@dataclass(frozen=True)
class Said:
    """An answer with everything filled in, ready to be encoded."""

    answer: Answer
    usage: Usage
    model: str
    id: str
    asked_model: str
    signature: str | None = None


def halves(text: str) -> list[str]:
    """Streams send text in pieces, so that a client has to join them."""
    return [piece for piece in (text[: len(text) // 2], text[len(text) // 2 :]) if piece]
