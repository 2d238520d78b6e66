"""The names of files in the headers of a git diff, as the bytes that git and the disk have."""

import codecs
import re

_SECTION_START = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_NEW_FILE_LINE = re.compile(rb"^\+\+\+ (?=\"?b/).*", re.MULTILINE)
_QUOTED = re.compile(rb'"([^\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*"')


def sections_of(diff: bytes) -> list[tuple[bytes, bytes]]:
    """Each file's name and its part of the diff, which must hold no renames.

    The first line of a part then names its file twice, so spaces in the name do no harm.
    """
    sections = []
    for part in _SECTION_START.split(diff)[1:]:
        both = part.partition(b"\n")[0].removeprefix(b"diff --git ")
        sections.append((_path(both[len(both) // 2 + 1 :]), part))
    return sections


def path_on(line: bytes) -> bytes:
    """The file that a `---` or `+++` line names."""
    return _path(line[4:].partition(b"\t")[0].rstrip(b"\r"))


def written_paths(diff: bytes) -> list[bytes]:
    """The files whose text the diff adds to or changes, by their new names."""
    return [path_on(line) for line in _NEW_FILE_LINE.findall(diff)]


def _path(name: bytes) -> bytes:
    """Without its `a/` or `b/`. Git quotes a name with unusual characters as C would."""
    if _QUOTED.fullmatch(name):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return name.partition(b"/")[2]
