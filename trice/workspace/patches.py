"""Turn changes into an ordinary git patch, and a patch back into changes."""

import os
import tempfile
from pathlib import Path

from trice.workspace.directory import Workspace
from trice.workspace.git import git, init_bare
from trice.workspace.snapshot import Changes, File, Snapshot


def write_patch(snapshot: Snapshot, changes: Changes) -> bytes:
    return patch_between({name: snapshot.get(name) for name in changes}, changes)


def patch_between(before: Changes, after: Changes) -> bytes:
    if not after:
        return b""
    with tempfile.TemporaryDirectory(prefix="trice-") as folder:
        repository = init_bare(Path(folder))
        stream = _commit(b"before", before) + _commit(b"after", after)
        git("-c", "core.protectNTFS=false", "fast-import", "--quiet", cwd=repository, stdin=stream)
        options = ("-r", "--patch", "--binary", "--full-index", "--no-renames")
        return git("diff-tree", *options, "before", "after", cwd=repository)


def read_patch(workspace: Workspace, snapshot: Snapshot, patch: bytes) -> dict[str, File | None]:
    """What `patch` changes in `snapshot`. Raises `GitError` where it does not apply."""
    if not patch.strip():
        return {}
    workspace.reset_to(snapshot)
    with tempfile.TemporaryDirectory(prefix="trice-") as folder:
        place = (f"--git-dir={init_bare(Path(folder))}", "--work-tree=.")
        apply = ("-c", "core.protectNTFS=false", "apply", "--whitespace=nowarn")
        git(*place, *apply, cwd=workspace.root, stdin=patch)
    return workspace.changes()


def _commit(branch: bytes, files: Changes) -> bytes:
    parts = [b"commit refs/heads/%s\ncommitter t <t> 0 +0000\ndata 0\n" % branch]
    for name, file in files.items():
        if file:
            quoted = b"".join(b"\\%03o" % byte for byte in os.fsencode(name))
            header = b'M %o inline "%s"\ndata %d\n' % (file.mode, quoted, len(file.content))
            parts += [header, file.content, b"\n"]
    return b"".join(parts)
