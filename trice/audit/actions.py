"""What a tool call does, judged by its name and arguments alone."""

import json
import re
from functools import lru_cache
from typing import NamedTuple

from trice.audit.words import word_set

SHELL = "shell"
"""The tool of an agent that writes its commands as text."""

_COMMAND_KEYS = ("command", "cmd", "keystrokes")
_PATH_KEYS = ("path", "file_path", "filename", "file", "absolute_path")
_REMARKS = ("description", "thought", "thoughts", "explanation", "justification")
_NAME_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_READING_VERBS = word_set(
    """get read view open search find list ls grep glob lookup look fetch show check describe
    inspect calculate think retrieve cat scroll"""
)
_CHANGING_VERBS = word_set(
    """write edit replace create update delete set insert add remove apply send save"""
)
_READING_PROGRAMS = word_set(
    """cat cd ls grep egrep rg find head tail wc nl sort uniq cut tr awk sed echo printf pwd diff
    file stat tree which du true xargs pytest tox open goto search_dir search_file find_file
    scroll_up scroll_down"""
)
_READS_BY_ARGUMENT = re.compile(
    r"git (?:diff|log|show|status|grep|blame)|\S+ (?:-m )?(?:pytest|unittest|test)\b|"
    r"(?:\S+ )?\S*runtests"
)
# Each branch opens with a plain character, which lets the search skip all others.
_QUOTED = re.compile(
    r"""'[^']*'|"[^"\\]*(?:\\.[^"\\]*)*"|"""
    + "|".join(rf"{stream}>(?:&\d| ?/dev/null)" for stream in ("", "1", "2", "&"))
)
_WRITES = re.compile(r">| -i\b| -delete\b| -exec\b|xargs (?!grep)")
_SEPARATORS = re.compile(r"[|;&\n]+")
_MAX_READ_COMMAND = 1000


class Action(NamedTuple):
    """A tool call or a command, in a form that can be compared with others."""

    tool: str
    text: str
    """The command, or the arguments in a fixed order, without the agent's remarks on them."""
    changes: bool
    """Whether it may have changed something. It is false only if it is known just to read."""
    is_shell: bool
    target: str
    """What is compared between two runs. For an edit, that is the file and not the new text."""


def command_action(command: str, tool: str = SHELL) -> Action:
    """Describe a shell command."""
    command = command.strip()
    changes = not _only_reads(command)
    return Action(tool, command, changes, True, command.partition("\n")[0] if changes else command)


def call_action(tool: str, arguments: str) -> Action:
    """Describe a tool call, whose arguments are JSON or free text."""
    try:
        given = json.loads(arguments)
    except ValueError, RecursionError:
        given = None
    if not isinstance(given, dict):
        return Action(tool, arguments, not _is_named_for_reading(tool), False, arguments)
    command = next((given[key] for key in _COMMAND_KEYS if key in given), "")
    path = next((given[key] for key in _PATH_KEYS if key in given), None)
    if command and path is None:
        words = command if isinstance(command, list) else [command]
        # A list is usually `bash -lc SCRIPT`.
        script = words[2:] if len(words) == 3 and words[1] in ("-c", "-lc") else words
        return command_action(" ".join(map(str, script)), tool)
    changes = not (command == "view" or _is_named_for_reading(tool))
    keys = [key for key in sorted(given) if changes or key not in _REMARKS] or sorted(given)
    text = "\n".join([f"{key}: {given[key]}" for key in keys])
    return Action(tool, text, changes, False, f"{command} {path}" if changes and path else text)


@lru_cache(maxsize=1024)
def _is_named_for_reading(tool: str) -> bool:
    """Whether the tool's name says that it only reads, as `get_user` does."""
    words = {word.lower() for word in _NAME_WORDS.findall(tool)}
    return not words.isdisjoint(_READING_VERBS) and words.isdisjoint(_CHANGING_VERBS)


def _only_reads(command: str) -> bool:
    """Whether a shell command is known to change nothing. A doubtful one may change things."""
    if len(command) > _MAX_READ_COMMAND or "<<" in command:
        return False
    bare = _QUOTED.sub("", command).replace("grep -i", "grep")
    if _WRITES.search(bare):
        return False
    return all(
        part.partition(" ")[0] in _READING_PROGRAMS or _READS_BY_ARGUMENT.match(part)
        for piece in _SEPARATORS.split(bare)
        if (part := piece.strip())
    )
