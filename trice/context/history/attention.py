"""Which old lines an agent is done with, going by their form and by what it has written since."""

import re
from collections.abc import Sequence
from itertools import pairwise

from trice.context.history.blocks import FILE_NAME, Block, Form, Topic
from trice.context.history.entries import Entry, Gaps, Passage

SHORTEST_PASSAGE = 200
SHORTEST_GAP = 80
"""In characters. Less is not worth a marker."""

OLDEST = 40
"""Every block that the agent has not come back to is stale after this many steps."""

USUAL_SIZE = 4000
_OUTPUT_LIFE: dict[Form, tuple[float, float]] = {
    "remark": (0.5, 1),
    "import": (1, 8),
    "log": (2, 12),
    "code": (4, 40),
    "text": (4, 28),
    "listing": (40, 40),
}
"""In steps: in passing, and in a file or definition that the agent asked for.

That is for an output of the usual size. One twice as large lasts half as long, since less of it
was wanted, or a third as long where it was asked for.
"""
_ASKED_POWER = 1.5
_IN_USE = 2
"""A file is in use for this many steps after the agent names it."""
_FILE_IN_USE_LIFE = 8
_QUOTED_FACTOR = 3

_WORD = re.compile(r"\w{4,}")
_DROPPED = re.compile(b"\1+")


class Attention:
    """The last step at which the agent wrote each name, file name and line."""

    def __init__(self) -> None:
        self._last: dict[str, int] = {}

    def note(self, reply: Entry) -> None:
        for passage in reply.passages:
            names = _WORD.findall(passage.text) + FILE_NAME.findall(passage.text)
            lines = filter(None, map(str.strip, passage.lines))
            self._last.update(dict.fromkeys([*names, *lines], reply.step))

    def gaps(self, entries: Sequence[Entry]) -> list[list[Gaps]]:
        """For each passage of the latest entries. Of two copies of a text, the newer stays."""
        step, found = entries[-1].step, []
        later: set[tuple[str, str]] = set()
        for entry in reversed(entries):
            passages = reversed(entry.passages)
            found.append([self._gaps(entry, passage, step, later) for passage in passages][::-1])
        return found[::-1]

    def _gaps(self, entry: Entry, passage: Passage, step: int, later: set[tuple[str, str]]) -> Gaps:
        if entry.kind != "output" or len(passage.text) < SHORTEST_PASSAGE:
            return ()
        pairs = list(pairwise(passage.bare))
        gaps = []
        if entry.step < step:
            again = bytes(map(later.__contains__, pairs))
            dropped = bytearray(map(max, again + b"\0", b"\0" + again, strict=True))
            for block in passage.blocks:
                length = block.end - block.start
                if block.form == "landmark":
                    dropped[block.start : block.end] = bytes(length)
                elif self._is_stale(entry, passage, block, step):
                    dropped[block.start : block.end] = b"\1" * length
            spans = (run.span() for run in _DROPPED.finditer(dropped))
            gaps = [span for span in spans if passage.size(*span) >= SHORTEST_GAP]
        done = 0
        for start, end in gaps:
            later.update(pairs[done : max(start - 1, 0)])
            done = end
        later.update(pairs[done:])
        return tuple(gaps)

    def _is_stale(self, entry: Entry, passage: Passage, block: Block, step: int) -> bool:
        form, topic, age = block.form, block.topic, step - entry.step
        named_at = self._last.get(topic.file, -OLDEST)
        is_in_use = named_at >= entry.step and step - named_at < _IN_USE
        if form == "signature":
            return age >= OLDEST
        in_passing, when_asked = _OUTPUT_LIFE[form]
        scale = min(USUAL_SIZE / len(passage.text), 3)
        life = in_passing * scale
        if entry.action.asks_for(topic):
            life = max(life, when_asked * scale**_ASKED_POWER)
        if is_in_use and form in ("code", "import"):
            life = max(life, _FILE_IN_USE_LIFE)
        if age < min(life, OLDEST):
            return False
        quoted_at = self._quoted_at(topic)
        return quoted_at <= entry.step or step - quoted_at >= min(
            in_passing * _QUOTED_FACTOR, OLDEST
        )

    def _quoted_at(self, topic: Topic) -> int:
        written = self._last.keys() & (topic.name, *topic.lines)
        return max(map(self._last.__getitem__, written), default=0)
