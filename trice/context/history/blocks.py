"""Cut a text into blocks that make sense alone: a signature, a body, a paragraph, a bit of log.

Tool output shows files in pieces, so this goes by indentation and needs no parser.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Form = Literal["landmark", "signature", "code", "remark", "import", "listing", "log", "text"]
"""A landmark always stays, and text is sentences."""

LOG_BLOCK_LINES = 10
LONGEST_LANDMARK = 400
FILE_NAME = re.compile(r"(?<![\w-])[\w-]++\.[a-z]{1,5}\b(?![.(])")
ERROR = re.compile(r"[\w.]*(?:Error|Exception)\b[: ]|error[:\[]|fatal:|panic:")
_LINE = re.compile(
    r"""(?:(?:export|default|pub(?:\(\w+\))?|async|static|abstract|public|private|final)\ )*+
        (?:def|class|function|fn|fun|struct|impl|interface|enum|trait|func(?:\ \([^)]*\))?)
        \ (?P<signature>\w+)
      | (?!(?:else|return|new|await|raise|assert|yield|throw)\ )
        (?:[\w:<>\[\]*&,]++\ ){1,6}+[*&]*(?P<typed>[\w:]++)\([^;=]*[{)]$
      | (?P<import>(?:from\ \S+\ )?import\ |\#include|use\ \w+::)
      | (?P<remark>\#(?:\ |$)|//|/\*|\*(?:\ |/|$))
      | (?P<wrapping></?\w+>|```)
      | (?P<listing>[\w./-]++(?::|$))
      | (?P<text>[-\d.\ ]*+(?:[A-Za-z',]++\ ){5})
    """,
    re.X,
)
_DOCSTRING = ('"""', 'r"""', "'''")


@dataclass(eq=False)
class Topic:
    """A definition, or some neighbouring lines outside any."""

    name: str = ""
    file: str = ""
    lines: list[str] = field(default_factory=list)
    """Those long enough to know again, without their indentation."""


@dataclass(eq=False)
class Block:
    form: Form
    topic: Topic
    start: int
    end: int


def text_blocks(lines: Sequence[str], file: str) -> list[Block]:
    """Of a tool's output. Its first and last lines are landmarks, as is a harness's reminder."""
    blocks: list[Block] = []
    reader, last, is_reminder = _Reader(file), len(lines) - 1, False
    for at, line in enumerate(lines):
        form = reader.read(line, lines[at + 1] if at < last else "")
        if is_reminder or line.startswith("<system-reminder>"):
            form, is_reminder = "landmark", "</system-reminder>" not in line
        elif at in (0, last) and len(line) < LONGEST_LANDMARK:
            form = "landmark"
        if blocks and blocks[-1].form == form and blocks[-1].topic is reader.topic:
            blocks[-1].end += 1
        else:
            blocks.append(Block(form, reader.topic, at, at + 1))
    return blocks


class _Reader:
    def __init__(self, file: str) -> None:
        self.topic = Topic(file=file)
        self._form: Form = "log"
        self._previous = ""
        self._depth = self._topic_length = 0
        self._in_docstring = False

    def read(self, line: str, following: str) -> Form:
        """A blank line goes with the line before it."""
        if text := line.strip():
            indent = len(line) - len(line.lstrip())
            found = None if self._in_docstring else _LINE.match(text, 0, LONGEST_LANDMARK)
            group = (found and found.lastgroup) or ""
            if found and group in ("signature", "typed"):
                self._begin(Topic(found[group], self.topic.file), indent)
                self._form = "signature"
            elif group == "listing" and not indent and "/" in text and " " not in text:
                self._begin(Topic(file=[self.topic.file, *FILE_NAME.findall(text)][-1]), 0)
                self._form = "landmark" if following.startswith("```") else "listing"
            else:
                if self._is_past_topic(text, indent):
                    self._begin(Topic(file=self.topic.file), 0)
                self._form = self._form_of(text, indent, group)
            if len(text) >= 20:
                self.topic.lines.append(text)
            self._previous = text
        self._topic_length += 1
        return self._form

    def _begin(self, topic: Topic, depth: int) -> None:
        self.topic, self._depth, self._topic_length, self._in_docstring = topic, depth, 0, False

    def _is_past_topic(self, text: str, indent: int) -> bool:
        if self.topic.name:
            return indent <= self._depth and text[0] not in ")]}{"
        return self._topic_length >= LOG_BLOCK_LINES

    def _remark_form(self, text: str) -> Form:
        """A comment among statements goes with them, as an edit must quote it too."""
        if text[0] == "*" and self._form != "remark":
            return "text"
        return "code" if self._form == "code" and text[:2] != "/*" else "remark"

    def _form_of(self, text: str, indent: int, group: str) -> Form:
        previous = self._previous
        if self._in_docstring or (previous.endswith(":") and text.startswith(_DOCSTRING)):
            self._in_docstring = sum(map(text.count, _DOCSTRING[::2])) + self._in_docstring < 2
            return "remark"
        is_continued = previous.endswith(("(", "{", ",")) or text == ")"
        if group == "import" or (self._form == "import" and is_continued):
            return "import"
        if group == "remark":
            return self._remark_form(text)
        if (
            not indent
            and len(text) < LONGEST_LANDMARK
            and (group == "wrapping" or ERROR.match(text))
        ):
            return "landmark"
        if self.topic.name or (indent >= 4 and not previous.startswith('File "')):
            return "code"
        return "listing" if group == "listing" else "text" if group == "text" else "log"
