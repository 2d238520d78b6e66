"""Put a bug into a source. The result is a snapshot of its own, with no trace of the original."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trice.errors import InputError
from trice.formats.base import sha256
from trice.formats.plan import Bug, Source
from trice.workspace.directory import Workspace
from trice.workspace.git import GitError
from trice.workspace.patches import read_patch, write_patch
from trice.workspace.snapshot import open_snapshot, snapshot_path, store


class Injector:
    """Keeps one directory in which to apply patches, since many bugs share one original."""

    def __init__(self, cache: Path, workspace: Workspace) -> None:
        self._cache, self._workspace = cache, workspace

    def inject(self, source: Source, patch: bytes) -> Source:
        """Store the tree of `source` with `patch` applied. No URL gives that tree."""
        original = open_snapshot(self._cache, source.tree_digest)
        try:
            changes = read_patch(self._workspace, original, patch)
        except GitError as error:
            raise InputError(f"the bug's patch does not apply: {error}") from None
        if not changes:
            raise InputError("the bug's patch changes nothing")
        # Bytecode that was committed would still hold the original.
        tree = original.with_changes({**changes, **original.stale_bytecode})
        if snapshot_path(self._cache, tree.digest).exists():
            snapshot_path(self._cache, tree.digest).touch()
        else:
            store(self._cache, tree.files(), "the source with its bug")
        bug = Bug(patch=sha256(patch), original_url=source.url, original_digest=source.tree_digest)
        return source.model_copy(update={"url": None, "tree_digest": tree.digest, "bug": bug})


@contextmanager
def open_injector(cache: Path) -> Iterator[Injector]:
    with tempfile.TemporaryDirectory(prefix="trice-") as folder:
        yield Injector(cache, Workspace(Path(folder).resolve() / "workspace"))


def undoing_patch(cache: Path, source: Source) -> bytes:
    """The patch that takes the bug out of `source` again."""
    tree, original = (open_snapshot(cache, s.tree_digest) for s in (source, source.original))
    changes = tree.changes_to(original)
    return write_patch(tree, {n: f for n, f in changes.items() if n not in original.stale_bytecode})
