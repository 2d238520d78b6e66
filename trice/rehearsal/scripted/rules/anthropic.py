"""What Anthropic refuses in Messages."""

from collections.abc import Iterator
from itertools import groupby

from trice.context.cache import MOST_MARKS, cache_rules
from trice.rehearsal.scripted.rules.asked import Asked, misnamed_tools, version_in
from trice.rehearsal.scripted.signatures import has_unbound_thinking
from trice.traces.conversation import Json

_CLAUDE = r"claude-[a-z]+-(\d)(?:-(\d\d?))?(?!\d)"
_MIN_BUDGET = 1024
_SAMPLING_DEFAULTS = {"temperature": (1,), "top_p": (0.99, 1), "top_k": ()}


def faults(asked: Asked) -> Iterator[str]:
    body = asked.body
    if asked.headers is not None and not asked.headers.get("anthropic-version"):
        yield "the header anthropic-version is required"
    if not isinstance(body.get("max_tokens"), int):
        yield "'max_tokens' is required"
    if not body["messages"]:
        yield "'messages' may not be empty"
    for tool in body.get("tools") or ():
        if tool.get("type") in (None, "custom") and "input_schema" not in tool:
            yield "a tool needs 'input_schema'"
    yield from misnamed_tools(asked, "[a-zA-Z0-9_-]{1,128}")
    yield from _content_faults(body["messages"])
    yield from _pairing_faults(body["messages"])
    yield from _cache_faults(body)
    yield from _deferral_faults(body)
    if cache_rules("anthropic", asked.model).checks_prefix and has_unbound_thinking(body):
        yield "a thinking block is bound to a different conversation"
    thinking = body.get("thinking") or {}
    if thinking.get("type") == "enabled" and thinking.get("budget_tokens", 0) < _MIN_BUDGET:
        yield f"'budget_tokens' must be at least {_MIN_BUDGET}"
    if version := version_in(asked.model, _CLAUDE):
        yield from _model_faults(asked, version, thinking.get("type"))


def _model_faults(asked: Asked, version: tuple[int, int], thinking: str | None) -> Iterator[str]:
    body, model = asked.body, asked.model
    is_newest = version >= (5, 5) and model.startswith(("claude-opus", "claude-sonnet"))
    refused = {
        "adaptive": version <= (4, 5),
        "enabled": version >= (4, 7),
        "disabled": is_newest,
        "between_tools": is_newest and version >= (5, 6),
    }
    if thinking and refused.get(thinking):
        yield f"{model} does not support the thinking type {thinking!r}"
    if is_newest and (body.get("tool_choice") or {}).get("type") in ("any", "tool"):
        yield f"{model} can't be forced to use a tool"
    if version >= (4, 5) and None not in (body.get("temperature"), body.get("top_p")):
        yield f"{model} takes 'temperature' or 'top_p', not both"
    for key, defaults in _SAMPLING_DEFAULTS.items():
        if version >= (4, 7) and body.get(key) not in (None, *defaults):
            yield f"{model} takes only the default {key!r}"
    last = body["messages"][-1]
    # A turn that the provider's own tool has paused goes back as the last message.
    is_text = all(block["type"] == "text" for block in _blocks(last["content"]))
    if last["role"] == "assistant" and is_text and version >= (4, 6):
        yield f"{model} takes no prefill: the conversation must end with a user message"


def _content_faults(messages: list[Json]) -> Iterator[str]:
    for message in messages:
        if message["role"] not in ("user", "assistant", "system"):
            yield f"{message['role']!r} is not a role"
        may_be_empty = message["role"] == "system" or (
            message is messages[-1] and message["role"] == "assistant"
        )
        if not message["content"] and not may_be_empty:
            yield "only a final assistant message may be empty"
        for block in _blocks(message["content"]):
            if block["type"] == "text" and not block["text"].strip():
                yield "a text block may not be blank"


def _pairing_faults(messages: list[Json]) -> Iterator[str]:
    """Messages of one role in a row count as one."""
    waiting: set[str] = set()
    for _, turn in groupby(messages, lambda message: message["role"]):
        blocks = [block for message in turn for block in _blocks(message["content"])]
        results = [block.get("tool_use_id") for block in blocks if block["type"] == "tool_result"]
        for stray in set(results) - waiting:
            yield f"the tool_result {stray} answers no tool_use of the message before it"
        for missed in waiting - {block.get("tool_use_id") for block in blocks[: len(results)]}:
            yield f"the message after the tool_use {missed} must begin with its tool_result"
        waiting = {block["id"] for block in blocks if block["type"] == "tool_use"}
    yield from (f"the tool_use {missed} has no tool_result" for missed in waiting)


def _cache_faults(body: Json) -> Iterator[str]:
    blocks = [*(body.get("tools") or ()), *_blocks(body.get("system"))]
    for message in body["messages"]:
        for block in _blocks(message["content"]):
            blocks += _blocks(block.get("content")) if block["type"] == "tool_result" else []
            blocks.append(block)
    marks = [block["cache_control"] for block in blocks if block.get("cache_control")]
    marks += filter(None, [body.get("cache_control")])
    if len(marks) > MOST_MARKS:
        yield f"at most {MOST_MARKS} blocks may have cache_control, and {len(marks)} do"
    for_an_hour = [mark.get("ttl") == "1h" for mark in marks]
    if for_an_hour != sorted(for_an_hour, reverse=True):
        yield "a cache_control of 1h may not come after one of 5m"


def _deferral_faults(body: Json) -> Iterator[str]:
    tools = body.get("tools") or ()
    if tools and all(tool.get("defer_loading") for tool in tools):
        yield "at least one tool must not be deferred"
    if any(tool.get("defer_loading") and tool.get("cache_control") for tool in tools):
        yield "a deferred tool may not have cache_control"
    names = {tool.get("name") for tool in tools}
    results = (block for message in body["messages"] for block in _blocks(message["content"]))
    for block in (inner for result in results for inner in _blocks(result.get("content"))):
        if block.get("type") == "tool_reference" and block["tool_name"] not in names:
            yield f"the tool_reference {block['tool_name']} names no tool of the request"


def _blocks(content: str | list[Json] | None) -> list[Json]:
    if content and isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content if isinstance(content, list) else []
