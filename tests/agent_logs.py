"""Small logs in the shapes that Claude Code, Codex, Gemini CLI and opencode write."""

import json
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 2, 12, tzinfo=UTC)
SONNET = "claude-sonnet-4-5"


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def save(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def said(content, session="s1", **more):
    message = {"role": "user", "content": content}
    return {"type": "user", "sessionId": session, "cwd": "/srv/shop", "message": message} | more


def result(call, text, **more):
    return said([{"type": "tool_result", "tool_use_id": call, "content": text}], **more)


def reply(name, seconds=0, *, fresh=0, read=0, write=0, hour=0, output=10, tool=None, **more):
    """With `tool`, it calls that tool under the id `name`."""
    block = {"type": "tool_use", "id": name, "name": tool, "input": {"command": "ls"}}
    usage = {
        "input_tokens": fresh,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": write,
        "cache_creation": {
            "ephemeral_5m_input_tokens": write - hour,
            "ephemeral_1h_input_tokens": hour,
        },
        "output_tokens": output,
    }
    message = {
        "id": f"msg_{name}",
        "role": "assistant",
        "model": more.pop("model", SONNET),
        "content": [block if tool else {"type": "text", "text": more.pop("text", "Done.")}],
        "usage": usage | more.pop("usage", {}),
    }
    return said("", **more) | {"type": "assistant", "timestamp": at(seconds), "message": message}


def progress(line, agent="a1"):
    data = {"type": "agent_progress", "agentId": agent, "message": line}
    return {"type": "progress", "sessionId": "s1", "data": data}


COMPACTED = {"type": "system", "subtype": "compact_boundary", "sessionId": "s1"}


def codex(kind, seconds=0, **payload):
    return {"timestamp": at(seconds), "type": kind, "payload": payload}


def codex_item(**item):
    return codex("response_item", **item)


def codex_start(session, turn=None, **meta):
    return [
        codex("session_meta", id=session, cwd="/srv/shop", **meta),
        codex("turn_context", model="gpt-5", turn_id=turn),
    ]


def codex_count(total, last, seconds=0):
    """Each is (input, cached, output)."""
    names = ("input_tokens", "cached_input_tokens", "output_tokens")
    info = {
        "total_token_usage": dict(zip(names, total, strict=True)),
        "last_token_usage": dict(zip(names, last, strict=True)),
    }
    return codex("event_msg", seconds, type="token_count", info=info)


def opencode_reply(name, created, parts=(), **info):
    tokens = {"input": 100, "output": 10, "reasoning": 5, "cache": {"read": 900, "write": 0}}
    known = {"id": name, "role": "assistant", "modelID": "gpt-5", "time": {"created": created}}
    return {"info": known | {"tokens": tokens} | info, "parts": list(parts)}
