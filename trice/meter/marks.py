"""Add a cache mark to a request in Anthropic's API, within the provider's rules."""

from trice.context.cache import MOST_MARKS
from trice.meter.prompts import Marked, mark_of
from trice.traces import anthropic
from trice.traces.conversation import Json

_MARKABLE = ("text", "tool_result", "image", "document")


def has_room(body: Json, marked: Marked) -> bool:
    """Whether the agent caches its conversation in this way, and has left a mark unused."""
    if "anthropic_version" not in body and "max_tokens" not in body:
        return False
    return marked.caches_conversation and _marks_in(body) < MOST_MARKS


def _marks_in(value: object) -> int:
    """At any depth, since one result may hold several."""
    if isinstance(value, dict):
        return bool(value.get("cache_control")) + sum(map(_marks_in, value.values()))
    return sum(map(_marks_in, value)) if isinstance(value, list) else 0


def add_mark(body: Json, turns: int) -> None:
    """Mark the message that ends the first `turns` turns of the conversation."""
    seen, messages = 0, body["messages"]
    for at, message in enumerate(messages):
        seen += len(anthropic.turns({"messages": [message]}))
        if seen < turns:
            continue
        if isinstance(message["content"], str) and message["content"]:
            message["content"] = [{"type": "text", "text": message["content"]}]
        last = message["content"][-1] if message["content"] else {}
        if last.get("type") in _MARKABLE and not mark_of(last):
            # A mark may not be shorter-lived than any that follows it.
            later = (
                b for m in messages[at:] if isinstance(m["content"], list) for b in m["content"]
            )
            following = next(filter(None, map(mark_of, later)), None) or body.get("cache_control")
            if following:
                last["cache_control"] = {k: v for k, v in following.items() if k in ("type", "ttl")}
        return
