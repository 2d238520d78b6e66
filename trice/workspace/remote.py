"""Fetch a git revision into the cache, once, and snapshot it with its submodules."""

import os
import posixpath
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock

from trice.errors import InputError
from trice.formats.base import digest
from trice.formats.files import write_atomically
from trice.formats.hosts import host_and_path
from trice.formats.plan import Source
from trice.formats.suite import GitSource
from trice.locations import locate
from trice.workspace.git import GitError, environment, git, init_bare
from trice.workspace.snapshot import (
    EXECUTABLE,
    REGULAR,
    SYMLINK,
    File,
    check_size,
    snapshot_path,
    store,
)

MAX_SUBMODULE_DEPTH = 8
_COMMIT = re.compile(r"[0-9a-f]{40}")
_GITLINK = 0o160000


def snapshot_git(cache: Path, source: GitSource, base: Path = Path()) -> Source:
    """A URL that is a relative path starts from `base`."""
    host, path = host_and_path(source.url)
    on_disk = None if host else str(locate(unquote(path) if "://" in source.url else path, base))
    url, subdir = on_disk or source.url, source.subdir
    folder = folder_for(cache, url)

    def marker(commit: str) -> Path:
        return folder / f"snapshot-{digest([commit, subdir])}"

    try:
        commit = source.rev.lower()
        if not marker(commit).exists():
            commit = holding(cache, url, source.rev)[1]
        known = marker(commit)
        if not (known.exists() and snapshot_path(cache, known.read_text()).exists()):
            files = _export(cache, url, commit, f"{subdir}/" if subdir else "", 0)
            write_atomically(known, store(cache, files, public_url(url)).encode())
        for used in (folder, snapshot_path(cache, known.read_text())):
            os.utime(used)
    except GitError as error:
        cause = str(error).replace(url, public_url(url))
        raise InputError(f"can't get {source.rev} from {public_url(url)}: {cause}") from None
    return Source(
        kind="git",
        url=None if on_disk else public_url(url),
        rev=source.rev,
        commit=commit,
        subdir=subdir,
        tree_digest=known.read_text(),
        local={"path": on_disk} if on_disk else {},
    )


def public_url(url: str) -> str:
    """Without the credentials that an HTTP URL may carry."""
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


def fetch(cache: Path, url: str, rev: str) -> tuple[Path, str]:
    """The cached repository that holds `rev`, and its commit. A name is asked for every time."""
    repository = folder_for(cache, url)
    # A ref is written after its objects, so it shows that a fetch ran to its end.
    with FileLock(repository / "trice.flock"):
        if (repository / "refs" / "locked" / rev.lower()).is_file() and _COMMIT.fullmatch(
            rev.lower()
        ):
            return repository, rev.lower()
        for stale in repository.glob("**/*.lock"):
            stale.unlink()
        init_bare(repository)
        commit = _download(repository, url, rev)
        git("update-ref", f"refs/locked/{commit}", commit, cwd=repository)
        return repository, commit


def folder_for(cache: Path, url: str) -> Path:
    folder = cache / "git" / digest(public_url(url))[:32]
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def holding(cache: Path, url: str, rev: str) -> tuple[Path, str]:
    """Like `fetch`, but a repository on this disk is read where it is, which is far quicker."""
    for repository in (Path(url, ".git"), Path(url)):
        if repository.is_absolute() and (repository / "objects").is_dir():
            with suppress(GitError):
                return repository, _resolve(repository, rev)
    return fetch(cache, url, rev)


def _resolve(repository: Path, name: str) -> str:
    found = git("rev-parse", "--verify", "--end-of-options", name + "^{commit}", cwd=repository)
    if not _COMMIT.fullmatch(commit := found.decode().strip()):
        raise GitError("its commit ids are not SHA-1")
    return commit


def _download(repository: Path, url: str, rev: str) -> str:
    def run(*args: str) -> None:
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--keep")
        git(
            f"--git-dir={repository}",
            "fetch",
            *options,
            "--update-shallow",
            *args,
            cwd=repository,
            user_config=True,
        )

    if re.search(r"^[-+]|[:*\s]", rev):
        raise GitError("that is not the name of a revision")
    try:
        run("--depth=1", "--", url, rev)
        return _resolve(repository, "FETCH_HEAD")
    except GitError:
        # Servers hand out only whole ids and refs, so `1a2b3c` and `v1~2` need the history.
        deepen = ["--unshallow"] if (repository / "shallow").exists() else []
        refs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
        run(*deepen, "--prune", "--", url, *refs)
        if rev.startswith("HEAD"):
            run("--", url, "HEAD")
    try:
        return _resolve(repository, f"FETCH_{rev}" if rev.startswith("HEAD") else rev)
    except GitError:
        raise GitError("the repository has no such revision") from None


def _export(
    cache: Path, url: str, commit: str, subdir: str, depth: int
) -> Iterator[tuple[str, File]]:
    """Straight from the objects, so no attribute, filter or hook has a say."""
    if depth > MAX_SUBMODULE_DEPTH:
        raise GitError(f"submodules are nested more than {MAX_SUBMODULE_DEPTH} deep")
    repository, _ = holding(cache, url, commit)
    blobs: list[tuple[str, int, bytes]] = []
    submodules: list[tuple[str, int, bytes]] = []
    for row in git("ls-tree", "-rz", commit, cwd=repository).split(b"\0")[:-1]:
        fields, _, raw_name = row.partition(b"\t")
        mode, name, object_id = int(fields[:6], 8), os.fsdecode(raw_name), fields[-40:]
        if name.startswith(subdir):
            (submodules if mode == _GITLINK else blobs).append((name, mode, object_id))
    if subdir and not blobs and not submodules:
        raise GitError(f"it has no directory {subdir}")
    check_size(len(blobs), 0, public_url(url))
    contents = read_blobs(repository, [object_id for _, _, object_id in blobs])
    for (name, mode, _), content in zip(blobs, contents, strict=True):
        yield name.removeprefix(subdir), File(file_mode(mode), content)
    urls = _submodule_urls(repository, commit, url) if submodules else {}
    for name, _, object_id in submodules:
        if name in urls:
            try:
                for inner, file in _export(cache, urls[name], object_id.decode(), "", depth + 1):
                    yield f"{name.removeprefix(subdir)}/{inner}", file
            except GitError as error:
                where = public_url(urls[name])
                cause = str(error).replace(urls[name], where)
                raise GitError(f"its submodule {name} ({where}): {cause}") from None


def file_mode(mode: int) -> int:
    """Old commits have modes that git no longer writes."""
    return SYMLINK if mode == SYMLINK else EXECUTABLE if mode & 0o100 else REGULAR


def read_blobs(repository: Path, ids: list[bytes]) -> Iterator[bytes]:
    with tempfile.TemporaryFile() as wanted:
        wanted.write(b"".join(object_id + b"\n" for object_id in ids))
        wanted.seek(0)
        command = ["git", "cat-file", "--batch", "--buffer"]
        with subprocess.Popen(
            command, cwd=repository, env=environment(), stdin=wanted, stdout=subprocess.PIPE
        ) as process:
            assert process.stdout
            for _ in ids:
                header = process.stdout.readline().split()
                if len(header) != 3:
                    raise GitError(
                        f"{repository} lacks some of its files; if that is a partial clone, fetch "
                        "them, and if it is in the cache, run `trice cache prune --all`"
                    )
                check_size(0, int(header[2]), repository)
                yield process.stdout.read(int(header[2]))
                process.stdout.read(1)


def _submodule_urls(repository: Path, commit: str, parent: str) -> dict[str, str]:
    """By path. A link with no entry in `.gitmodules` stays empty, as it does in a clone."""
    try:
        listing = git("config", "-z", "--list", f"--blob={commit}:.gitmodules", cwd=repository)
    except GitError:
        return {}
    config = dict(row.partition("\n")[::2] for row in os.fsdecode(listing).split("\0"))
    urls = {}
    for key, path in config.items():
        if key.endswith(".path") and (url := config.get(key.removesuffix("path") + "url")):
            host, parent_path = host_and_path(parent)
            if url.startswith(("./", "../")):
                url = parent.removesuffix(parent_path) + posixpath.normpath(f"{parent_path}/{url}")
            elif "::" in url or (host and not host_and_path(url)[0]):
                raise GitError(f"the submodule {path} points at this machine")
            urls[path] = url
    return urls
