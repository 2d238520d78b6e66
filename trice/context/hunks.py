"""The hunks of a unified diff, and the share of them that a context shows.

A hunk is shown when its old lines stand together and in order, and can be told to be those very
lines. Under TRICE's headings, path and line numbers must match. In any other layout they need
their file's name above them and their neighbours (one on each side, or all that the hunk quotes on
one side), or, where no file is named, all that the hunk quotes.
Blank lines and trailing spaces are passed over.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from trice.formats.diff_headers import path_on

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_LINES_HEADING = re.compile(r"@@ (\d+)-(\d+)( .*)?")
_LINE_NUMBER = re.compile(r"^ *\d+(?:\t|[:|] ?|$)", re.M)


@dataclass(frozen=True)
class Hunk:
    path: str
    first_line: int
    lines: tuple[str, ...]
    """Each with its mark: a space, `-` or `+`."""

    @cached_property
    def old_side(self) -> dict[int, str]:
        """By number, the lines of the source that the hunk quotes."""
        old = enumerate((line[1:] for line in self.lines if line[0] != "+"), self.first_line)
        return {number: text.rstrip() for number, text in old if text.strip()}

    @cached_property
    def needed(self) -> dict[int, str]:
        """What must be seen to make this edit: the old side from the first change to the last.

        Lines that are only added need the line that they follow, or else the one that they precede.
        """
        old, edited, number, latest = self.old_side, [], self.first_line - 1, 0
        for line in self.lines:
            number += line[0] != "+"
            latest = number if number in old else latest
            if line[0] != " ":
                edited.append(latest or min(old, default=0))
        return {n: text for n, text in old.items() if edited and edited[0] <= n <= edited[-1]}

    @property
    def old_lines(self) -> list[str]:
        return list(self.needed.values())


class Shown:
    """A text, parted into the lines that TRICE's headings place, and all the rest."""

    def __init__(self, text: str) -> None:
        self._placed: dict[tuple[str, int], str] = {}
        rest, path = [], None
        lines = iter(text.split("\n"))
        for line in lines:
            if path and (heading := _LINES_HEADING.fullmatch(line)):
                block = zip(range(int(heading[1]), int(heading[2]) + 1), lines, strict=False)
                self._placed |= {(path, number): code.rstrip() for number, code in block}
            else:
                path = line[4:] if line.startswith("### ") else None
                rest.append(line)
        loose = "\n".join(rest)
        views = dict.fromkeys([loose, _LINE_NUMBER.sub("", loose)])
        self._views = [list(filter(None, map(str.rstrip, view.split("\n")))) for view in views]

    def holds(self, path: str, lines: Mapping[int, str]) -> bool:
        return all(self._placed.get((path, number)) == text for number, text in lines.items())

    def places(self, hunk: Hunk) -> bool:
        return self.holds(hunk.path, hunk.needed)

    def _runs_of(self, wanted: list[str]) -> Iterator[tuple[list[str], int]]:
        for view in self._views:
            for start, line in enumerate(view):
                if line == wanted[0] and view[start : start + len(wanted)] == wanted:
                    yield view, start

    def attributes(self, hunk: Hunk) -> bool:
        """Whether the lines stand in text of any other layout, and can be told to be these."""
        old, first = list(hunk.old_side.values()), list(hunk.old_side).index(min(hunk.needed))
        for view, start in self._runs_of(hunk.old_lines):
            above = _agreeing(old[:first][::-1], view[max(start - first, 0) : start][::-1])
            below = _agreeing(old[first:], view[start : start + len(old)])
            agreeing = above, below - len(hunk.needed)
            quoted = first, len(old) - first - len(hunk.needed)
            named = _last_named(view[:start], hunk.path)
            is_own = named is not None and f"/{named}".endswith(f"/{hunk.path}")
            one_side = any(a == q >= 2 for a, q in zip(agreeing, quoted, strict=True))
            is_telling = agreeing == quoted or one_side or min(agreeing) > 0
            if is_telling if is_own else (named is None and agreeing == quoted):
                return True
        return False


def visible_lines(text: str) -> set[str]:
    return {line.rstrip() for line in text.split("\n")}


def hunks_of(patch: bytes) -> list[Hunk]:
    hunks, path = [], ""
    lines = iter(patch.decode(errors="replace").split("\n"))
    for line in lines:
        if line.startswith("--- "):
            path = path_on(line.encode()).decode(errors="backslashreplace")
        elif header := _HUNK.match(line):
            old, new, body = int(header[2] or 1), int(header[3] or 1), []
            while old > 0 or new > 0:
                row = next(lines, " ") or " "
                if row[0] != "\\":
                    old, new = old - (row[0] != "+"), new - (row[0] != "-")
                    body.append(row)
            hunks.append(Hunk(path, int(header[1]), tuple(body)))
    return hunks


def pack_recall(patch: bytes, context: str) -> float | None:
    """None where the patch only adds files, since there was nothing to see."""
    shown = Shown(context)
    seen = [shown.places(h) or shown.attributes(h) for h in hunks_of(patch) if h.needed]
    return sum(seen) / len(seen) if seen else None


def _last_named(lines: Sequence[str], path: str) -> str | None:
    """By a line that is little but a path: this one, one in a folder, or one of the same type."""
    name = path.rpartition("/")[2]
    ending = re.escape(name[max(name.rfind("."), 0) :])
    named = rf"{re.escape(path)}|[\w./-]*{ending}|[\w.-]+/[\w./-]+\.\w+"
    heading = re.compile(rf"(?!\s)\W*?(?:\w+[ :=\"']+){{0,2}}?({named})(?:[\W\d]|lines?)*")
    found = (heading.fullmatch(line) for line in reversed(lines) if len(line) < 300)
    return next((match[1] for match in found if match), None)


def _agreeing(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))
