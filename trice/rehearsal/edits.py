"""A reference patch as a list of edits, which can be cut smaller and applied one after another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from trice.context.hunks import Hunk
from trice.formats.diff_headers import sections_of

_HUNK_HEADER = re.compile(rb"^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@[^\n]*\n", re.MULTILINE)
_LINE = re.compile(rb"[^\n]*\n(?:\\[^\n]*\n)?")
_NOTHING_TO_SEE = re.compile(rb"^(new file mode |index \S+ 120000$)", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Edit:
    path: str
    header: bytes
    """Of the file's patch. With no `lines`, all of that patch."""
    lines: tuple[bytes, ...] = ()
    """Each with its mark, and with any note that it ends in no line break."""
    old_start: int = 1
    new_start: int = 1

    @property
    def old_count(self) -> int:
        return sum(not line.startswith(b"+") for line in self.lines)

    @property
    def new_count(self) -> int:
        return sum(not line.startswith(b"-") for line in self.lines)

    @property
    def old_bytes(self) -> int:
        return sum(len(line) for line in self.lines if not line.startswith(b"+"))

    @cached_property
    def must_see(self) -> list[str]:
        """By the rule that evidence recall is measured with."""
        texts = (line.partition(b"\n")[0].decode(errors="replace") for line in self.lines)
        return Hunk(self.path, self.old_start, tuple(texts)).old_lines

    def halves(self) -> list[Edit]:
        """Those of the two that change something."""
        first = replace(self, lines=self.lines[: len(self.lines) // 2])
        second = replace(
            self,
            lines=self.lines[len(first.lines) :],
            old_start=self.old_start + first.old_count,
            new_start=self.new_start + first.new_count,
        )
        return [half for half in (first, second) if any(line[:1] != b" " for line in half.lines)]

    def within(self, old_bytes: int) -> Iterator[Edit]:
        if self.old_bytes <= old_bytes or len(self.lines) == 1:
            yield self
        else:
            for half in self.halves():
                yield from half.within(old_bytes)

    def as_hunk(self) -> bytes:
        """Git starts to look for a hunk's place at its new line number, even where it deletes."""
        numbers = (self.old_start, self.old_count, self.new_start, self.new_count)
        return b"@@ -%d,%d +%d,%d @@\n" % numbers + b"".join(self.lines) if self.lines else b""


def edits_of(patch: bytes) -> tuple[list[str], list[Edit]]:
    """The files to delete, and then the edits in order. `patch` is git's, without renames."""
    deleted, edits = [], []
    for name, part in sections_of(patch):
        header, *hunks = _HUNK_HEADER.split(part)
        path = name.decode(errors="surrogateescape")
        if b"\ndeleted file mode " in header:
            deleted.append(path)
        elif not hunks or _NOTHING_TO_SEE.search(header):
            edits.append(Edit(path, part))
        else:
            header = re.sub(rb"\nindex [^\n]*", b"", header)
            for old, new, body in zip(hunks[::3], hunks[1::3], hunks[2::3], strict=True):
                lines = tuple(_LINE.findall(body))
                edits.append(Edit(path, header, lines, max(int(old), 1), max(int(new), 1)))
    return deleted, edits
