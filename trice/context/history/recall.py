"""Evidence recall: of what each action took from earlier messages, the share still visible.

No policy imports this module, so none can be written to its letter by accident.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from string import ascii_letters, digits

from trice.context.history.texts import action_of, texts_of
from trice.context.history.turns import Kind, kinds_of
from trice.formats.trace import Message

SHORTEST_LINE = 20
_CODE_LIKE = re.compile(r"(?=[A-Za-z_]\w{3})\w*?(?:_|[a-z][A-Z])")
_FILE = re.compile(r"\w\.[A-Za-z]\w{0,4}$")
# What viewers, grep and diff put before a line of a file.
_LEAD = re.compile(
    r"^[ \t]*+(?:\d++(?:[\t→:-]| \|)"
    r"|(?:[\w./-]+[:-](?=\d+[:-])|[\w./-]+\.\w+:)?(?:\d+[:-]|[-+>])?)",
    re.M,
)


def _keeping(characters: str) -> bytes:
    """A table that turns every other byte into a space. Splitting then is quicker than a regex."""
    return bytes(byte if chr(byte) in characters else ord(" ") for byte in range(256))


_OF_WORDS = _keeping(f"{ascii_letters}{digits}_")
_OF_PATHS = _keeping(f"{ascii_letters}{digits}_./-")


def _pieces(text: str, table: bytes) -> set[str]:
    return set(text.encode(errors="replace").translate(table).decode().split())


def _paths(text: str) -> set[str]:
    paths = (path.strip("./") for path in _pieces(text, _OF_PATHS) if "/" in path)
    return {path for path in paths if "/" in path and _FILE.search(path)}


def needs_of(reply: Message) -> set[str]:
    """The paths, code identifiers and long lines in a reply's action."""
    action = action_of(reply)
    lines = {line for line in map(str.strip, action.split("\n")) if len(line) >= SHORTEST_LINE}
    return lines | _paths(action) | set(filter(_CODE_LIKE.match, _pieces(action, _OF_WORDS)))


def evidence_in(message: Message) -> set[str]:
    """Its words, its lines, and its paths with each of their endings."""
    text = "\n".join(texts_of(message))
    found = _pieces(text, _OF_WORDS)
    for path in _paths(text):
        parts = path.split("/")[-20:]
        found.update("/".join(parts[start:]) for start in range(len(parts) - 1))
        found.add(path)
    for version in {text, _LEAD.sub("", text)}:
        found.update(map(str.strip, version.split("\n")))
    return found


@dataclass(frozen=True)
class Recall:
    """Counts of needs, by where the agent could know them from."""

    output_needed: int = 0
    output_visible: int = 0
    own_needed: int = 0
    own_visible: int = 0

    def __add__(self, other: Recall) -> Recall:
        return Recall(
            self.output_needed + other.output_needed,
            self.output_visible + other.output_visible,
            self.own_needed + other.own_needed,
            self.own_visible + other.own_visible,
        )

    @property
    def of_output(self) -> float | None:
        return self.output_visible / self.output_needed if self.output_needed else None

    @property
    def of_own(self) -> float | None:
        return self.own_visible / self.own_needed if self.own_needed else None

    @property
    def share(self) -> float | None:
        """The lower of the two. None where no action needed anything."""
        return min((s for s in (self.of_output, self.of_own) if s is not None), default=None)


class Evidence:
    """What a conversation has held so far, and what of that the model can see now."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages, self._kinds = messages, kinds_of(messages)
        self._held: dict[Kind, set[str]] = {"instruction": set(), "agent": set(), "output": set()}
        self._found: list[set[str]] = []
        """In each message, as it was recorded."""
        self._shortened: dict[int, Message] = {}
        self._still_found: dict[int, set[str]] = {}
        """In a shortened message. It is searched only once a need depends on it."""

    def show(self, shown: Sequence[Message], changed: Iterable[int]) -> None:
        """The model now sees `shown`, which is new at its end and at the places that `changed`."""
        for at in range(len(self._found), len(shown)):
            self._found.append(evidence_in(self._messages[at]))
            self._held[self._kinds[at]] |= self._found[at]
        for at in changed:
            self._shortened[at] = shown[at]
            self._still_found.pop(at, None)

    def recall(self, reply: Message) -> tuple[Recall, list[str]]:
        """For one reply, with the needs that were out of sight."""
        needs = needs_of(reply) - self._held["instruction"]
        own = needs & self._held["agent"]
        output = (needs - own) & self._held["output"]
        lost = self._out_of_sight(own | output)
        return Recall(len(output), len(output - lost), len(own), len(own - lost)), sorted(lost)

    def _out_of_sight(self, needs: set[str]) -> set[str]:
        doubtful = []
        for at in reversed(range(len(self._found))):
            if not needs:
                break
            if at in self._shortened:
                doubtful.append(at)
            else:
                needs = needs - self._found[at]
        for at in doubtful:
            if not needs.isdisjoint(self._found[at]):
                if at not in self._still_found:
                    self._still_found[at] = evidence_in(self._shortened[at])
                needs = needs - self._still_found[at]
        return needs
