"""Hermes Agent's `state.db`: chat messages by session, and token counts for whole sessions."""

from pathlib import Path

from trice.formats.metering import Usage
from trice.formats.trace import Message, Trace
from trice.traces.databases import rows_of
from trice.traces.dialects import read_conversation
from trice.traces.values import Record, decoded, each, first, grouped

_COUNTS = {
    "fresh_input": "input_tokens",
    "cache_read": "cache_read_tokens",
    "cache_write": "cache_write_tokens",
    "output": "output_tokens",
}


def read(path: Path) -> list[Trace]:
    with rows_of(path) as select:
        sessions = select("SELECT * FROM sessions ORDER BY rowid")
        rows = select("SELECT * FROM messages ORDER BY rowid")
    by_session = grouped(rows, lambda row: row["session_id"])
    return each("sessions", sessions, lambda s: _session(s, by_session.get(s["id"], [])))


def _session(session: Record, rows: list[Record]) -> Trace:
    messages = [
        message.model_copy(update={"model": session.get("model")})
        if message.role == "assistant"
        else message
        for message in read_conversation([_chat_message(row) for row in rows])
    ]
    if messages and session.get("system_prompt"):
        messages.insert(0, Message(role="system", text=session["system_prompt"]))
    counts = {ours: session.get(theirs) or 0 for ours, theirs in _COUNTS.items()}
    return Trace(
        agent="hermes",
        name=str(session["id"]),
        messages=tuple(messages),
        usage=Usage(**counts) if any(counts.values()) else None,
        cost=first(session, "actual_cost_usd", "estimated_cost_usd"),
    )


def _chat_message(row: Record) -> Record:
    content = row.get("content") or ""
    if content.startswith("\0json:"):
        content = decoded(content.removeprefix("\0json:"))
    return {
        "role": row["role"],
        "content": content,
        "tool_calls": decoded(row.get("tool_calls")),
        "tool_call_id": row.get("tool_call_id"),
    }
