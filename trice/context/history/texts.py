"""The texts of a message as a model reads them, and the same message with other texts."""

import json
import re
from collections.abc import Iterator, Sequence

from trice.formats.trace import Message, ToolCall

# A string that is followed by a colon is a key.
_JSON_STRING = re.compile(r'("[^"\\]*+(?:\\.[^"\\]*+)*+")(\s*:)?')
_FENCED = re.compile(r"```([\w-]*)[ \t\r]*\n(.*+(?:\n(?!```).*+)*+)(?:\n```)?")
_SHELL = re.compile(r"\w*bash|z?sh|console")
_TAGGED = re.compile(r"<(?:function=|invoke |tool_call>|execute_)")
_INCIDENTAL = re.compile(
    r"description|explanation|justification|reason(ing)?|thoughts?|summary|title|security_risk"
    r"|timeout\w*|yield_time_ms|max_output_tokens"
)
GUTTER = re.compile(r"^ {0,8}(\d{1,7})(?:\t|→|:| \| ?|$)", re.M)
"""The line number that a viewer puts before a line of a file."""


def texts_of(message: Message) -> list[str]:
    """Its text, then its calls' arguments. JSON gives its string values, unescaped."""
    fields = [message.text, *(call.arguments for call in message.tool_calls)]
    return [text for field in fields for text in _values(field)]


def with_texts(message: Message, texts: Sequence[str]) -> Message:
    """For an output, the inverse of `texts_of`. Every byte outside a changed text stays."""
    rest = iter(texts)
    return message.model_copy(update={"text": _with_values(message.text, rest)})


def action_of(message: Message) -> str:
    """What a reply does: its calls' arguments or, for an agent without tools, its code block."""
    if message.tool_calls:
        return "\n".join(text for call in message.tool_calls for text in _values(call.arguments))
    if _is_json(message.text):
        return "\n".join(_values(message.text))
    return "\n".join(message.text[start:end] for start, end in action_spans(message.text))


def request_in(call: ToolCall) -> list[object]:
    """What a call asks for: its arguments, without those that only explain it or bound its time."""
    arguments = json.loads(call.arguments) if _is_json(call.arguments) else None
    if not isinstance(arguments, dict):
        return [call.arguments]
    return [value for key, value in arguments.items() if not _INCIDENTAL.fullmatch(key)]


def action_spans(text: str) -> list[tuple[int, int]]:
    """Where a reply without tool calls acts: a tagged call, its shell blocks or its last block."""
    if tagged := _TAGGED.search(text):
        return [(tagged.start(), len(text))]
    blocks = list(_FENCED.finditer(text))
    return [block.span(2) for block in [b for b in blocks if _SHELL.match(b[1])] or blocks[-1:]]


def size_of(message: Message) -> int:
    """In characters."""
    return len(message.text) + sum(len(call.arguments) for call in message.tool_calls)


def _is_json(field: str) -> bool:
    if not field.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(field)
    except ValueError, RecursionError:
        return False
    return True


def _values(field: str) -> list[str]:
    if not _is_json(field):
        return [field]
    return [json.loads(string) for string, colon in _JSON_STRING.findall(field) if not colon]


def _with_values(field: str, texts: Iterator[str]) -> str:
    def replace(found: re.Match[str]) -> str:
        if found[2] or (text := next(texts)) == json.loads(found[1]):
            return found[0]
        return json.dumps(text, ensure_ascii="\\u" in found[1])

    return _JSON_STRING.sub(replace, field) if _is_json(field) else next(texts)
