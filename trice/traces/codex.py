"""Codex's logs: the rollouts in `~/.codex/sessions`, and what `codex exec --json` prints.

A rollout holds Responses items, and after each call a `token_count` event with that call's usage
and the session's running total. The event is sent again whenever rate limits are updated. A fork or
a subagent begins with a copy of its parent's events, sometimes with new times.
"""

from collections.abc import Iterator
from typing import Any

from trice.formats.metering import Usage
from trice.formats.trace import Ending, Event, Message, ToolCall, Trace
from trice.traces import openai_responses
from trice.traces.dialects import content_text
from trice.traces.usage import read_usage
from trice.traces.values import Record, as_text, at, first, is_unique, name_or_none, time_of

_ROLLOUT_LINES = ("session_meta", "turn_context", "response_item", "event_msg")
_PRINTED_LINES = ("thread.started", "item.completed", "turn.completed")


def recognises(line: Record) -> bool:
    return _is_rollout(line) or line.get("type") in _PRINTED_LINES


def read(lines: list[Record]) -> list[Trace]:
    if not any(map(_is_rollout, lines)):
        return list(_printed(lines))
    rollout = _Rollout()
    for index, line in enumerate(lines):
        with at(index):
            if _is_rollout(line) or line.get("type") == "compacted":
                rollout.add(line)
    return [rollout.trace()]


def _is_rollout(line: Record) -> bool:
    return line.get("type") in _ROLLOUT_LINES and isinstance(line.get("payload"), dict)


class _Rollout:
    def __init__(self) -> None:
        self.meta: Record = {}
        self.parents: dict[str | None, str | None] = {}
        self.messages: list[Message] = []
        self.events: list[Event] = []
        self.model: str | None = None
        self.turn: str | None = None
        self.total = Usage()
        self.open_reply: int | None = None
        """Where the reply stands whose usage has not come yet."""
        self.before_turns: list[int] = []
        """Where the replies stand that were counted before any turn had an id."""

    def add(self, line: Record) -> None:
        payload = line["payload"]
        match line["type"], payload.get("type"):
            case "session_meta", _:
                self._begin(payload)
            case ("turn_context", _) | ("event_msg", "task_started"):
                self.model = name_or_none(payload.get("model")) or self.model
                if is_unique(payload.get("turn_id")):
                    self.turn = payload["turn_id"]
            case "response_item", _:
                self._item(payload)
            case "event_msg", "token_count":
                self._count(payload.get("info") or {}, line.get("timestamp"))
            case "compacted", _:
                self.events.append(Event(kind="compaction", after=len(self.messages)))
                summary = {"role": "user", "content": payload.get("message") or ""}
                kept = payload.get("replacement_history") or [summary]
                self.messages += [m for m in _messages(kept) if m.role == "user"]
                self.open_reply = None

    def trace(self) -> Trace:
        if self.turn and _parent_of(self.meta):
            # These are the parent's calls, copied without the start of their turn.
            for index in self.before_turns:
                self._update(index, usage=Usage(), reply_id=None, copied=True)
        # A subagent's source is an object. A session that the user began has a plain name there.
        is_subagent = isinstance(self.meta.get("source"), dict)
        return Trace(
            agent="codex",
            name=self.meta.get("id"),
            project=self.meta.get("cwd"),
            parent=_parent_of(self.meta) if is_subagent else None,
            messages=tuple(self.messages),
            events=tuple(self.events),
        )

    def _begin(self, meta: Record) -> None:
        """The first is this session's own. Later ones are copies of its ancestors'."""
        self.parents.setdefault(meta.get("id"), _parent_of(meta))
        if not self.meta:
            self.meta = meta
            prompt = first(meta, "base_instructions", "instructions")
            if text := prompt.get("text") if isinstance(prompt, dict) else prompt:
                self.messages.append(Message(role="system", text=text))

    def _item(self, item: Record) -> None:
        for message in _messages([item]):
            if message.role != "assistant":
                self.messages.append(message)
            elif self.open_reply == len(self.messages) - 1:
                begun = self.messages[-1]
                text = "\n".join(filter(None, (begun.text, message.text)))
                self._update(-1, text=text, tool_calls=begun.tool_calls + message.tool_calls)
            else:
                self.open_reply = len(self.messages)
                self.messages.append(message.model_copy(update={"model": self.model}))

    def _count(self, info: Record, timestamp: Any) -> None:
        total = read_usage(info.get("total_token_usage"))
        if total == self.total:
            return
        usage = read_usage(info.get("last_token_usage")) or (total and total.beyond(self.total))
        self.total = total or self.total
        if not usage or not usage.input_tokens:
            return
        if self.open_reply is None:
            self.open_reply = len(self.messages)
            self.messages.append(Message(role="assistant", model=self.model))
        # Replies have no id. Within a turn or a family of sessions, the running total names one.
        scope = self.turn or self._root()
        name = f"{scope}:{total.input_tokens}:{total.output}" if scope and total else None
        self._update(self.open_reply, usage=usage, time=time_of(timestamp), reply_id=name)
        self.before_turns += [] if self.turn else [self.open_reply]
        self.open_reply = None

    def _root(self) -> str | None:
        session: str | None = self.meta.get("id")
        for _ in self.parents:
            session = self.parents.get(session) or session
        return session

    def _update(self, index: int, **fields: Any) -> None:
        self.messages[index] = self.messages[index].model_copy(update=fields)


def _parent_of(meta: Record) -> str | None:
    match meta:
        case {"source": {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}}:
            return parent
    return as_text(first(meta, "forked_from_id", "parent_thread_id")) or None


def _messages(items: list[Record]) -> list[Message]:
    """Tools of one MCP server share a namespace, which is made part of their names."""
    return openai_responses.read_messages(
        item | {"name": f"{item['namespace'].removesuffix('__')}__{item['name']}"}
        if item.get("namespace")
        else item
        for item in items
    )


def _printed(lines: list[Record]) -> Iterator[Trace]:
    """One for each thread. They have no prompt, no model, and only a running total of usage."""
    messages: dict[str | None, list[Message]] = {}
    totals: dict[str | None, Usage] = {}
    endings: dict[str | None, Ending | None] = {}
    thread = None
    for index, line in enumerate(lines):
        with at(index):
            match line.get("type"):
                case "thread.started":
                    thread = line.get("thread_id")
                case "item.completed":
                    messages.setdefault(thread, []).extend(_printed_item(line["item"]))
                case "turn.started":
                    endings[thread] = None
                case "turn.failed":
                    endings[thread] = "error"
                case "turn.completed":
                    endings[thread] = "finished"
                    before, now = totals.get(thread, Usage()), read_usage(line.get("usage"))
                    if now:
                        # A total that fell was begun again by another process.
                        restarted = now.input_tokens < before.input_tokens
                        totals[thread] = Usage.total([before, now]) if restarted else now
    for thread, said in messages.items():
        ending = endings.get(thread)
        yield Trace(
            agent="codex",
            name=thread,
            messages=tuple(said),
            usage=totals.get(thread),
            ending=ending,
        )


def _printed_item(item: Record) -> list[Message]:
    match first(item, "type", "item_type"):
        case "agent_message" | "assistant_message":
            return [Message(role="assistant", text=item["text"])]
        case "command_execution":
            name, arguments = "shell", {"command": item["command"]}
            result = item.get("aggregated_output")
        case "file_change":
            name, arguments, result = "apply_patch", {"changes": item["changes"]}, None
        case "mcp_tool_call":
            name, arguments = f"mcp__{item['server']}__{item['tool']}", item.get("arguments") or {}
            result = content_text((item.get("result") or {}).get("content")) or item.get("error")
        case "web_search":
            name, arguments, result = "web_search", {"query": item.get("query")}, None
        case _:
            return []
    call = ToolCall(id=item["id"], name=name, arguments=as_text(arguments))
    failed = item.get("status") == "failed" or bool(item.get("exit_code"))
    return [
        Message(role="assistant", tool_calls=(call,)),
        Message(role="tool", text=as_text(result), call_id=call.id, is_error=failed),
    ]
