"""What a commit changed, split into its fix and its tests."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from trice.grading.inline_tests import may_hold_tests, with_tests_of
from trice.suites.mining.history import Commit, History, is_code
from trice.workspace.patches import patch_between
from trice.workspace.snapshot import File


@dataclass(frozen=True)
class Edit:
    path: str
    before: File | None
    after: File | None

    @property
    def old(self) -> bytes:
        return self.before.content if self.before else b""

    @property
    def new(self) -> bytes:
        return self.after.content if self.after else b""

    @cached_property
    def added(self) -> dict[int, str]:
        """The lines that the file did not have at any indentation, by their number from 0."""
        had = set(map(bytes.strip, self.old.split(b"\n")))
        lines = enumerate(map(bytes.strip, self.new.split(b"\n")))
        return {n: line.decode(errors="replace") for n, line in lines if line and line not in had}


@dataclass(frozen=True)
class Change:
    fix: tuple[Edit, ...]
    tests: tuple[Edit, ...]

    @property
    def code(self) -> list[Edit]:
        """The fix, less its documentation and settings."""
        return [edit for edit in self.fix if is_code(edit.path)]

    @cached_property
    def fix_patch(self) -> bytes:
        return _patch(self.fix)

    @cached_property
    def tests_patch(self) -> bytes:
        return _patch(self.tests)

    @property
    def fix_lines(self) -> int:
        return len(re.findall(rb"^[-+](?!-- |\+\+ )", self.fix_patch, re.MULTILINE))


def change_of(history: History, commit: Commit) -> Change:
    """A Rust source file may be in both halves: its tests in one, and its code in the other."""
    files = history.files(commit)
    tests = [Edit(path, *files[path]) for path in commit.tests]
    fix = []
    for edit in (Edit(path, *files[path]) for path in commit.fix):
        if edit.after and may_hold_tests(edit.path):
            path, before, mode = edit.path, edit.before, edit.after.mode
            # The tests of a new file are left out: a solution need not have that file.
            if before:
                tests.append(Edit(path, before, File(mode, with_tests_of(edit.new, edit.old))))
            edit = Edit(path, before, File(mode, with_tests_of(edit.old, edit.new)))
        fix.append(edit)
    return Change(_real(fix), _real(tests))


def _real(edits: Iterable[Edit]) -> tuple[Edit, ...]:
    return tuple(edit for edit in edits if edit.before != edit.after)


def _patch(edits: Iterable[Edit]) -> bytes:
    listed = list(edits)
    return patch_between({e.path: e.before for e in listed}, {e.path: e.after for e in listed})
