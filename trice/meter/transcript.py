"""A trial's conversations, with each message kept once, as the agent first sent it.

Every request repeats the past, so requests are laid over one another as a tree. One joins the tree
at the latest reply that it quotes, which holds even if the agent has trimmed older messages. Side
calls, sub-agents and discarded replies become branches.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from trice.formats.trace import Message, Trace
from trice.meter.replies import Reply
from trice.meter.requests import Request, name_of, storable
from trice.meter.wires import PREVIOUS_KEYS
from trice.traces.conversation import MALFORMED, Turn, messages_of

_BILLED = ("usage", "model", "hour_writes", "parts")


@dataclass(eq=False)
class _Node:
    message: Message
    parent: _Node | None = None
    tokens: int = 0
    """The input of all the replies from the root to here."""
    children: dict[Message, _Node] = field(default_factory=dict)


class Transcript:
    def __init__(self) -> None:
        self._root = _Node(Message(role="system"))
        self._nodes: list[_Node] = []
        self._replies: dict[object, _Node] = {}

    def add(self, request: Request, reply: Reply) -> None:
        node, new = self._root, list[Message]()
        with suppress(*MALFORMED):
            if request.wire:
                node, new = self._join(request, request.wire.turns(request.sent))
        for message in map(_storable, new):
            if message not in node.children:
                node.children[message] = self._grow(node, message)
            node = node.children[message]
        if reply.message and (reply.usage or not reply.failure):
            node = self._grow(node, _storable(reply.message))
            self._replies |= dict.fromkeys([reply.id or "", *_marks(node.message)], node)

    def trace(self) -> Trace:
        """`messages` is the conversation that used the most tokens."""
        told: set[_Node] = set()
        branches = []
        # Of equals, the later comes first: it may follow the other.
        for last in sorted(self._nodes, key=lambda node: node.tokens)[::-1]:
            node, branch = last, []
            while node.parent and node not in told:
                told.add(node)
                branch.append(node.message)
                node = node.parent
            if branch:
                branches.append(tuple(reversed(branch)))
        return Trace(messages=branches[0] if branches else (), asides=tuple(branches[1:]))

    def _join(self, request: Request, turns: list[Turn]) -> tuple[_Node, list[Message]]:
        """The node that a request continues, and the messages that follow it."""
        for key in PREVIOUS_KEYS:
            if node := self._replies.get(name_of(request.sent, key)):
                return node, messages_of(turn for turn in turns if turn.role != "system")
        for index in reversed(range(len(turns))):
            if turns[index].role != "assistant":
                continue
            quoted = _storable(turns[index].message())
            if node := next(filter(None, map(self._replies.get, _marks(quoted))), None):
                # The agent's form of it is what later calls hold, with the ids that results use.
                if not node.children:
                    billed = {key: getattr(node.message, key) for key in _BILLED}
                    node.message = quoted.model_copy(update=billed)
                return node, messages_of(turns[index + 1 :])
        return self._root, messages_of(turns)

    def _grow(self, parent: _Node, message: Message) -> _Node:
        tokens = parent.tokens + (message.usage.input_tokens if message.usage else 0)
        self._nodes.append(_Node(message, parent, tokens))
        return self._nodes[-1]


def _marks(reply: Message) -> Iterator[object]:
    """How to know a reply again: by what it says, or by its calls' ids if the agent reworded it."""
    calls = tuple((call.name, _respaced(call.arguments)) for call in reply.tool_calls)
    yield "says", "".join(reply.text.split()), calls
    if ids := tuple(call.id for call in reply.tool_calls if call.id):
        yield "calls", ids


def _respaced(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments), sort_keys=True)
    except MALFORMED:
        return arguments


def _storable(message: Message) -> Message:
    calls = tuple(
        call.model_copy(
            update={key: storable(value) for key, value in call if isinstance(value, str)}
        )
        for call in message.tool_calls
    )
    texts = {key: storable(value) for key, value in message if isinstance(value, str)}
    return message.model_copy(update=texts | {"tool_calls": calls})
