"""A script's answer as an Anthropic message."""

from trice.rehearsal.scripted.script import Said, Tool, halves
from trice.traces.conversation import Json


def tools(request: Json) -> list[Tool]:
    return [
        Tool(tool["name"], tool.get("input_schema") or {}, tool.get("description") or "")
        for tool in request.get("tools") or ()
        if "name" in tool
    ]


def plain(said: Said) -> Json:
    answer, usage = said.answer, said.usage
    content: list[Json] = [{"type": "text", "text": answer.text}] if answer.text else []
    if said.signature:
        content.insert(0, {"type": "thinking", "thinking": "", "signature": said.signature})
    if answer.tool:
        call = {"id": f"toolu_{said.id}", "name": answer.tool.name, "input": answer.arguments}
        content.append({"type": "tool_use", **call})
    return {
        "id": f"msg_{said.id}",
        "type": "message",
        "role": "assistant",
        "model": said.model,
        "content": content,
        "stop_reason": "tool_use" if answer.tool else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.fresh_input,
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation_input_tokens": usage.cache_write,
            "output_tokens": usage.output,
        },
    }


def events(said: Said, request: Json) -> list[Json]:
    whole = plain(said)
    begun = {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 1}}
    found: list[Json] = [{"type": "message_start", "message": whole | begun}]
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty = block | {"text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in halves(block["text"])]
        elif block["type"] == "thinking":
            empty = block | {"signature": ""}
            deltas = [{"type": "signature_delta", "signature": block["signature"]}]
        else:
            empty, pieces = block | {"input": {}}, halves(said.answer.arguments_text)
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        found.append({"type": "content_block_start", "index": index, "content_block": empty})
        found += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        found.append({"type": "content_block_stop", "index": index})
    stop = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    last = {"type": "message_delta", "delta": stop, "usage": {"output_tokens": said.usage.output}}
    return [*found, last, {"type": "message_stop"}]
