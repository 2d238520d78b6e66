"""Read a repository's commits."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trice.errors import InputError
from trice.formats.hosts import host_and_path
from trice.grading.inline_tests import may_hold_tests
from trice.grading.protection import is_test_path
from trice.locations import cache_dir
from trice.suites.mining.origins import Origin
from trice.workspace.git import GitError, environment, git
from trice.workspace.remote import file_mode, holding, public_url, read_blobs
from trice.workspace.snapshot import File

if TYPE_CHECKING:
    from git import Blob, Repo

_GITLINK = 0o160000
_RELEASE_NOTE = re.compile(
    r"(^|/)(change(s|_?log)|history|news|release[-_]?notes|whats_?new|authors|contributors)"
    r"(\.(md|rst|txt)|(\.d|fragments)?/.*(\.(md|rst|txt)|/[^./]*))?$",
    re.IGNORECASE,
)
_NOT_CODE = re.compile(r"\.(md|rst|txt|lock|cfg|ini|toml)$|^(docs?|examples?|\.[^/]+)(/|$)")


@dataclass(frozen=True)
class Commit:
    id: str
    parent: str
    date: datetime
    message: str
    paths: Mapping[str, tuple[Blob | None, Blob | None]]
    """Those that it changed, each with what was there before and after."""

    @property
    def tests(self) -> list[str]:
        return [path for path in self.paths if is_test_path(path)]

    @property
    def fix(self) -> list[str]:
        """Release notes are no part of it: nobody needs to see them to make the change."""
        return [p for p in self.paths if not is_test_path(p) and not _RELEASE_NOTE.search(p)]

    @property
    def code(self) -> list[str]:
        return [path for path in self.fix if is_code(path)]


def is_code(path: str) -> bool:
    return not _NOT_CODE.search(path)


class History:
    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        try:
            # A server hands out no `REV~0`, so asking for it brings the whole history.
            self._repository, self._head = holding(cache_dir(), origin.url, f"{origin.rev}~0")
        except GitError as error:
            shown = public_url(origin.url)
            cause = str(error).replace(origin.url, shown)
            raise InputError(f"can't get {origin.rev} from {shown}: {cause}") from None

    def candidates(self, since: datetime | None) -> Iterator[Commit]:
        """Newest first, those that change both code and tests.

        The date is the author's: a change that was merged later may have been public since then.
        """
        from git import exc

        options: dict[str, Any] = {"no_merges": True, "min_parents": 1}
        options |= {"since": since.isoformat()} if since else {}
        try:
            for each in self._repo.iter_commits(self._head, **options):
                changes = each.parents[0].diff(each, no_renames=True, ignore_submodules="all")
                commit = Commit(
                    id=each.hexsha,
                    parent=each.parents[0].hexsha,
                    date=datetime.fromtimestamp(each.authored_date, UTC),
                    message=str(each.message),
                    paths={str(c.b_path or c.a_path): (c.a_blob, c.b_blob) for c in changes},
                )
                has_tests = commit.tests or any(map(may_hold_tests, commit.code))
                if has_tests and commit.code and (since is None or commit.date >= since):
                    yield commit
        except (exc.GitError, exc.ODBError, ValueError) as error:
            cause = " ".join(str(error).split())[-200:]
            raise InputError(f"can't read {public_url(self.origin.url)}: {cause}") from None

    def files(self, commit: Commit) -> dict[str, tuple[File | None, File | None]]:
        """Each changed path, before and after. GitPython reads contents only with git 2.42."""
        blobs = (blob for pair in commit.paths.values() for blob in pair)
        ids = [blob.hexsha.encode() for blob in blobs if blob and blob.mode != _GITLINK]
        try:
            contents = dict(zip(ids, read_blobs(self._repository, ids), strict=True))
        except GitError as error:
            raise InputError(str(error)) from None

        def file(blob: Blob | None) -> File | None:
            if blob is None or blob.mode == _GITLINK:
                return None
            return File(file_mode(blob.mode), contents[blob.hexsha.encode()])

        return {path: (file(old), file(new)) for path, (old, new) in commit.paths.items()}

    def remote_url(self) -> str | None:
        """Where the project is hosted. For a clone of a fork, that is `upstream`."""
        if host_and_path(self.origin.url)[0]:
            return self.origin.url
        # GitPython's `remotes` fails with the git of Debian 12.
        for name in ("upstream", "origin"):
            with suppress(GitError):
                url = git("config", f"remote.{name}.url", cwd=Path(self.origin.url))
                return url.decode(errors="replace").strip()
        return None

    def had_word(self, commit: Commit, word: str) -> bool:
        try:
            self._git("grep", "--quiet", "-wF", "-e", word, commit.parent)
        except GitError:
            return False
        return True

    def version_before(self, commit: Commit) -> str | None:
        try:
            tag = self._git("describe", "--tags", "--abbrev=0", commit.parent).decode()
        except GitError:
            return None
        return found[0] if (found := re.search(r"\d+(\.\d+)+", tag)) else None

    def keep_parent(self, commit: Commit) -> None:
        """So that the task's source is not fetched a second time."""
        if self._repository.is_relative_to(cache_dir() / "git"):
            self._git("update-ref", f"refs/locked/{commit.parent}", commit.parent)

    @cached_property
    def _repo(self) -> Repo:
        from git import Repo

        repo = Repo(self._repository, expand_vars=False)
        repo.git.update_environment(**environment(), GIT_DIR=str(self._repository))
        return repo

    def _git(self, *args: str | Path) -> bytes:
        return git(*args, cwd=self._repository)
