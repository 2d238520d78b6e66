"""Scan a Claude Code transcript for its calls, at the speed of the JSON decoder.

These logs run to gigabytes, and most of that is never needed here. So this decodes only the fields
that are named below, a line at a time. Tests hold its counts equal to those of `trice.traces`.
"""

import codecs
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct, field

from trice.cost.calls import (
    COMPACTION,
    NOTES,
    PROMPTS,
    UNKNOWN,
    Call,
    Log,
    Thread,
    key_of,
    seconds_of,
    tool_source,
)
from trice.traces.lines import bad_lines, salvaged

_IMAGE_CHARACTERS = 5000
"""An image costs about as much as this much text."""
_LOOK_AHEAD = 200
_NOTHING = Raw(b"{}")

type _Count = Annotated[int, Meta(ge=0, le=10**11)] | None


class _Block(Struct):
    type: str | None = None
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Raw = Raw()
    tool_use_id: str | None = None
    content: Raw = Raw()


class _Lifetimes(Struct):
    ephemeral_5m_input_tokens: _Count = 0
    ephemeral_1h_input_tokens: _Count = 0


class _Usage(Struct):
    input_tokens: _Count = None
    cache_read_input_tokens: _Count = 0
    cache_creation_input_tokens: _Count = 0
    cache_creation: _Lifetimes | None = None
    output_tokens: _Count = 0
    iterations: list[dict[str, Any]] | None = None
    speed: str | None = None
    inference_geo: str | None = None


class _Message(Struct):
    id: str | None = None
    model: str | None = None
    content: str | list[_Block] | None = None
    usage: _Usage | None = None


class _Line(Struct, rename="camel"):
    type: str | None = None
    subtype: str | None = None
    uuid: str | None = None
    timestamp: str | None = None
    session_id: str | None = None
    cwd: str | None = None
    is_sidechain: bool | None = False
    is_compact_summary: bool | None = False
    agent_id: str | None = None
    message: _Message | str | None = None
    data: _Progress | None = None
    attachment: Raw = _NOTHING
    shape: Raw = _NOTHING
    printed_session: str | None = field(default=None, name="session_id")


class _Progress(Struct, rename="camel"):
    type: str | None = None
    agent_id: str | None = None
    message: _Line | str | None = None


_LINE = msgspec.json.Decoder(_Line, strict=False)
_BLOCKS = msgspec.json.Decoder(list[_Block | str])


def scan(lines: Iterable[bytes]) -> Log | None:
    """None if the lines are no transcript. What `claude -p` prints is left to `trice.traces`."""
    scanner, bad = _Scanner(), []
    for number, data in enumerate(lines, 1):
        try:
            scanner.add(_LINE.decode(data))
        except ValueError, RecursionError:
            if number == 1 and data.removeprefix(codecs.BOM_UTF8).strip() in (b"{", b"["):
                return None
            bad += [] if scanner.salvage(data) else [number]
        if scanner.is_printed or (number == _LOOK_AHEAD and not scanner.is_transcript):
            return None
    if not scanner.is_transcript:
        return None
    threads = [each.thread for each in scanner.conversations.values() if each.thread.calls]
    return Log(threads, faults=[bad_lines(bad)] if bad else [])


class _Scanner:
    def __init__(self) -> None:
        self.conversations: dict[str | None, _Conversation] = {}
        self.is_transcript = self.is_printed = False
        self._seen: set[str] = set()

    def add(self, line: _Line) -> None:
        if line.uuid in self._seen:
            return
        agent = (line.agent_id or "subagent") if line.is_sidechain else None
        if line.type == "progress":
            self.is_transcript |= bool(line.session_id)
            if line.data and isinstance(line.data.message, _Line):
                self._conversation(line, line.data.agent_id or "subagent").add(line.data.message)
        elif line.type in ("user", "assistant") and isinstance(line.message, _Message):
            self.is_transcript = True
            self.is_printed |= bool(line.printed_session) and not line.session_id
            self._conversation(line, agent).add(line)
        elif line.subtype == "compact_boundary":
            self._conversation(line, agent).compact()
        elif line.type == "attachment":
            self._conversation(line, agent).attach(msgspec.json.decode(line.attachment))
        elif line.type == "api-request-shape":
            self._conversation(line, agent).offer(msgspec.json.decode(line.shape))
        elif line.type == "result":
            self.is_printed = True
        elif line.type == "file-history-snapshot":
            self.is_transcript = True  # A resumed log may begin with hundreds of these.
        if line.uuid:
            self._seen.add(line.uuid)

    def salvage(self, data: bytes) -> bool:
        """Add what is whole in a line that would not decode. Says whether that was all of it."""
        records, is_whole = salvaged(data)
        for record in records:
            try:
                self.add(_LINE.decode(msgspec.json.encode(record)))
            except ValueError, RecursionError:
                # Lines of other types use these keys for other things, and hold no usage.
                is_whole &= record.get("type") not in ("user", "assistant", "progress")
        return is_whole

    def _conversation(self, line: _Line, agent: str | None) -> _Conversation:
        if not (found := self.conversations.get(agent)):
            thread = Thread("claude-code", UNKNOWN, UNKNOWN, is_subagent=agent is not None)
            found = self.conversations[agent] = _Conversation(thread)
        thread = found.thread
        # A resumed log begins with the lines of an earlier session, so the last id is its own.
        thread.session = line.session_id or thread.session
        if thread.project == UNKNOWN and line.cwd:
            thread.project = line.cwd
        return found


class _Conversation:
    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self._replies: dict[str, list[Call]] = {}
        self._tools: dict[str | None, str] = {}
        self._added: dict[str, int] = {}
        self._is_compacted = False

    def add(self, line: _Line) -> None:
        if not isinstance(message := line.message, _Message):
            return
        content = message.content or ""
        blocks = [_Block(text=content)] if isinstance(content, str) else content
        if line.type == "assistant":
            self._reply(line, message, blocks)
            return
        for block in blocks:
            source = COMPACTION if line.is_compact_summary else PROMPTS
            if block.type == "tool_result":
                source = tool_source(self._tools.get(block.tool_use_id))
            self._added[source] = self._added.get(source, 0) + _size(block)

    def compact(self) -> None:
        self._added, self._is_compacted = {}, True

    def attach(self, attachment: Any) -> None:
        fixed = self.thread.fixed
        match attachment:
            case {"type": "instructions", "files": list(files)}:
                for file in files:
                    match file:
                        case {"type": "Project", "path": str(path), "content": str(text)}:
                            fixed[NOTES + os.path.relpath(path, self.thread.project)] = len(text)
            case {"type": "deferred_tools_delta", "addedNames": list(names)}:
                # Only the name of a deferred tool is sent.
                for name in filter(lambda name: name.startswith("mcp__"), map(str, names)):
                    fixed.setdefault(tool_source(name), len(name))
            case {"type": "prompt_snapshot", "tools": list(tools)}:
                self.offer({"tools": [t.get("schema") for t in tools if isinstance(t, dict)]})

    def offer(self, request: Any) -> None:
        match request:
            case {"tools": list(tools)}:
                for tool in tools:
                    if isinstance(tool, dict) and not tool.get("defer_loading"):
                        size = len(msgspec.json.encode(tool))
                        self.thread.fixed[tool_source(str(tool.get("name")))] = size

    def _reply(self, line: _Line, message: _Message, blocks: list[_Block]) -> None:
        """Each block of a reply is a line of its own, with the usage as it was known by then."""
        said = 0
        for block in blocks:
            said += len(block.text or block.thinking or "") + len(block.input)
            if block.type == "tool_use" and block.name:
                self._tools[block.id] = block.name
                self.thread.called.add(tool_source(block.name))
        known = self._replies.get(message.id or "")
        if known:
            known[0].said += said
        usage = message.usage
        if not usage or (known and not _says_more(usage, known)):
            return
        if not (calls := _calls(message, usage, known[0].time if known else _time(line))):
            return
        if known:
            turn = known[0]
            turn.key, turn.output, turn.hour_writes = (
                calls[0].key,
                calls[0].output,
                calls[0].hour_writes,
            )
            turn.fresh_input, turn.cache_read = calls[0].fresh_input, calls[0].cache_read
            turn.cache_write = calls[0].cache_write
            calls = calls[len(known) :]
            known += calls
        else:
            turn = calls[0]
            turn.said, turn.added, turn.follows_compaction = said, self._added, self._is_compacted
            self._added, self._is_compacted = {}, False
            if message.id:
                self._replies[message.id] = calls
        self.thread.calls += calls


def _says_more(usage: _Usage, known: list[Call]) -> bool:
    return (usage.output_tokens or 0) > known[0].output or len(usage.iterations or ()) > len(known)


def _calls(message: _Message, usage: _Usage, time: float) -> list[Call]:
    """One for each time that a model ran. Claude Code's own notices used no tokens."""
    model = message.model or UNKNOWN
    # As in the meter, such terms have a price only if the user gives one.
    model += "+fast" * (usage.speed == "fast") + "+us" * (usage.inference_geo == "us")
    if usage.iterations and not _is_one_turn(usage):
        from trice.cost.from_traces import calls_of_parts
        from trice.traces.usage import read_parts

        try:
            return calls_of_parts(message.id, time, model, read_parts(msgspec.to_builtins(usage)))
        except (TypeError, AttributeError) as error:
            raise ValueError from error
    lifetimes = usage.cache_creation or _Lifetimes()
    hour = lifetimes.ephemeral_1h_input_tokens or 0
    write = usage.cache_creation_input_tokens or hour + (lifetimes.ephemeral_5m_input_tokens or 0)
    fresh, read = usage.input_tokens or 0, usage.cache_read_input_tokens or 0
    output, key = usage.output_tokens or 0, key_of(message.id, fresh + read + write)
    if not (fresh or read or write or output):
        return []
    if usage.input_tokens is None:
        raise ValueError("the count of input is missing")
    return [Call(key, time, model, fresh, read, write, min(hour, write), output)]


def _is_one_turn(usage: _Usage) -> bool:
    match usage.iterations:
        case [{"type": "message", "input_tokens": given, "output_tokens": output}]:
            return bool(given == usage.input_tokens and output == usage.output_tokens)
    return False


def _time(line: _Line) -> float:
    try:
        time = datetime.fromisoformat(line.timestamp or "")
    except ValueError:
        return 0
    return seconds_of(time if time.tzinfo else time.replace(tzinfo=UTC))


def _size(block: _Block | str) -> int:
    if isinstance(block, str):
        return len(block)
    if block.type in ("image", "document"):
        return _IMAGE_CHARACTERS
    if bytes(memoryview(block.content)[:1]) == b"[":
        return sum(map(_size, _BLOCKS.decode(block.content)))
    return len(block.text or "") + len(block.content)
